from base64 import b32encode

import pytest

import synth
import wirelex
from synth import protocols
from synth.traffic import UDP

DESK, OUTSIDE = "192.168.1.20", "203.0.113.53"


def ask(traffic, name_of, *, count, rate=2.0, kinds=(protocols.A,), answer="198.51.100.7", server=synth.RESOLVER):
    """Look up `count` names, and give each with its time."""
    asked = [(name_of(traffic.random), time) for time in traffic.times(10, rate, count)]
    for name, time in asked:
        for kind in kinds:
            protocols.look_up(traffic.connect(DESK, server, 53, time, UDP), name, answer, kind)
    return asked


def base32(random, size):
    return b32encode(random.randbytes(size)).decode().rstrip("=").lower()


def severities(incidents):
    return [incident.severity for incident in incidents]


@pytest.mark.parametrize(
    ("rate", "count", "size"), [(500, 600, 120), (5, 100, 60), (1 / 60, 15, 60), (1 / 60, 50, 6), (1 / 600, 60, 100)]
)
def test_a_tunnel_is_one_incident_at_any_rate(office, told, rate, count, size):
    synth.dns_tunnel(office, DESK, start=20, rate=rate, count=count, size=size, domain="t.relay.co.uk")
    [incident] = told(office, "tunnel")
    assert (incident.severity, incident.source, incident.target) == ("medium", DESK, synth.RESOLVER)
    assert 0.8 * count <= incident.count <= count
    assert '"relay.co.uk"' in incident.summary


@pytest.mark.parametrize(("size", "count"), [(35, 50), (15, 450)])
def test_data_in_questions_for_addresses(office, told, size, count):
    ask(office, lambda random: f"{base32(random, size)}.relay.example", count=count, answer=None)
    assert severities(told(office, "tunnel")) == ["medium"]


def test_data_spelt_as_words(office, told):
    words = ("market", "river", "garden", "window", "travel", "silver", "forest", "station")
    ask(office, lambda random: ".".join(random.choices(words, k=18)) + ".relay.example", count=50)
    assert severities(told(office, "tunnel")) == ["medium"]


def test_data_in_answers_to_plain_names(office, behaviours_on):
    parts = iter(range(60))
    ask(office, lambda _: f"{next(parts)}.relay.example", count=60, kinds=[protocols.TXT], answer="x" * 250)
    [incident] = behaviours_on(office)
    assert (incident.kind, incident.severity, incident.count) == ("tunnel", "medium", 60)


@pytest.mark.parametrize(
    "name_of",
    [
        lambda random: f"tool.{random.randbytes(17).hex()}",
        lambda random: f"{base32(random, 38)}.{base32(random, 38)}.{base32(random, 5)}.com",
    ],
)
def test_straight_to_the_attackers_server_without_a_fixed_domain(office, told, name_of):
    ask(office, name_of, count=50, kinds=[protocols.TXT], server=OUTSIDE)
    [incident] = told(office, "tunnel")
    assert (incident.severity, incident.target, incident.count) == ("medium", OUTSIDE, 50)


def test_seen_at_the_resolver_it_is_one_incident_on_each_side(office, told):
    for name, time in ask(office, lambda random: f"{base32(random, 35)}.relay.example", count=80):
        protocols.resolve(office, synth.RESOLVER, f"203.0.113.{office.random.randint(1, 4)}", time + 0.001, name, None)
    assert [incident.source for incident in told(office, "tunnel")] == [DESK, synth.RESOLVER]


def quad(random):
    return ".".join(map(str, random.randbytes(4)))


@pytest.mark.parametrize(
    ("name_of", "kind"),
    [
        (lambda random: f"{quad(random)}.in-addr.arpa", protocols.PTR),
        (lambda random: ".".join(random.randbytes(16).hex()) + ".ip6.arpa", protocols.PTR),
        (lambda random: f"{quad(random)}.list.blocking.example", protocols.TXT),
        (lambda random: f"d{base32(random, 16)}.cloudfront.net", protocols.A),
        (lambda random: f"{base32(random, 35)}.{base32(random, 35)}.s.sophosxl.net", protocols.TXT),
    ],
)
def test_reverse_lookups_block_lists_and_hosting_are_silent(office, behaviours_on, name_of, kind):
    ask(office, name_of, count=400, kinds=[kind])
    assert [incident for incident in behaviours_on(office) if incident.kind in ("tunnel", "dga")] == []


@pytest.mark.parametrize(
    ("name_of", "kinds"),
    [
        (lambda random: f"{random.randbytes(20).hex()}.files.scanner.example", [protocols.TXT]),
        (lambda random: f"{base32(random, 20)}._domainkey.mailer.example", [protocols.TXT]),
        (lambda random: f"{base32(random, 15)}.pixel.tracker.example", [protocols.A, 65]),
    ],
)
def test_digests_mail_keys_and_a_browsers_tokens_stay_low(office, told, name_of, kinds):
    ask(office, name_of, count=300, kinds=kinds)
    assert severities(told(office, "tunnel")) == ["low"]


def test_names_that_the_client_goes_on_to_visit_are_no_tunnel(office, told):
    for name, time in ask(office, lambda random: f"{base32(random, 35)}.pixel.tracker.example", count=100):
        protocols.tls_handshake(office.connect(DESK, "198.51.100.7", 443, time + 0.05), name).close()
    assert told(office, "tunnel") == []


@pytest.mark.parametrize(
    ("capture", "client"),
    [("dns2tcp-*", "192.168.68.114"), ("dnscat2-*", "192.168.68.62"), ("ndpi_dns-tunnel-*", "10.0.2.30")],
)
def test_real_tools(shared, capture, client):
    incidents = wirelex.detect(list(shared.glob(f"captures/attacks/{capture}")), disable=["model"]).incidents
    assert [(each.kind, each.severity, each.source) for each in incidents] == [("tunnel", "medium", client)]

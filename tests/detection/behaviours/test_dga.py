from itertools import product
from string import ascii_lowercase

import pytest

import synth
import wirelex
from synth import protocols
from synth.traffic import UDP

DESK = "192.168.1.20"
_WORDS = ("market", "river", "garden", "window", "travel", "silver", "forest", "station", "paper", "summer")
WORDY = [f"{first}{second}.net" for first, second in product(_WORDS, _WORDS)]


def letters(traffic, count, suffix):
    return ["".join(traffic.random.choices(ascii_lowercase, k=12)) + suffix for _ in range(count)]


def ask(traffic, names, answer=None, rate=2):
    for name, time in zip(names, traffic.times(10, rate, len(names)), strict=True):
        protocols.resolve(traffic, DESK, synth.RESOLVER, time, name, answer)


@pytest.mark.parametrize(("rate", "count"), [(200, 500), (1, 15), (1 / 60, 20), (1 / 500, 40)])
def test_failing_random_domains_are_one_incident_at_any_rate(office, told, rate, count):
    synth.dga(office, DESK, start=100, rate=rate, count=count)
    [incident] = told(office, "dga")
    assert (incident.severity, incident.source) == ("medium", DESK)
    assert "random-looking domains" in incident.summary


def test_the_clients_ordinary_lookups_are_no_part_of_it(office, told):
    ask(office, WORDY, "198.51.100.7")
    synth.dga(office, DESK, start=200, count=30)
    [incident] = told(office, "dga")
    assert incident.count <= 60
    assert (incident.last_seen - incident.first_seen).total_seconds() < 45


def test_without_the_answers(office, behaviours_on):
    for name, time in zip(letters(office, 60, ".com"), office.times(10, 1, 60), strict=True):
        office.connect(DESK, synth.RESOLVER, 53, time, UDP).send(protocols.dns_question(1, name, protocols.A))
    [incident] = behaviours_on(office)
    assert (incident.kind, incident.severity) == ("dga", "medium")
    assert "none was seen to fail" in incident.summary


def test_under_a_dynamic_dns_provider(office, told):
    ask(office, letters(office, 30, ".ddns.net"))
    assert [incident.severity for incident in told(office, "dga")] == ["medium"]


def test_domains_made_of_words_are_unconfirmed(office, told):
    ask(office, WORDY)
    assert [incident.severity for incident in told(office, "dga")] == ["low"]


@pytest.mark.parametrize("suffix", ["", ".lan", ".fritz.box", ".office.campus.ac.uk"])
def test_a_browsers_probes_with_any_search_suffix(office, behaviours_on, suffix):
    ask(office, letters(office, 250, suffix))
    assert behaviours_on(office) == []


def test_a_walk_over_real_domains_with_a_few_dead_ones(office, told):
    ask(office, letters(office, 150, ".com"), "198.51.100.7")
    ask(office, letters(office, 15, ".com"), rate=0.2)
    assert told(office, "dga") == []


def test_real_malware_and_a_real_walk(shared):
    def found(pattern):
        incidents = wirelex.detect(list(shared.glob(pattern)), disable=["model"]).incidents
        return [(each.kind, each.severity, each.source) for each in incidents]

    assert found("captures/attacks/ustc_Tinba.pcap") == [("dga", "medium", "10.0.2.108")]
    assert found("captures/benign/normal_*") == []

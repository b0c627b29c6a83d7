import polars as pl
import pytest

import synth
import wirelex

ATTACKER, SERVER = "203.0.113.66", "192.168.1.10"


def capture_of(tmp_path, attack):
    """The attack amid everyday traffic, and alone."""
    paths = []
    for name in ("mixed", "alone"):
        traffic = synth.Traffic(3)
        attack(traffic)
        if name == "mixed":
            synth.everyday(traffic, hosts=2, duration=300)
        paths.append(synth.write_pcap(traffic, tmp_path / f"{name}.pcap"))
    return paths


def incident_of(path, kind):
    return next(incident for incident in wirelex.detect(path).incidents if incident.kind == kind)


def guessing(traffic):
    synth.password_guessing(traffic, ATTACKER, SERVER, start=10, rate=1, count=100)


@pytest.mark.parametrize(
    ("kind", "attack"),
    [("brute-force", guessing), ("slow-dos", lambda traffic: synth.slowloris(traffic, ATTACKER, SERVER, duration=280))],
)
def test_the_packets_are_the_attacks_whole_connections_and_no_others(tmp_path, kind, attack):
    mixed, alone = capture_of(tmp_path, attack)
    count = wirelex.extract(mixed, tmp_path / "out.pcap", incident=incident_of(mixed, kind).id)
    assert count == wirelex.info(alone).ledger.inputs[0].read
    assert wirelex.flows(tmp_path / "out.pcap").drop("file").equals(wirelex.flows(alone).drop("file"))


def test_a_tables_rows_point_back_at_it_and_hold_no_packets(tmp_path):
    table = tmp_path / "flows.csv"
    wirelex.flows(capture_of(tmp_path, guessing)[0], table)
    incident = incident_of(table, "brute-force")
    assert wirelex.extract(table, tmp_path / "out.parquet", incident=incident.id) == 100
    assert pl.read_parquet(tmp_path / "out.parquet").select("src_ip", "file").unique().rows() == [
        (ATTACKER, str(table))
    ]
    with pytest.raises(wirelex.UsageError, match="no packets"):
        wirelex.extract(table, tmp_path / "out.pcap", incident=incident.id)
    assert not (tmp_path / "out.pcap").exists()


def test_an_incident_among_names_gives_its_names(tmp_path):
    mixed, _ = capture_of(
        tmp_path, lambda traffic: synth.dns_tunnel(traffic, "192.168.1.77", domain="t.tunnel.example")
    )
    assert wirelex.extract(mixed, tmp_path / "out.csv", incident=incident_of(mixed, "tunnel").id) >= 300
    assert pl.read_csv(tmp_path / "out.csv")["name"].str.ends_with("t.tunnel.example").all()


def test_an_incident_without_flows_gives_its_own_rows_and_packets(tmp_path):
    mixed, _ = capture_of(
        tmp_path, lambda traffic: synth.arp_spoofing(traffic, "192.168.1.77", "192.168.1.20", start=100)
    )
    incident = incident_of(mixed, "spoofing")
    count = wirelex.extract(mixed, tmp_path / "out.csv", incident=incident.id)
    assert wirelex.extract(mixed, tmp_path / "out.pcap", incident=incident.id) == count > 0
    assert pl.read_csv(tmp_path / "out.csv").columns[:3] == ["start", "src_ip", "dst_ip"]


@pytest.mark.parametrize(
    ("given", "output", "cause"),
    [
        ("-", "a.pcap", "pipe"),
        (None, "a.txt", "end the name"),
        (None, "a.csv", "No incident"),
        (None, "mixed.pcap", "also an input"),
    ],
)
def test_what_cannot_be_extracted_says_why(tmp_path, given, output, cause):
    mixed, _ = capture_of(tmp_path, guessing)
    with pytest.raises(wirelex.WirelexError, match=cause):
        wirelex.extract(given or mixed, tmp_path / output, incident="0123456789")

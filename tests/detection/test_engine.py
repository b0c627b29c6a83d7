import polars as pl
import pytest

import synth
import wirelex
from benchmarks.rates import DESK, OUTSIDER, SERVER
from benchmarks.truth import is_found, serious, truth_of
from wirelex.detection import tracker
from wirelex.detection.variety import KEPT, Variety
from wirelex.errors import UsageError, WirelexError
from wirelex.schema.ledger import Ledger


@pytest.fixture(scope="module")
def attacked():
    traffic = synth.Traffic(5)
    synth.everyday(traffic, hosts=2, duration=400)
    synth.port_scan(traffic, OUTSIDER, SERVER, start=20, rate=2, count=200)
    synth.password_guessing(traffic, OUTSIDER, SERVER, start=200, count=40, success=True)
    synth.syn_flood(traffic, "2001:db8::/32", "2001:db8::1", start=100, count=1500)
    synth.beacon(traffic, DESK, "203.0.113.9", period=10, count=40)
    return traffic


@pytest.fixture(scope="module")
def capture(attacked, tmp_path_factory):
    return synth.write_pcap(attacked, tmp_path_factory.mktemp("engine") / "attacked.pcap")


@pytest.fixture(scope="module")
def incidents(capture):
    return wirelex.detect(capture).incidents


def kinds(incidents):
    return sorted(str(incident.kind) for incident in incidents)


def test_each_attack_is_one_explained_incident_worst_first(incidents):
    assert kinds(incidents) == ["beacon", "brute-force", "flood", "scan"]
    assert incidents[0].severity == "high"
    for incident in incidents:
        assert 1 <= len(incident.evidence.samples) <= 5
        assert all(sample.words and sample.community_id for sample in incident.evidence.samples)


@pytest.mark.parametrize("batch_size", [37, 500])
def test_batch_size_has_no_say(capture, incidents, batch_size):
    assert wirelex.detect(capture, batch_size=batch_size).incidents == incidents


def test_a_lead_in_is_cut_at_the_same_row_at_any_batch_size(capture, monkeypatch):
    monkeypatch.setattr(tracker, "LEAD_IN_ROWS", 50)
    small, large = (wirelex.detect(capture, disable=["model"], batch_size=size).incidents for size in (64, 10_000))
    assert small == large
    assert next(incident.count for incident in small if incident.kind == "flood") < 1500


def test_a_capture_and_its_log_count_once_in_either_order(attacked, capture, incidents, tmp_path):
    logs = synth.write_zeek(attacked, tmp_path / "zeek")
    assert wirelex.detect([capture, logs]).incidents == wirelex.detect([logs, capture]).incidents == incidents


def test_a_table_without_addresses_gives_one_incident_a_kind_that_points_at_rows(shared):
    detection = wirelex.detect(shared / "flows/cic-ids2017-original/stratified_9971.csv")
    assert len(set(kinds(detection.incidents))) == len(detection.incidents)
    flood = next(incident for incident in detection.incidents if incident.kind == "flood")
    assert (flood.source, flood.target, flood.first_seen) == (None, None, None)
    assert all(sample.row for sample in flood.evidence.samples)
    assert "behaviours could not run" in detection.ledger.notes[0]


@pytest.mark.parametrize("disable", [(), ("model",)])
def test_ssh_patator_is_named_with_its_source_and_target(shared, disable):
    (found,) = wirelex.detect(shared / "flows/cic-ids2017-corrected/SSH-Patator_2961.csv", disable=disable).incidents
    assert (found.kind, found.source, found.target) == ("brute-force", "172.16.0.1", "192.168.10.50")


def test_public_attacks_are_found_and_benign_files_are_quiet(shared):
    missed, noisy = [], []
    for name, attacks in truth_of(shared).items():
        incidents = wirelex.detect(shared / name).incidents
        missed += [(name, *attack) for attack in attacks if not is_found(incidents, *attack)]
        noisy += [name] if serious(incidents) and not attacks else []
    assert len(missed) <= 1, missed
    assert len(noisy) <= 2, noisy


def test_the_allow_list_suppresses_what_it_covers_and_says_why(capture, tmp_path):
    (config := tmp_path / "site.toml").write_text(
        f'[[allow]]\nreason = "our scanner"\nkind = "scan"\nsource = "{OUTSIDER}"\n[detectors]\nbeacon = false'
    )
    detection = wirelex.detect(capture, config=config, disable=["model"])
    assert kinds(detection.incidents) == ["brute-force", "flood"]
    assert detection.suppressed == {"allowed: our scanner": 1}


def test_an_allowed_target_does_not_hide_the_same_attack_on_another(office, behaviours_on, tmp_path):
    for target in (SERVER, synth.FILE_SERVER):
        synth.port_scan(office, OUTSIDER, target, count=100)
    (config := tmp_path / "site.toml").write_text(f'[[allow]]\nreason = "honeypot"\ntarget = "{SERVER}"')
    (scan,) = behaviours_on(office, config=config)
    assert (scan.target, scan.count) == (synth.FILE_SERVER, 100)


def test_home_decides_whether_an_attacker_is_inside(office, behaviours_on):
    synth.port_scan(office, OUTSIDER, SERVER, count=2000)  # on one side of most flows, and still an outsider
    assert behaviours_on(office)[0].severity == "medium"
    assert behaviours_on(office, home=["203.0.113.0/24"])[0].severity == "high"


def test_a_public_address_on_one_side_of_most_flows_is_at_home(behaviours_on):
    traffic = synth.Traffic(0)
    synth.host_sweep(traffic, OUTSIDER, "198.51.100.0/24")
    assert [incident.severity for incident in behaviours_on(traffic)] == ["high"]


def test_a_selection_narrows_the_incidents(capture):
    assert kinds(wirelex.detect(capture, hosts=[DESK]).incidents) == ["beacon"]
    assert kinds(wirelex.detect(capture, since="2026-03-02 09:03", hosts=OUTSIDER).incidents) == ["brute-force"]


def test_an_unreadable_input_raises_unless_the_caller_keeps_a_ledger(capture, incidents, tmp_path):
    inputs = [capture, tmp_path / "absent.pcap"]
    with pytest.raises(WirelexError, match="absent"):
        wirelex.detect(inputs)
    assert wirelex.detect(inputs, ledger=(ledger := Ledger())).incidents == incidents
    assert len(ledger.failed) == 1


def test_an_unknown_detector_gets_the_nearest_names(capture):
    with pytest.raises(UsageError, match="port-scan"):
        wirelex.detect(capture, disable=["portscan"])


def test_too_many_episodes_drop_the_smallest_and_say_so(office, tmp_path, monkeypatch):
    monkeypatch.setattr(tracker, "MOST_EPISODES", 2)
    for number in range(1, 5):
        synth.port_scan(office, f"192.168.9.{number}", f"192.168.8.{number}", count=30 * number)
    detection = wirelex.detect(synth.write_pcap(office, tmp_path / "a.pcap"), disable=["model"])
    assert sorted(incident.count for incident in detection.incidents) == [90, 120]
    assert detection.ledger.evicted == {"port-scan episodes": 2}


def test_a_large_variety_is_estimated_closely():
    smallest = pl.int_range(100_000, eager=True).hash().bottom_k(KEPT)
    assert Variety(frozenset(smallest)).count == pytest.approx(100_000, rel=0.1)


@pytest.mark.parametrize(("connections", "severity"), [(1, "low"), (4, "medium")])
def test_an_exploit_is_the_models_to_name(connections, severity, office, tmp_path):
    for number in range(connections):
        synth.heartbleed(office, OUTSIDER, SERVER, start=number * 130)
    (found,) = wirelex.detect(synth.write_pcap(office, tmp_path / "a.pcap", snap=200)).incidents
    assert (found.kind, found.severity, found.source, found.detectors) == ("exploit", severity, OUTSIDER, ("model",))

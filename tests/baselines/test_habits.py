import numpy as np
import polars as pl
import pytest

from synth.sites import DAY, FILE_SERVER, HOUR, desk, flows

VAULT, STRANGER, MONITOR = "198.51.100.40", "203.0.113.9", "10.0.0.30"
WATCHED = [f"10.0.3.{number}" for number in range(1, 31)]


def backup(*days, size=300e6, to=VAULT, hour=2):
    return flows([day * DAY + hour * HOUR for day in days], FILE_SERVER, to, 873, sent=size, lasting=900)


def rounds(first, days, targets=WATCHED, port=9100):
    seconds = np.arange(first * DAY, (first + days) * DAY, HOUR)
    return pl.concat(flows(seconds + place, MONITOR, each, port, answered=False) for place, each in enumerate(targets))


def calls(first, days, target, source=MONITOR, **options):
    return flows(np.arange(first * DAY, (first + days) * DAY, 600), source, target, 8443, **options)


def kinds(detection):
    return sorted(incident.kind for incident in detection.incidents)


def test_a_nightly_backup_stops_alerting_and_covers_nothing_else(office, learn, detect):
    learned = learn(office, backup(0, 1, 2))
    assert learned.facts["habit 1"].startswith(f"{FILE_SERVER} uploads up to 300.0 MB to {VAULT} at about 02:00 UTC")
    assert not learned.detection.incidents
    assert kinds(detect(backup(3), baseline=None)) == ["exfiltration"]
    usual = detect(backup(3, size=400e6))
    assert (usual.incidents, usual.suppressed) == ([], {"a habit of the site": 1})
    for other in (backup(3, size=2e9), backup(3, to=STRANGER), backup(3, hour=14)):
        assert kinds(detect(other)) == ["exfiltration"]


def test_one_upload_is_an_attack_and_a_second_night_makes_it_a_habit(office, learn, tmp_path):
    assert kinds(learn(office, backup(2)).detection) == ["exfiltration"]
    again = learn(backup(3), start_from=tmp_path / "site.wlx")
    assert (again.facts["habits"], again.detection.incidents) == ("1", [])


def test_a_monitors_rounds_stop_alerting_but_not_on_other_hosts_or_ports(office, learn, detect):
    assert "checks the same 30 hosts on port 9100" in learn(office, rounds(0, 3)).facts["habit 1"]
    assert kinds(detect(rounds(3, 0.2), baseline=None)) == ["scan"]
    assert not detect(rounds(3, 0.2)).incidents
    assert "scan" in kinds(detect(rounds(3, 0.2), rounds(3, 0.01, port=445)))
    assert "scan" in kinds(detect(rounds(3, 0.01, [f"10.0.4.{number}" for number in range(1, 31)])))


def test_a_host_that_polls_several_servers_is_a_monitor(office, learn, detect):
    servers = [f"198.51.100.{number}" for number in (60, 61, 62)]
    assert learn(office, *(calls(0, 3, server) for server in servers)).facts["habits"] == "3"
    incidents = detect(*(calls(3, 0.5, server) for server in (*servers, STRANGER))).incidents
    assert [incident.target for incident in incidents if incident.kind == "beacon"] == [STRANGER]


@pytest.mark.parametrize(
    ("kind", "attack"),
    [
        ("beacon", lambda first, days: calls(first, days, STRANGER, desk(0))),
        ("beacon", lambda first, days: calls(first, days, STRANGER, desk(0), answered=False)),
        (
            "brute-force",
            lambda first, days: flows(
                np.arange(first * DAY, (first + days) * DAY, 100), desk(0), FILE_SERVER, 22, received=2500
            ),
        ),
    ],
)
def test_an_attack_that_was_always_there_is_reported_and_still_found(office, learn, detect, kind, attack):
    learned = learn(office, attack(0, 3))
    assert (kinds(learned.detection), learned.facts["habits"]) == ([kind], "none")
    assert kinds(detect(attack(3, 0.5))) == [kind]
    # Too few flows for its detector, which shows that they were not learned.
    assert kinds(detect(attack(3, 0.5).head(2))) == ["anomaly"]


def test_a_beacon_is_not_learned_from_the_hours_in_which_it_went_unnoticed(office, learn, detect):
    irregular = flows(np.arange(8) ** 2 * HOUR / 2, desk(0), STRANGER, 8443)
    assert kinds(learn(office, irregular, calls(2.5, 0.2, STRANGER, desk(0))).detection) == ["beacon"]
    assert kinds(detect(calls(3, 0.01, STRANGER, desk(0)))) == ["anomaly"]

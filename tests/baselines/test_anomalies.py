import numpy as np
import polars as pl
import pytest

import wirelex
from synth.sites import DAY, FILE_SERVER, HOUR, PRINTER, WEB_SERVER, desk, flows, office

NOON, NIGHT, STRANGER = 3 * DAY + 12 * HOUR, 3 * DAY + 3 * HOUR, "203.0.113.9"


@pytest.fixture
def only(detect, office_file):
    def only(*frames):
        (incident,) = detect(*frames, baseline=office_file).incidents
        assert (incident.kind, incident.detectors) == ("anomaly", ("baseline",))
        assert not detect(*frames, baseline=None).incidents
        return incident, {seen.what: (seen.seen, seen.expected) for seen in incident.evidence.observations}

    return only


def test_a_new_service_is_shown_beside_the_usual_ones(only):
    incident, seen = only(flows([NOON], desk(0), STRANGER, 4444))
    assert (incident.source, incident.target, incident.severity) == (desk(0), STRANGER, "medium")
    assert seen["service used"][0] == "TCP port 4444"
    assert seen["service used"][1].startswith("TCP port 443, ")


def test_a_desk_that_answers_talks_like_a_server(only):
    incident, seen = only(flows([NOON], STRANGER, desk(0), 8000))
    assert incident.summary.startswith(f"{desk(0)} offered TCP port 8000 to {STRANGER}")
    assert seen["kind of machine"] == ("server", "workstation")


def test_a_printer_that_opens_file_shares_talks_like_a_workstation(only):
    _, seen = only(flows([NOON], PRINTER, FILE_SERVER, 445))
    assert seen["kind of machine"] == ("workstation", "appliance")


def test_an_upload_in_small_pieces_is_one_upload(only):
    seconds = NOON + np.random.default_rng(0).uniform(0, 600, 40)
    incident, seen = only(flows(seconds, desk(1), STRANGER, 443, sent=200_000))
    assert seen["sent within an hour"] == ("7.4 MB", "up to 250.0 KB")
    assert incident.severity == "medium"


def test_a_new_peer_is_odd_only_at_a_new_hour(only, detect, office_file):
    _, seen = only(flows([NIGHT], desk(2), STRANGER, 443))
    assert seen["hour (UTC)"] == ("03:00", "08:00 to 18:00")
    assert not detect(flows([NOON], desk(2), STRANGER, 443), baseline=office_file).incidents


def test_a_new_host_is_judged_against_the_site(only, detect, office_file):
    newcomer = office(4, 1, first_day=3, visits=150).filter(pl.col("src_ip") == desk(0), pl.col("dst_port") < 500)
    first_day = detect(newcomer.with_columns(src_ip=pl.lit(desk(99))), baseline=office_file).incidents
    assert [incident.severity for incident in first_day] in ([], ["low"])  # within the budget
    incident, _ = only(flows([NOON], desk(99), STRANGER, 4444))
    assert "judged against the site" in incident.summary


def test_knocks_and_answers_seen_backwards_are_not_the_hosts_words(detect, office_file):
    knock = flows([NOON], STRANGER, WEB_SERVER, 3389, answered=False)
    backwards = flows([NOON], STRANGER, desk(0), 51000).with_columns(
        src_port=pl.lit(443, pl.Int64), state=pl.lit("midstream")
    )
    stray = flows([NOON], desk(0), STRANGER, 7172, sent=1, received=22).with_columns(state=pl.lit("midstream"))
    assert not detect(knock, backwards, stray, baseline=office_file).incidents


def test_the_internet_at_a_public_server_does_not_eat_the_budget(learn, detect):
    random, server = np.random.default_rng(0), "198.51.100.1"

    def day(number):
        seconds = random.uniform(number * DAY, (number + 1) * DAY, (2, 2000))
        crowd = [f"{a}.{b}.{c}.9" for a, b, c in random.integers(11, 100, (2000, 3))]
        knocks = flows(seconds[0], crowd, server, random.integers(1, 30_000, 2000), answered=False)
        return pl.concat([knocks, flows(seconds[1], crowd, server, 22, received=2500)])

    assert learn(day(0), day(1)).facts["home"] == f"the private ranges, {server}/32"
    incidents = detect(day(2), flows([2.5 * DAY], STRANGER, server, 31337)).incidents
    assert [(each.source, each.count) for each in incidents if each.kind == "anomaly"] == [(STRANGER, 1)]


@pytest.mark.parametrize("budget", [0.25, 1])
def test_false_alarms_keep_within_twice_the_budget(learn, detect, budget):
    learn(office(10, 4, visits=60, seed=1), false_alarms=budget)
    alarms = detect(office(10, 4, first_day=4, visits=60, seed=1)).incidents
    assert 0 < len(alarms) <= 2 * budget * 14 * 4


def test_batch_size_has_no_say(detect, office_file):
    later = (office(4, 1, first_day=3, visits=30), flows(NOON + np.arange(9) ** 3, desk(1), STRANGER, 443, sent=1e6))
    whole = detect(*later, baseline=office_file).incidents
    assert whole
    assert detect(*later, baseline=office_file, batch_size=40).incidents == whole


def test_score_marks_the_rows_in_their_own_order(office_file):
    rows = flows([NOON + 9, NOON, NOON + 5], desk(0), [STRANGER, FILE_SERVER, "224.0.0.1"], [4444, 445, 9])
    scores = wirelex.score(rows, baseline=office_file)
    assert scores["unusual"].to_list() == [True, False, False]
    assert scores["site_surprise"].is_null().to_list() == [False, True, True]


def test_another_sites_baseline_is_noted(detect, office_file):
    notes = detect(flows([NOON], "192.168.7.7", STRANGER, 443), baseline=office_file).ledger.notes
    assert any("another site" in note for note in notes)

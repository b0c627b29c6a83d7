import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import wirelex
from synth import sites
from synth.sites import DAY, HOUR, PRINTER, desk, flows
from wirelex import WirelexError
from wirelex.baselines import counts, recording

STRANGER = "203.0.113.9"


@pytest.mark.parametrize(
    ("hidden", "later"),
    [
        (flows([HOUR, DAY + 5 * HOUR, 2 * DAY], desk(0), STRANGER, 4444), flows([3.5 * DAY], desk(0), STRANGER, 4444)),
        (flows([2.5 * DAY], desk(0), STRANGER, 443, sent=2e7), flows([3.5 * DAY], desk(0), STRANGER, 443, sent=2e7)),
    ],
)
def test_a_few_hidden_flows_do_not_become_normal(office, learn, detect, hidden, later):
    learn(office, hidden)
    assert [incident.kind for incident in detect(later).incidents] == ["anomaly"]


def test_what_the_trial_found_and_lone_ties_are_named(office, learn):
    steady = flows(
        np.random.default_rng(0).uniform(0, 3 * DAY, 20), desk(1), STRANGER, 6667, sent=2.0 ** np.arange(20) % 9973
    )
    facts = learn(office, steady, flows([2.5 * DAY], desk(0), STRANGER, 443, sent=2e7)).facts
    assert facts["alarm 1"].startswith(f"{desk(0)} sent 20.0 MB to {STRANGER}")
    assert f"{desk(1)} to {STRANGER} on TCP port 6667" in facts["to check"]


def test_the_file_depends_on_neither_batch_size_nor_argument_order(office, tmp_path):
    halves = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for offset, path in enumerate(halves):
        office.gather_every(2, offset).write_parquet(path)
    wirelex.baseline(halves, tmp_path / "one.wlx", disable=["model"])
    wirelex.baseline(halves[::-1], tmp_path / "two.wlx", disable=["model"], batch_size=700)
    assert (tmp_path / "one.wlx").read_bytes() == (tmp_path / "two.wlx").read_bytes()


def test_pieces_on_disk_count_as_one_in_memory(office, learn, monkeypatch):
    whole = learn(office).baseline
    monkeypatch.setattr(recording, "PIECE_ROWS", 900)
    pieced = learn(office).baseline
    assert pieced.trial == whole.trial
    for name, table in whole.counts.tables.items():
        assert_frame_equal(pieced.counts.tables[name], table)


def test_two_runs_count_as_one(office, learn, tmp_path):
    whole = learn(office).baseline
    is_early = pl.col("start").dt.day() < 4
    learn(office.filter(is_early))
    # The second run may overlap the first: nothing counts twice.
    added = learn(office, start_from=tmp_path / "site.wlx")
    assert added.detection.ledger.left_out.total() == len(office.filter(is_early))
    assert added.baseline.flows == whole.flows
    for name in ("watch", "hosts", "services", "times"):
        assert_frame_equal(added.baseline.counts.tables[name], whole.counts.tables[name], rel_tol=1e-4)


def test_old_habits_fade_and_the_drift_is_told(office, learn, detect, tmp_path):
    def talk(port, first, days):
        return flows(
            np.random.default_rng(0).uniform(first * DAY, (first + days) * DAY, 8 * days), PRINTER, STRANGER, port
        )

    learn(office, talk(8883, 0, 3), false_alarms=0.5)
    assert not detect(talk(8883, 3, 1)).incidents
    later = sites.office(5, 18, first_day=3, visits=20).filter(pl.col("src_ip") != desk(0))
    learned = learn(later, talk(5671, 3, 18), start_from=tmp_path / "site.wlx")
    assert learned.baseline.budget == 0.5
    assert (learned.facts["new hosts"], learned.facts["silent hosts"]) == (desk(4), desk(0))
    assert f"{PRINTER} uses TCP port 5671" in learned.facts["new services"]
    assert "faded services" in learned.facts
    assert not detect(talk(5671, 21, 1)).incidents
    assert detect(talk(8883, 21, 1)).incidents


def test_a_hosts_peers_are_bounded_and_the_lost_ones_count_as_strangers(office, learn, detect, monkeypatch):
    monkeypatch.setattr(counts, "_MOST_PEERS", 30)
    peers = learn(office).baseline.counts.tables["peers"]
    assert peers.group_by("host_lo", "offers", "protocol", "port").len()["len"].max() == 30
    assert not detect(flows([3.5 * DAY], desk(0), "20.1.9.9", 443)).incidents


@pytest.mark.parametrize(
    ("traffic", "message"),
    [
        (sites.office(4, 0.375), r"over 8\.\d hours.*at least 10 hours"),
        (pl.concat(flows(np.arange(60) + day * DAY, desk(0), STRANGER, 443) for day in (0, 30, 60)), "over 0.0 hours"),
        (flows(np.arange(20) * HOUR, desk(0), STRANGER, 443), "20 flows.*100 flows"),
        (
            flows(
                np.arange(200) ** 2 * 2.0, [f"8.8.8.{n}" for n in range(200)], [f"9.9.9.{n}" for n in range(200)], 443
            ),
            "--home",
        ),
    ],
)
def test_too_little_data_is_refused_with_what_is_needed(learn, tmp_path, traffic, message):
    with pytest.raises(WirelexError, match=f"Too little data.*{message}"):
        learn(traffic)
    assert not list(tmp_path.iterdir())


def test_the_same_time_is_not_learned_twice_and_an_earlier_one_is(office, learn, office_file):
    with pytest.raises(WirelexError, match="already learned"):
        learn(office, start_from=office_file)
    assert (
        "2026-02-23" in learn(flows([-7 * DAY], desk(0), STRANGER, 443), start_from=office_file).facts["learned from"]
    )


def test_eight_hours_of_a_real_log_are_too_few(shared, tmp_path):
    with pytest.raises(WirelexError, match="at least 10 hours"):
        wirelex.baseline(
            shared / "flows/zeek-labelled/2023-02-20.conn.log.labeled", tmp_path / "a.wlx", until="2023-02-20T08:02"
        )


def test_a_larger_site_without_a_single_incident_is_learned_whole(learn):
    week = sites.office(10, 7)
    learned = learn(week)
    assert (learned.detection.incidents, learned.baseline.flows) == ([], len(week))

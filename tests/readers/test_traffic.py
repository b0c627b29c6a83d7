from ipaddress import ip_network

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import synth
from tests.readers.tables import CORRECTED, ORIGINAL_2017, csv_text, saved, traffic_of
from wirelex.readers.interleave import HELD_ELSEWHERE
from wirelex.readers.traffic import NOT_SELECTED
from wirelex.schema.batch import CORE
from wirelex.schema.flows import SECOND
from wirelex.schema.public import to_public
from wirelex.schema.selection import Selection

IDENTITY = ("start", "src_lo", "src_port", "dst_lo", "dst_port", "file", "row")


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    traffic = synth.Traffic(1)
    synth.everyday(traffic, hosts=2, duration=400)
    return synth.write_pcap(traffic, tmp_path_factory.mktemp("traffic") / "capture.pcap")


@pytest.fixture(scope="module")
def metered(capture):
    return traffic_of(capture)[1]


def as_log(flows, path, dialect="zeek"):
    """The flows as another tool's table, in reverse."""
    to_public(flows.select(*CORE).with_columns(dialect=pl.lit(dialect))).reverse().write_parquet(path)
    return path


def test_tables_are_merged_by_start_and_rows_without_times_come_last(tmp_path):
    times = [{"Timestamp": f"2017-07-04 {hour}:00:00"} for hour in (15, 10, 12)]
    saved(tmp_path / "a.csv", csv_text(ORIGINAL_2017, {}, {}))
    saved(tmp_path / "b.csv", csv_text(CORRECTED, *times))
    saved(tmp_path / "c.csv", csv_text(CORRECTED, times[1]))
    openings, flows, _, ledger = traffic_of(tmp_path)
    assert [(file[-5], row) for file, row in flows.select("file", "row").rows()] == [
        ("b", 3),
        ("c", 2),
        ("b", 4),
        ("b", 2),
        ("a", 2),
        ("a", 3),
    ]
    assert openings.schema == CORE
    assert openings.equals(flows.select(*CORE))
    assert (ledger.flows, ledger.last_time - ledger.first_time) == (6, (5 * 3600 + 2) * SECOND)


@pytest.mark.parametrize("batch_size", [16, None])
def test_a_capture_and_a_log_of_other_traffic_interleave_alike_in_both_streams(tmp_path, capture, metered, batch_size):
    log = as_log(metered.with_columns(pl.col("src_lo") + 1000), tmp_path / "log")
    openings, flows, names, ledger = traffic_of([log, capture], batch_size=batch_size)
    assert (flows.height, ledger.left_out) == (2 * metered.height, {})
    assert openings.select(IDENTITY).equals(flows.select(IDENTITY))
    assert flows["start"].is_sorted()
    assert_frame_equal(flows.filter(file=str(capture)).select(metered.columns), metered)
    assert_frame_equal(flows, traffic_of([capture, log], batch_size=50, for_detection=False)[1])
    assert names.equals(traffic_of(capture)[2])


@pytest.mark.parametrize("batch_size", [16, None])
def test_traffic_in_a_capture_and_a_log_counts_once(tmp_path, capture, metered, batch_size):
    whole_seconds = metered.with_columns(pl.col("start") // SECOND * SECOND)
    openings, flows, _, ledger = traffic_of([as_log(whole_seconds, tmp_path / "log"), capture], batch_size=batch_size)
    assert_frame_equal(flows.select(metered.columns), metered)
    assert openings.select(IDENTITY).equals(flows.select(IDENTITY))
    assert ledger.left_out == {HELD_ELSEWHERE: metered.height}


def test_of_two_logs_the_richer_wins_whichever_side_it_calls_the_source(tmp_path, metered):
    swapped = {
        f"{a}_{part}": f"{b}_{part}" for a, b in (("src", "dst"), ("dst", "src")) for part in ("hi", "lo", "port")
    }
    as_log(metered.rename(swapped), tmp_path / "a", "netflow")
    as_log(metered, tmp_path / "b", "zeek")
    flows = traffic_of(tmp_path, batch_size=16)[1]
    assert flows["dialect"].to_list() == ["zeek"] * metered.height


def test_one_tools_rows_are_never_repeats_of_each_other(tmp_path, metered):
    logs = [as_log(metered, tmp_path / name) for name in "ab"]
    assert traffic_of(logs)[1].height == 2 * metered.height


def test_a_log_row_covers_the_flows_of_a_capture_that_began_during_it(tmp_path, capture, metered):
    last = metered.unique(["src_lo", "src_port", "dst_lo"], keep="none", maintain_order=True).tail(1)
    long_row = last.with_columns(pl.col("start") - 3600 * SECOND, pl.col("end") + SECOND)
    openings, flows, _, ledger = traffic_of([as_log(long_row, tmp_path / "log"), capture], batch_size=16)
    assert (flows.height, flows["dialect"][0], ledger.left_out.total()) == (metered.height, "zeek", 1)
    assert openings.select(IDENTITY).equals(flows.select(IDENTITY))


def test_a_selection_narrows_every_stream(tmp_path, capture, metered):
    log = as_log(metered.with_columns(pl.col("dst_lo") + 1000), tmp_path / "log")
    selection = Selection(since=metered["start"][metered.height // 2], hosts=(ip_network("192.168.1.20"),))
    openings, flows, names, ledger = traffic_of([log, capture], selection=selection)
    assert flows.height == 2 * metered.filter(selection.keeps()).height > 0
    assert openings.select(IDENTITY).equals(flows.select(IDENTITY))
    assert names.select(selection.keeps().all()).item()
    assert ledger.left_out == {NOT_SELECTED: 2 * metered.height - flows.height}


@pytest.mark.parametrize("batch_size", [16, None])
def test_a_capture_and_its_zeek_logs_give_the_captures_flows_and_names(tmp_path, capture, metered, batch_size):
    traffic = synth.Traffic(1)
    synth.everyday(traffic, hosts=2, duration=400)
    _, flows, names, _ = traffic_of([synth.write_zeek(traffic, tmp_path), capture], batch_size=batch_size)
    assert flows.select(IDENTITY).equals(metered.select(IDENTITY))
    assert names.equals(traffic_of(capture)[2])

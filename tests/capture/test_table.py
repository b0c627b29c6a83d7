import statistics
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.capture.wire import (
    CLIENT,
    STREAMS,
    flows,
    handshake,
    metered,
    microseconds,
    packets_in,
    pcap,
    rows,
    tcp,
    udp,
)
from wirelex.capture import table
from wirelex.schema.batch import CLAIM, CORE, NAME
from wirelex.schema.flows import COLUMNS, MEASURES


def script(text):
    """Packets from flags; lower case is from the server."""
    return [tcp(word.upper(), back=word.islower()) for word in text.split()]


@pytest.mark.parametrize(
    ("packets", "expected"),
    [
        ("S S", [("unanswered", "end-of-input", 2, 0)]),
        ("S ra", [("refused", "rst", 1, 1)]),
        ("S sa R", [("half-open", "rst", 2, 1)]),
        ("S sa A", [("open", "end-of-input", 2, 1)]),
        ("S sa A S", [("open", "end-of-input", 3, 1)]),
        ("S sa A RA a", [("reset", "rst", 3, 2)]),
        ("S sa A FA fa", [("closed", "end-of-input", 3, 2)]),
        ("S sa A FA fa A fa A r", [("closed", "fin", 5, 4)]),
        ("S sa A FA fa A S", [("closed", "fin", 4, 2), ("unanswered", "end-of-input", 1, 0)]),
        ("S ra S ra", [("refused", "rst", 1, 1)] * 2),
        ("S sa R sa", [("half-open", "rst", 2, 2)]),
        ("sa A", [("open", "end-of-input", 1, 1)]),
        ("sa", [("midstream", "end-of-input", 0, 1)]),
        ("pa A", [("midstream", "end-of-input", 1, 1)]),
        ("A S", [("midstream", "reused", 1, 0), ("unanswered", "end-of-input", 1, 0)]),
    ],
)
def test_how_tcp_flows_end(packets, expected):
    assert flows(script(packets), "state end_reason fwd_packets bwd_packets") == expected
    assert set(flows(script(packets), "src_ip src_port")) == {CLIENT}


def test_a_syn_with_a_new_number_replaces_an_open_connection():
    assert flows(handshake() + handshake(5, seq=777), "end_reason fwd_packets") == [("reused", 2), ("end-of-input", 2)]


def test_a_probe_without_ack_keeps_its_sender():
    assert flows(script("f"), "src_port") == [(80,)]


def test_a_flow_is_cut_at_two_minutes_and_goes_on_in_its_direction():
    ends = {"src": ("10.0.0.9", 80), "dst": ("10.0.0.2", 50000)}  # against the guess from ports
    packets = [(0, tcp("S", **ends)), (0, tcp("SA", back=True, **ends)), (120, tcp("A", **ends))]
    packets += [(120.000001, tcp("A", back=True, **ends)), (4000, tcp("A", **ends)), (4001, tcp("R", **ends))]
    assert flows(packets, "src_port continued state end_reason duration connection_time") == [
        (80, False, "open", "timeout", 120_000_000, 120_000_000),
        (80, True, "open", "timeout", 0, 120_000_001),
        (80, True, "reset", "rst", 1_000_000, 4_001_000_000),
    ]


def test_a_syn_after_the_cut_is_a_new_connection():
    assert flows(handshake() + handshake(200), "continued") == [(False,), (False,)]


def test_udp_continues_only_while_it_is_active():
    stream = [(0, udp()), (1, udp(back=True)), (100, udp()), (130, udp(back=True)), (240, udp()), (260, udp())]
    assert flows(stream, "src_port continued state") == [(40000, n > 0, "answered") for n in range(3)]
    assert flows([(300 * n, udp()) for n in range(3)], "continued") == [(False,)] * 3


def test_an_opening_is_the_flow_at_two_seconds():
    result = metered([*handshake(), (2, tcp("PA", b"abc")), (2.1, tcp("R"))])
    assert rows(result.openings, "state fwd_packets fwd_bytes end") == [("open", 3, 3, microseconds(2))]
    assert rows(result.flows, "state fwd_packets") == [("reset", 4)]


def test_bulks_subflows_and_idle_periods():
    times = [0, 0.5, 1, 1.5, 2, 9, 9.1, 9.2, 9.3, 11, 20, 20.1, 20.2]
    packets = [*((time, udp(bytes(100))) for time in times), (20.3, udp(b"x", back=True)), (20.4, udp(bytes(100)))]
    columns = "fwd_bulk_packets fwd_bulk_bytes fwd_bulk_rate fwd_subflow_packets active_mean idle_min idle_max"
    assert flows(packets, columns) == [pytest.approx((4.5, 450, 900 / 2.3, 14 / 3, 2e6, 7e6, 9e6))]


def test_retransmissions_survive_wrapping_and_leave_out_keep_alives():
    last = 2**32 - 5
    sent = [(last, 10), (5, 10), (last, 10), (14, 1), (15, 0), (15, 0), (5, 10), (15, 1)]
    assert flows([tcp("A", bytes(size), seq=seq) for seq, size in sent], "fwd_retransmissions") == [(2,)]


def test_equal_gaps_deviate_by_exactly_nothing_and_an_instant_has_no_rate():
    assert flows([(n * 9.999999, udp()) for n in range(12)], "iat_std idle_std") == [(0, 0)]
    assert flows([udp()], "bytes_per_s packets_per_s fwd_packets_per_s") == [(None, None, 0)]


def test_frames_follow_the_declared_columns():
    result = metered(script("S"))
    assert (result.openings.schema, result.names.schema, result.claims.schema) == (CORE, NAME, CLAIM)
    declared = {name: column.dtype for name, column in COLUMNS.items() if not name.endswith("_ip")}
    assert dict(result.flows.schema) == declared | dict(CORE)
    narrow = metered(script("S"), for_detection=False, columns=["iat_max", "label"])
    assert (narrow.flows.columns, narrow.openings.height) == ([*CORE, "iat_max"], 0)


def test_the_manual_lists_every_column():
    manual = (Path(__file__).parents[2] / "docs" / "flows.md").read_text()
    table = manual.split("| Column | Unit | Meaning | In CICFlowMeter |\n|---|---|---|---|\n")[1].split("\n\n")[0]
    assert table.splitlines() == [
        f"| `{column.name}` | {column.unit} | {column.meaning} | {''.join(column.cic_names[:1])} |"
        for column in COLUMNS.values()
        if not column.name.startswith("bwd_")
    ]


@pytest.mark.parametrize(("limit", "packets_each"), [("MAX_FLOWS", 1), ("MAX_STATISTICS", 2)])
def test_a_full_table_evicts_the_oldest_and_loses_no_packet(monkeypatch, limit, packets_each):
    monkeypatch.setattr(table, limit, 16)
    result = metered([udp(src=("10.0.0.1", port)) for port in range(100) for _ in range(packets_each)])
    assert packets_in(result.flows) == 100 * packets_each
    assert result.openings["src_port"].to_list() == result.flows["src_port"].to_list() == list(range(100))
    assert result.ledger.evicted["flow table"] == (result.flows["end_reason"] == "evicted").sum() >= 84


def test_a_full_memory_says_so(monkeypatch):
    monkeypatch.setattr(table, "MEMORY_ENTRIES", 16)
    result = metered([(time, udp(src=("10.0.0.1", port))) for time in (0, 100, 130) for port in range(20)])
    assert result.ledger.evicted == {"memory of long connections": 4}
    assert result.flows["continued"].sum() == 16


RATES = ["end_reason", "bytes_per_s", "bwd_packets_per_s", "length_mean"]
GAPS = st.sampled_from([0, 0.001, 0.3, 1.5, 7, 50, 130])
FLAGS = st.sampled_from(["S", "SA", "A", "PA", "PA", "FA", "R", None])
TRAFFIC = st.lists(
    st.tuples(GAPS, st.integers(1, 4), st.booleans(), FLAGS, st.integers(0, 300)), min_size=1, max_size=60
)


def built(traffic):
    now, packets = 0, []
    for gap, port, back, flags, size in traffic:
        now += gap
        ends = {"src": ("10.0.0.1", port), "back": back}
        packets.append((now, tcp(flags, bytes(size), seq=size, **ends) if flags else udp(bytes(size), **ends)))
    return packets


@given(TRAFFIC, st.integers(1, 9))
def test_the_batch_size_changes_nothing(traffic, batch_size):
    whole, pieces = (metered(built(traffic), columns=RATES, batch_size=size) for size in (1000, batch_size))
    for stream in STREAMS:
        assert_frame_equal(getattr(whole, stream), getattr(pieces, stream), check_exact=True)
    assert whole.openings["row"].equals(whole.flows["row"])
    assert whole.flows["start"].is_sorted()
    assert packets_in(whole.flows) == len(traffic)
    ahead = 0
    for batch in pieces.batches:
        ahead += batch.openings.height - batch.flows.height
        assert ahead >= 0
        assert max(batch.openings.height, batch.flows.height) <= batch_size


@given(TRAFFIC)
def test_the_snap_length_and_shared_buckets_change_nothing(traffic):
    expected = metered(built(traffic)).flows
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "_BUCKETS", 1)
        assert_frame_equal(metered(pcap(built(traffic), snap=50)).flows, expected)


@given(st.lists(st.tuples(st.floats(0, 6), st.booleans(), st.integers(0, 1400)), min_size=3, max_size=20))
def test_mirroring_swaps_the_directions_and_the_figures_are_the_textbook_ones(steps):
    traffic = [(gap, 40000, back, "PA", size) for gap, back, size in steps]
    flow = metered(built(traffic)).flows
    mirrored = metered(built([(gap, port, not back, *rest) for gap, port, back, *rest in traffic])).flows
    swap = {"fwd_": "bwd_", "bwd_": "fwd_"}
    names = [column.name for column in MEASURES if column.name != "down_up_ratio"]
    assert_frame_equal(
        flow.select(names), mirrored.select(pl.col(swap.get(n[:4], n[:4]) + n[4:]).alias(n) for n in names)
    )
    times = pl.Series([microseconds(time) for time, _ in built(traffic)])
    for prefix, values in ("length", [size for *_, size in steps]), ("iat", times.diff()[1:].to_list()):
        expected = (min(values), max(values), statistics.mean(values), statistics.stdev(values))
        assert flow.select(f"{prefix}_{name}" for name in ("min", "max", "mean", "std")).row(0) == pytest.approx(
            expected
        )

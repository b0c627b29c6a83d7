import io
import itertools
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest
from polars.testing import assert_frame_equal
from scapy.layers.l2 import ARP

from tests.capture.samples import ETHER
from tests.capture.wire import STREAMS, flows, handshake, metered, microseconds, packets_in, pcap, source, tcp, udp
from wirelex.capture import container
from wirelex.capture.prefetch import prefetched
from wirelex.capture.stream import meter_captures
from wirelex.schema.ledger import Ledger

CLAIM = bytes(ETHER / ARP(hwsrc="02:00:00:00:00:01", psrc="10.0.0.1", pdst="10.0.0.2"))
PACKETS = [
    (n * 3, tcp("PA", b"GET /%d HTTP/1.1\r\n" % n, src=("10.0.0.1", 2000 + n % 7)) if n % 5 else CLAIM)
    for n in range(120)
]


@pytest.fixture(autouse=True)
def small_buffers(monkeypatch):
    monkeypatch.setattr(container, "BUFFER_BYTES", 500)


@pytest.mark.parametrize(
    "parts", [(PACKETS[:40], PACKETS[40:41], PACKETS[41:]), (PACKETS[::3], PACKETS[1::3], PACKETS[2::3])]
)
def test_rotated_and_overlapping_captures_are_one_stream_in_any_order(parts):
    whole = metered(PACKETS)
    for order in itertools.permutations(parts):
        merged = metered(*order)
        for stream in STREAMS:
            assert_frame_equal(getattr(merged, stream).drop("file", "row"), getattr(whole, stream).drop("file", "row"))


def test_equal_times_do_not_depend_on_the_order_of_arguments():
    def named(name):
        return source(pcap([udp(back=name == "b")]), name)

    assert_frame_equal(metered(named("a"), named("b")).flows, metered(named("b"), named("a")).flows)


@pytest.mark.parametrize("head", [30, 65536])
def test_rotated_captures_are_not_all_open_at_once(head):
    counts = [0]

    def watched(data):
        @contextmanager
        def opened():
            counts.append(counts[-1] + 1)
            yield io.BytesIO(data)
            counts.append(counts[-1] - 1)

        return replace(source(data), open=opened, head=data[:head])

    result = metered(*(watched(pcap(PACKETS[first : first + 12])) for first in range(108, -1, -12)))
    assert (max(counts), counts[-1], packets_in(result.flows)) == (1, 0, 96)


def test_a_pipe_is_opened_once():
    stream = io.BytesIO(pcap(PACKETS[::2]))
    pipe = replace(source(stream.getvalue(), once=True), open=lambda: stream)
    assert packets_in(metered(pipe, PACKETS[1::2]).flows) == 96


def test_jitter_keeps_the_order_of_the_file_and_more_than_that_is_sorted():
    assert flows([(1, udp()), (0.999, udp(back=True))], "src_port duration") == [(40000, 0)]
    assert flows([(1, udp()), (0.5, udp(back=True))], "src_port duration") == [(80, 500_000)]


def test_a_slightly_late_packet_in_the_next_buffer_is_taken_as_now():
    result = metered([(5, udp(bytes(400))), (4, tcp("S", bytes(400)))])
    assert (result.flows["start"].to_list(), result.record.warnings) == ([microseconds(5)] * 2, [])


def test_concatenated_captures_keep_their_own_times():
    talk = [(n, udp(bytes(400))) for n in range(10)]
    result = metered([(1000 + time, packet) for time, packet in talk] + talk)
    assert result.flows.select("start", "duration").rows() == [(microseconds(n), 9_000_000) for n in (1000, 0)]
    assert "time steps back" in result.record.warnings[0]


@pytest.mark.parametrize("stray", [-1_700_000_000, 2_000_000_000])
def test_one_broken_timestamp_cuts_no_flow(stray):
    assert flows([*handshake(), (stray, tcp("A")), (1, tcp("A"))], "fwd_packets duration") == [(4, 1_000_000)]


def test_leaving_early_stops_the_threads():
    capture = source(pcap(PACKETS + [(400, udp(bytes(400)))] * 3000))
    batches = meter_captures([capture], Ledger(), for_detection=True, batch_size=2)
    next(batches)
    batches.close()
    assert capture.record.read < 3000
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("wirelex")]


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_in_a_prefetched_stage_comes_in_its_turn(failure):
    def stage():
        yield from range(5)
        raise failure

    items = prefetched(stage(), 3)
    assert list(itertools.islice(items, 5)) == [0, 1, 2, 3, 4]
    with pytest.raises(failure):
        next(items)

"""The flow table.

Every flow leaves FLOW_LIFETIME after its start, so the table is a queue in order of start, with a hash index. Two
cursors follow the queue: one reports each flow at OPENING_AGE, the other when it leaves. A flow holds its first packet
itself and takes the much larger statistics from a pool at its second, so a flood of lone packets stays small.

The arrays are reserved at full size and a freed place is the next to be used, so the system lends memory only for the
most flows that were ever open at once. Place 0 of each pool stands for none.
"""

import secrets
from collections.abc import Iterator

import numpy as np

from wirelex.capture.connections import (
    BY_END_OF_INPUT,
    BY_EVICTION,
    BY_REUSE,
    BY_TIMEOUT,
    FLOW,
    MEMORY,
    MEMORY_ENTRIES,
    NOT_ENDED,
    advance,
    begin,
    is_replaced_by,
    remember,
)
from wirelex.capture.records import PACKET, Record, hash_ends, layout
from wirelex.capture.statistics import STATISTICS, accumulate
from wirelex.kernels import inline, kernel, wide
from wirelex.schema.batch import FLOW_LIFETIME, OPENING_AGE
from wirelex.schema.flows import TCP

MAX_FLOWS = 1 << 21
MAX_STATISTICS = 1 << 19
_BUCKETS = 1 << 20
# Large batches save the detectors time. Once the table itself takes much memory, they give way.
_CROWDED, _CROWDED_BATCH = 1 << 17, 1 << 14

REPORT = layout(flow=FLOW, statistics=STATISTICS)

_POOL = layout(touched="i8", free="i8")
_STATE = layout(
    key="u8",
    started="i8",  # the three places in the queue, counted from the first flow ever
    announced="i8",
    left="i8",
    flow_pool=_POOL,
    statistics_pool=_POOL,
    openings="i8",  # reports that wait to be taken
    endings="i8",
    evicted="i8",
    forgotten="i8",
)


class FlowTable:
    """Feed it packets in order of time. It pauses whenever it holds `batch_size` reports, for `take` to be called."""

    def __init__(self, batch_size: int, *, with_openings: bool) -> None:
        self._state = np.zeros(1, _STATE)
        self._state["key"] = secrets.randbits(64)  # traffic cannot be made to share a bucket
        self._openings = np.empty(min(batch_size, MAX_FLOWS) if with_openings else 0, REPORT)
        self._endings = np.empty(min(batch_size, MAX_FLOWS), REPORT)
        self._arrays = (
            np.empty(MAX_FLOWS + 1, FLOW),
            np.empty(MAX_FLOWS, np.int32),
            np.zeros(MAX_STATISTICS + 1, STATISTICS),
            np.empty(MAX_STATISTICS, np.int32),
            np.empty(MAX_FLOWS, np.int32),
            np.zeros(_BUCKETS, np.int32),
            np.zeros(MEMORY_ENTRIES, MEMORY),
        )

    @property
    def losses(self) -> dict[str, int]:
        """Entries that left early, by the table that was full."""
        counts = {"flow table": self._state["evicted"], "memory of long connections": self._state["forgotten"]}
        return {table: count.item() for table, count in counts.items() if count}

    def feed(self, packets: np.ndarray) -> Iterator[None]:
        return self._run(packets, False)

    def end_all(self) -> Iterator[None]:
        return self._run(np.empty(0, PACKET), True)

    def take(self) -> tuple[np.ndarray, np.ndarray]:
        """The waiting reports of openings and of finished flows. Feeding overwrites them."""
        state = self._state[0]
        reports = self._openings[: state["openings"]], self._endings[: state["endings"]]
        state["openings"] = state["endings"] = 0
        if state["flow_pool"]["touched"] > _CROWDED:
            self._openings, self._endings = self._openings[:_CROWDED_BATCH], self._endings[:_CROWDED_BATCH]
        return reports

    def _run(self, packets: np.ndarray, end_all: bool) -> Iterator[None]:
        while (done := _meter(packets, end_all, self._state, self._openings, self._endings, *self._arrays)) >= 0:
            packets = packets[done:]
            yield


@kernel
def _meter(
    packets: np.ndarray,
    end_all: bool,
    states: np.ndarray,
    openings: np.ndarray,
    endings: np.ndarray,
    flows: np.ndarray,
    free_flows: np.ndarray,
    statistics: np.ndarray,
    free_statistics: np.ndarray,
    queue: np.ndarray,
    buckets: np.ndarray,
    memory: np.ndarray,
) -> int:
    """Return how many packets were used when the reports filled up, or -1 when all is done."""
    state = states[0]
    last_place = len(queue) - 1  # a power of two, less one
    for index in range(len(packets) + end_all):
        now = 0 if end_all else packets[index].time
        while state.left < state.started:
            oldest = queue[state.left & last_place]
            flow = flows[oldest]
            is_full = _is_spent(state.flow_pool, free_flows) or _is_spent(state.statistics_pool, free_statistics)
            is_old = now - flow.start > FLOW_LIFETIME
            leaves = end_all or is_old or is_full
            if len(openings) and state.announced < state.started:
                young = flows[queue[state.announced & last_place]]
                if now - young.start > OPENING_AGE or (leaves and state.announced == state.left):
                    if state.openings == len(openings):
                        return index
                    _report(young, statistics, openings[state.openings])
                    state.openings += 1
                    state.announced += 1
                    continue
            if not leaves:
                break
            if state.endings == len(endings):
                return index
            report = endings[state.endings]
            _report(flow, statistics, report)
            if flow.end_reason == NOT_ENDED:
                report.flow.end_reason = BY_END_OF_INPUT if end_all else BY_TIMEOUT if is_old else BY_EVICTION
            state.evicted += not (end_all or is_old)
            if flow.indexed:
                _unindex(flows, buckets, oldest)
                if not end_all:
                    state.forgotten += remember(memory, flow, flow.start + report.statistics.iat.total, now)
            if flow.statistics:
                _release(state.statistics_pool, free_statistics, flow.statistics)
            _release(state.flow_pool, free_flows, oldest)
            state.endings += 1
            state.left += 1
        if end_all:
            break

        packet = packets[index]
        bucket = hash_ends(packet.ends, state.key) & np.uint64(len(buckets) - 1)
        place, forward = _find(flows, buckets[bucket], packet.ends)
        if place and is_replaced_by(flows[place], packet.segment):
            if flows[place].end_reason == NOT_ENDED:
                flows[place].end_reason = BY_REUSE
            _unindex(flows, buckets, place)
        elif place:
            _add_packet(flows[place], packet, forward, statistics, state.statistics_pool, free_statistics)
            continue
        place = _acquire(state.flow_pool, free_flows)
        flow = flows[place]
        begin(flow, packet, memory)
        flow.bucket, flow.next, flow.indexed = bucket, buckets[bucket], 1
        buckets[bucket] = queue[state.started & last_place] = place
        state.started += 1
    return -1


@inline
def _is_spent(pool: Record, free: np.ndarray) -> bool:
    return pool.touched - pool.free == len(free)


@inline
def _acquire(pool: Record, free: np.ndarray) -> int:
    if pool.free:
        pool.free -= 1
        return wide(free[pool.free])
    pool.touched += 1
    return pool.touched


@inline
def _release(pool: Record, free: np.ndarray, place: int) -> None:
    free[pool.free] = place
    pool.free += 1


@inline
def _find(flows: np.ndarray, place: int, ends: Record) -> tuple[int, bool]:
    """Return the place of the flow between these ends, or 0, and whether they are in its direction."""
    source = ends.src_lo, ends.src_port, ends.src_hi
    target = ends.dst_lo, ends.dst_port, ends.dst_hi
    while place:
        known = flows[place].ends
        if known.protocol == ends.protocol:
            client, server = (known.src_lo, known.src_port, known.src_hi), (known.dst_lo, known.dst_port, known.dst_hi)
            if client == source and server == target:
                return wide(place), True
            if client == target and server == source:
                return wide(place), False
        place = flows[place].next
    return 0, True


@inline
def _unindex(flows: np.ndarray, buckets: np.ndarray, place: int) -> None:
    flow = flows[place]
    flow.indexed = 0
    before = buckets[flow.bucket]
    if before == place:
        buckets[flow.bucket] = flow.next
        return
    while flows[before].next != place:
        before = flows[before].next
    flows[before].next = flow.next


@inline
def _add_packet(
    flow: Record, packet: Record, forward: bool, statistics: np.ndarray, pool: Record, free: np.ndarray
) -> None:
    if not flow.statistics:
        flow.statistics = _acquire(pool, free)
        statistics[flow.statistics] = statistics[0]
        _add_first_packet(statistics[flow.statistics], flow)
    advance(flow, packet.segment.flags, forward)
    is_tcp = flow.ends.protocol == TCP
    accumulate(statistics[flow.statistics], packet.segment, forward, packet.time - flow.start, is_tcp)


@inline
def _add_first_packet(statistics: Record, flow: Record) -> None:
    accumulate(statistics, flow.first, flow.first_forward != 0, wide(0), flow.ends.protocol == TCP)


@inline
def _report(flow: Record, statistics: np.ndarray, report: Record) -> None:
    report.flow = flow
    report.statistics = statistics[flow.statistics]
    if not flow.statistics:
        _add_first_packet(report.statistics, flow)

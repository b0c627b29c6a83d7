"""The running statistics of one flow. Times are microseconds from the flow's start."""

from wirelex.capture.records import ACK, CWR, ECE, FIN, PSH, RST, SYN, URG, Record, layout
from wirelex.kernels import inline, wide
from wirelex.schema.flows import SECOND

SUBFLOW_PAUSE = SECOND
IDLE_PAUSE = 5 * SECOND
BULK_PAUSE = SECOND
BULK_PACKETS = 4

SPREAD = layout(total="i8", squares="i8", count="i4", min="i4", max="i4")

WAY = layout(
    length=SPREAD,
    iat=SPREAD,
    ip_bytes="i8",
    header_bytes="i8",
    bulk_bytes="i8",
    bulk_packets="i4",
    bulk_time="i4",
    bulks="i4",
    last="i4",
    psh="i4",
    urg="i4",
    rst="i4",
    data_packets="i4",
    retransmissions="i4",
    next_sequence="u4",
    init_window="u2",
    header_min="u1",
    sequenced="u1",  # whether next_sequence is known
)

# The latest unbroken run of packets with payload from one side: a bulk, once it is long enough.
_RUN = layout(bytes="i4", packets="i4", start="i4", last="i4", forward="u1")

STATISTICS = layout(
    fwd=WAY,
    bwd=WAY,
    iat=SPREAD,
    active=SPREAD,
    idle=SPREAD,
    run=_RUN,
    active_since="i4",
    pauses="i4",
    fin="i4",
    syn="i4",
    ack="i4",
    ece="i4",
    cwr="i4",
)


@inline
def accumulate(statistics: Record, segment: Record, forward: bool, now: int, is_tcp: bool) -> None:
    if statistics.fwd.length.count or statistics.bwd.length.count:
        _add_gap(statistics, now)
    way = statistics.fwd if forward else statistics.bwd
    if way.length.count:
        _add(way.iat, now - way.last)
    way.last = now
    _add(way.length, wide(segment.payload))
    way.ip_bytes += segment.ip_bytes
    if segment.header:
        way.header_min = min(way.header_min, segment.header) if way.header_bytes else segment.header
        way.header_bytes += segment.header
        if is_tcp:
            _add_flags(statistics, way, segment.flags)
            _follow_sequence(way, segment)
            way.init_window = way.init_window or segment.window
    if segment.payload:
        way.data_packets += 1
        _add_to_run(statistics.run, way, segment.payload, forward, now)


@inline
def _add(spread: Record, value: int) -> None:
    spread.min = min(spread.min, value) if spread.count else value
    spread.max = max(spread.max, value)
    spread.count += 1
    spread.total += value
    spread.squares += value * value


@inline
def _add_gap(statistics: Record, now: int) -> None:
    last = statistics.iat.total
    gap = now - last
    _add(statistics.iat, gap)
    statistics.pauses += gap > SUBFLOW_PAUSE
    if gap > IDLE_PAUSE:
        if last > statistics.active_since:
            _add(statistics.active, last - statistics.active_since)
        _add(statistics.idle, gap)
        statistics.active_since = now


@inline
def _add_flags(statistics: Record, way: Record, flags: int) -> None:
    way.psh += flags & PSH != 0
    way.urg += flags & URG != 0
    way.rst += flags & RST != 0
    statistics.fin += flags & FIN != 0
    statistics.syn += flags & SYN != 0
    statistics.ack += flags & ACK != 0
    statistics.ece += flags & ECE != 0
    statistics.cwr += flags & CWR != 0


@inline
def _follow_sequence(way: Record, segment: Record) -> None:
    """Count a segment that brings nothing beyond the highest sequence number that its side has sent."""
    controls = (segment.flags & SYN != 0) + (segment.flags & FIN != 0)
    size = wide(segment.payload) + controls
    if size == 0 or segment.flags & RST:
        return
    after = (segment.sequence + size) & 0xFFFFFFFF
    behind = (way.next_sequence - after) & 0xFFFFFFFF
    if not way.sequenced or behind >= 1 << 31:
        way.next_sequence, way.sequenced = after, 1
    elif size > 1 or controls or behind:  # the last byte alone is a keep-alive
        way.retransmissions += 1


@inline
def _add_to_run(run: Record, way: Record, payload: int, forward: bool, now: int) -> None:
    if run.packets == 0 or run.forward != forward or now - run.last > BULK_PAUSE:
        run.bytes, run.packets, run.start, run.forward = 0, 0, now, forward
    run.packets += 1
    if run.packets > BULK_PACKETS:
        way.bulk_packets += 1
        way.bulk_bytes += payload
        way.bulk_time += now - run.last
    else:
        run.bytes += payload
        if run.packets == BULK_PACKETS:
            way.bulks += 1
            way.bulk_packets += BULK_PACKETS
            way.bulk_bytes += run.bytes
            way.bulk_time += now - run.start
    run.last = now

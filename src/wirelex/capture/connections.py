"""How far a connection has got, which side opened it, and the memory that carries both from one flow to the next."""

import numpy as np

from wirelex.capture.records import ACK, ENDS, FIN, RST, SEGMENT, SYN, Record, hash_ends, layout, turn_round
from wirelex.kernels import inline, wide
from wirelex.schema.flows import END_REASON, SECOND

# The bits of `progress`.
OPENED, ACCEPTED, COMPLETED, SRC_FINISHED, DST_FINISHED, RESET, ANSWERED = (1 << bit for bit in range(7))
FINISHED = SRC_FINISHED | DST_FINISHED

BY_FIN, BY_RST, BY_TIMEOUT, BY_REUSE, BY_EVICTION, BY_END_OF_INPUT = (
    END_REASON.categories.to_list().index(reason)
    for reason in ("fin", "rst", "timeout", "reused", "evicted", "end-of-input")
)
NOT_ENDED = 255

# How long after its last packet a flow that was cut can be continued.
OPEN_TCP_PAUSE = 3 * 3600 * SECOND
OTHER_PAUSE = 60 * SECOND

MEMORY_ENTRIES = 1 << 19
_WAYS = 16

FLOW = layout(
    ends=ENDS,
    start="i8",
    first=SEGMENT,
    row="i8",
    connection_start="i8",
    file="i4",
    statistics="i4",  # its place in the pool; 0 until its second packet
    bucket="i4",
    next="i4",  # in its bucket
    progress="u1",
    end_reason="u1",
    continued="u1",
    first_forward="u1",
    icmp_type="u1",
    icmp_code="u1",
    has_transport="u1",
    indexed="u1",
)

MEMORY = layout(identity="u8", connection_start="i8", expires="i8", progress="u1", end_reason="u1", src_is_lower="u1")


@inline
def begin(flow: Record, packet: Record, memory: np.ndarray) -> None:
    """Make `flow` the flow that this packet starts."""
    flow.ends = packet.ends
    flow.first = packet.segment
    flow.start, flow.connection_start, flow.row, flow.file = packet.time, packet.time, packet.row, packet.file
    flow.icmp_type, flow.icmp_code, flow.has_transport = packet.icmp_type, packet.icmp_code, packet.has_transport
    flow.statistics, flow.progress, flow.end_reason, flow.continued = 0, 0, NOT_ENDED, 0
    flow.first_forward = _sent_by_client(packet.ends, packet.segment.flags)
    _recall(memory, flow)
    if not flow.first_forward:
        turn_round(flow.ends)
    advance(flow, packet.segment.flags, flow.first_forward)


@inline
def _sent_by_client(ends: Record, flags: int) -> bool:
    if not flags & ACK:
        return True
    return not flags & SYN and _port_range(ends.src_port) >= _port_range(ends.dst_port)


@inline
def _port_range(port: int) -> int:
    """Well known, registered or ephemeral: the higher, the likelier a client's."""
    return (port >= 1024) + (port >= 32768)


@inline
def _asks_to_open(flags: int) -> bool:
    return flags & (SYN | ACK | RST) == SYN


@inline
def advance(flow: Record, flags: int, forward: bool) -> None:
    if flow.end_reason == NOT_ENDED:
        if flags & RST:
            flow.end_reason = BY_RST
        elif flags & ACK and flow.progress & FINISHED == FINISHED and not flags & FIN:
            flow.end_reason = BY_FIN
    progress = 0 if forward else ANSWERED
    if flags & RST:
        progress |= RESET
    elif flags & SYN:
        progress |= OPENED if forward else ACCEPTED
    elif flags & ACK and forward:
        # An acknowledged SYN-ACK proves a SYN, even one that the capture missed.
        progress |= COMPLETED | (OPENED if flow.progress & ACCEPTED else 0)
    if flags & FIN:
        progress |= SRC_FINISHED if forward else DST_FINISHED
    flow.progress |= progress


@inline
def is_replaced_by(flow: Record, segment: Record) -> bool:
    """Whether this segment opens a new connection between the flow's ports."""
    if not _asks_to_open(segment.flags):
        return False
    repeats_first = flow.first.flags & SYN != 0 and flow.first.sequence == segment.sequence
    return flow.end_reason != NOT_ENDED or (flow.progress & COMPLETED != 0 and not repeats_first)


@inline
def _src_is_lower(ends: Record) -> bool:
    if ends.src_hi != ends.dst_hi:
        return ends.src_hi < ends.dst_hi
    return ends.src_lo < ends.dst_lo if ends.src_lo != ends.dst_lo else ends.src_port <= ends.dst_port


@inline
def _place(memory: np.ndarray, ends: Record) -> tuple[np.uint64, int]:
    # No secret key: what is forgotten must be the same in every run, and a collision costs no time.
    identity = hash_ends(ends, np.uint64(1))
    return identity, wide(identity & np.uint64(len(memory) - _WAYS))


@inline
def remember(memory: np.ndarray, flow: Record, last: int, now: int) -> bool:
    """Keep what a continuation needs. Return whether that displaced another connection."""
    is_open = flow.end_reason == NOT_ENDED and flow.progress & COMPLETED and flow.progress & (OPENED | ANSWERED)
    expires = last + (OPEN_TCP_PAUSE if is_open else OTHER_PAUSE)
    if expires < now:
        return False
    identity, first = _place(memory, flow.ends)
    entry = memory[first]
    for way in range(1, _WAYS):
        if memory[first + way].expires < entry.expires:
            entry = memory[first + way]
    displaced = entry.expires >= now
    entry.identity, entry.connection_start, entry.expires = identity, flow.connection_start, expires
    entry.progress, entry.end_reason, entry.src_is_lower = flow.progress, flow.end_reason, _src_is_lower(flow.ends)
    return displaced


@inline
def _recall(memory: np.ndarray, flow: Record) -> None:
    identity, first = _place(memory, flow.ends)
    for way in range(_WAYS):
        entry = memory[first + way]
        if entry.identity == identity:
            if entry.connection_start <= flow.start <= entry.expires and not _asks_to_open(flow.first.flags):
                flow.continued, flow.connection_start = 1, entry.connection_start
                flow.progress, flow.end_reason = entry.progress, entry.end_reason
                flow.first_forward = entry.src_is_lower == _src_is_lower(flow.ends)
            entry.identity = entry.expires = 0

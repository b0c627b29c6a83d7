"""From frames to packets: IP, fragments, the transport header, and ARP.

`end` is where the captured bytes stop, and bounds every read. `stop` is where the headers say that the packet stops,
and gives every length.
"""

import numpy as np

from wirelex.capture.container import MAX_PACKET_BYTES
from wirelex.capture.links import (
    ARP,
    CUT,
    IPV4,
    IPV6,
    MALFORMED,
    NOT_IP,
    UNSUPPORTED,
    first_layer,
    inside_gre,
    inside_udp,
    network_layer,
)
from wirelex.capture.octets import be16, be32, be64, u8
from wirelex.capture.records import ENDS, Record, layout, mix
from wirelex.kernels import inline, kernel, wide
from wirelex.schema.addresses import IPV4_PREFIX
from wirelex.schema.flows import ICMP, ICMPV6, SECOND, TCP, UDP

MAX_TUNNELS = 8
FRAGMENT_SLOTS = 1 << 15
FRAGMENT_LIFETIME = 30 * SECOND
# A smaller step back in time is the noise of a network card's queues: the file's order is the true one.
JITTER = SECOND // 100
# One packet this far from both of its neighbours has a broken timestamp.
STRAY = 3600 * SECOND

_DECODED, _CLAIMED = 0, -5
# `decode` counts each verdict at its negative.
SKIP_REASONS = {
    -NOT_IP: "not IP",
    -CUT: "headers cut off",
    -MALFORMED: "malformed headers",
    -UNSUPPORTED: "unsupported link type",
    -_CLAIMED: "ARP",
}

# The flow of a fragmented datagram's first fragment.
FRAGMENT = layout(datagram="u8", time="i8", ends=ENDS, tunnelled="u1")

_IP_IN_IP, _IPV6_IN_IP, _GRE, _SCTP = 4, 41, 47, 132
_HOP_BY_HOP, _ROUTING, _FRAGMENT, _AUTHENTICATION, _DESTINATION = 0, 43, 44, 51, 60
_WHOLE, _FIRST, _LATER = range(3)


@kernel
def decode(
    data: np.ndarray,
    frames: np.ndarray,
    file: int,
    first_row: int,
    fragments: np.ndarray,
    packets: np.ndarray,
    claims: np.ndarray,
    verdicts: np.ndarray,
) -> tuple[int, int, bool]:
    """Return how many packets and claims were written, and whether they are in order of time.

    `packets` needs one element more than `frames`.
    """
    count = claimed = latest = 0
    ordered = True
    for index in range(len(frames)):
        frame, packet = frames[index], packets[count]
        packet.time = _time(frames, index)
        if latest - JITTER <= packet.time < latest:
            packet.time = latest
        packet.row, packet.file = first_row + index, file
        verdict = _frame(data, frame, fragments, packet, packets[count + 1], claims[claimed])
        verdicts[-verdict] += 1
        if verdict in (_DECODED, _CLAIMED):
            ordered &= packet.time >= latest
            latest = packet.time
            count += verdict == _DECODED
            claimed += verdict == _CLAIMED
    return count, claimed, ordered


@inline
def _time(frames: np.ndarray, index: int) -> int:
    time = frames[index].nanoseconds // 1000
    if 0 < index < len(frames) - 1:
        before, after = frames[index - 1].nanoseconds // 1000, frames[index + 1].nanoseconds // 1000
        if time < min(before, after) - STRAY or time > max(before, after) + STRAY:
            return before
    return time


@inline
def _frame(data: np.ndarray, frame: Record, fragments: np.ndarray, packet: Record, outer: Record, claim: Record) -> int:
    """Decode the innermost packet that can be read: a tunnel with anything else inside is a flow itself."""
    at = wide(frame.at)
    end = at + frame.captured
    stop = at + max(frame.captured, min(wide(frame.length), MAX_PACKET_BYTES))
    layer, at = first_layer(data, at, end, frame.link)
    depth, datagram, fragmented_at = 0, np.uint64(0), -1
    while True:
        layer, at = network_layer(data, at, end, layer)
        if layer == ARP:
            layer = _arp(data, at, end, packet, claim)
            if layer == _CLAIMED:
                return _CLAIMED
        verdict, start, part, identifier = layer, at, _WHOLE, 0
        if layer == IPV4:
            verdict, at, stop, part, identifier = _ipv4(data, at, end, stop, depth > 0, packet.ends)
        elif layer == IPV6:
            verdict, at, stop, part, identifier = _ipv6(data, at, end, stop, depth > 0, packet.ends)
        if verdict == _DECODED:
            end = min(end, stop)
            _without_transport(packet, start, at, stop)
            if part == _LATER:
                _join_first_fragment(fragments, _datagram(packet.ends, identifier), packet)
                return _DECODED
            if part == _FIRST and fragmented_at < 0:
                datagram, fragmented_at = _datagram(packet.ends, identifier), depth
            verdict, layer, at = _transport(data, at, end, stop, packet)
        if verdict != _DECODED:
            if depth == 0:
                return verdict
            _copy_headers(outer, packet)
            depth -= 1
            break
        if layer < 0 or depth == MAX_TUNNELS:
            break
        _copy_headers(packet, outer)
        depth += 1
    if fragmented_at >= 0:
        first = fragments[datagram % np.uint64(len(fragments))]
        first.datagram, first.time, first.tunnelled = datagram, packet.time, depth > fragmented_at
        first.ends = packet.ends
    return _DECODED


@inline
def _copy_headers(source: Record, target: Record) -> None:
    target.ends = source.ends
    target.segment = source.segment
    target.payload_at, target.payload_seen = source.payload_at, source.payload_seen
    target.has_transport = source.has_transport


@inline
def _arp(data: np.ndarray, at: int, end: int, packet: Record, claim: Record) -> int:
    if at + 28 > end:
        return CUT
    operation = be16(data, at + 6)
    if be16(data, at + 2) != IPV4 or be16(data, at + 4) != 0x0604 or operation not in (1, 2):
        return NOT_IP
    claim.time, claim.row, claim.file, claim.reply = packet.time, packet.row, packet.file, operation == 2
    claim.mac = be16(data, at + 8) << 32 | be32(data, at + 10)
    _ipv4_addresses(claim.ends, be32(data, at + 14), be32(data, at + 24))
    return _CLAIMED


@inline
def _ipv4_addresses(ends: Record, source: int, target: int) -> None:
    ends.src_hi, ends.src_lo, ends.dst_hi, ends.dst_lo = 0, IPV4_PREFIX | source, 0, IPV4_PREFIX | target


@inline
def _stated_stop(stated: int, unstated: bool, stop: int, tunnelled: bool) -> int:
    # Segmentation offload leaves the length zero. A tunnel's fragment holds only a part of the packet inside.
    return stop if unstated else min(stated, stop) if tunnelled else stated


@inline
def _ipv4(data: np.ndarray, at: int, end: int, stop: int, tunnelled: bool, ends: Record) -> tuple[int, ...]:
    """Return the verdict, where the payload starts and stops, which fragment it is, and of which datagram."""
    if at + 20 > end:
        return CUT, at, stop, _WHOLE, 0
    header, length = 4 * (u8(data, at) & 15), be16(data, at + 2)
    stop = _stated_stop(at + length, length == 0, stop, tunnelled)
    if u8(data, at) >> 4 != 4 or header < 20 or at + header > stop:
        return MALFORMED, at, stop, _WHOLE, 0
    _ipv4_addresses(ends, be32(data, at + 12), be32(data, at + 16))
    ends.protocol = u8(data, at + 9)
    place = be16(data, at + 6)
    part = _LATER if place & 0x1FFF else _FIRST if place & 0x2000 else _WHOLE
    return _DECODED, at + header, stop, part, be16(data, at + 4) << 8 | u8(data, at + 9)


@inline
def _ipv6(data: np.ndarray, at: int, end: int, stop: int, tunnelled: bool, ends: Record) -> tuple[int, ...]:
    """As `_ipv4`, passing the extension headers."""
    if at + 40 > end:
        return CUT, at, stop, _WHOLE, 0
    if u8(data, at) >> 4 != 6:
        return MALFORMED, at, stop, _WHOLE, 0
    length, protocol = be16(data, at + 4), u8(data, at + 6)
    stop = _stated_stop(at + 40 + length, length == 0 and protocol in (TCP, _HOP_BY_HOP), stop, tunnelled)
    ends.src_hi, ends.src_lo = be64(data, at + 8), be64(data, at + 16)
    ends.dst_hi, ends.dst_lo = be64(data, at + 24), be64(data, at + 32)
    at += 40
    part, identifier = _WHOLE, 0
    while part != _LATER and protocol in (_HOP_BY_HOP, _ROUTING, _FRAGMENT, _AUTHENTICATION, _DESTINATION):
        if at + 8 > min(end, stop):
            return (MALFORMED if at + 8 > stop else CUT), at, stop, _WHOLE, 0
        size = 4 * (u8(data, at + 1) + 2) if protocol == _AUTHENTICATION else 8 * (u8(data, at + 1) + 1)
        if protocol == _FRAGMENT:
            size, place, identifier = 8, be16(data, at + 2), be32(data, at + 4)
            part = _LATER if place & 0xFFF8 else _FIRST if place & 1 else _WHOLE
        protocol, at = u8(data, at), at + size
    ends.protocol = protocol
    return (_DECODED if at <= stop else MALFORMED), at, stop, part, identifier


@inline
def _without_transport(packet: Record, start: int, at: int, stop: int) -> None:
    segment = packet.segment
    segment.ip_bytes, segment.payload = stop - start, stop - at
    segment.sequence = segment.window = segment.header = segment.flags = 0
    packet.ends.src_port = packet.ends.dst_port = 0
    packet.payload_at = packet.payload_seen = packet.icmp_type = packet.icmp_code = packet.has_transport = 0


@inline
def _datagram(ends: Record, identifier: int) -> np.uint64:
    source = mix(mix(mix(ends.src_hi) + ends.src_lo) + np.uint64(identifier))
    return mix(mix(source + ends.dst_hi) + ends.dst_lo)


@inline
def _join_first_fragment(fragments: np.ndarray, datagram: np.uint64, packet: Record) -> None:
    first = fragments[datagram % np.uint64(len(fragments))]
    if first.datagram == datagram and abs(packet.time - first.time) <= FRAGMENT_LIFETIME:
        packet.ends = first.ends
        if first.tunnelled:
            packet.segment.ip_bytes = packet.segment.payload


@inline
def _transport(data: np.ndarray, at: int, end: int, stop: int, packet: Record) -> tuple[int, int, int]:
    """Return the verdict and, for a tunnel, the layer inside and its offset."""
    ends, segment = packet.ends, packet.segment
    protocol = ends.protocol
    if protocol == TCP:
        header, needed = (4 * (u8(data, at + 12) >> 4) if at + 14 <= end else 20), 14
    elif protocol in (UDP, _SCTP):
        header, needed = (8 if protocol == UDP else 12), 4
    elif protocol in (ICMP, ICMPV6):
        header, needed = max(4, min(8, stop - at)), 2
    elif protocol == _GRE:
        layer, at = inside_gre(data, at, end)
        return _DECODED, layer, at
    else:
        return _DECODED, (IPV4 if protocol == _IP_IN_IP else IPV6 if protocol == _IPV6_IN_IP else NOT_IP), at
    if at + needed > end:
        return (MALFORMED if at + needed > stop else CUT), NOT_IP, at
    if protocol == TCP and header < 20:
        return MALFORMED, NOT_IP, at

    if protocol in (ICMP, ICMPV6):
        packet.icmp_type, packet.icmp_code = u8(data, at), u8(data, at + 1)
    else:
        ends.src_port, ends.dst_port = be16(data, at), be16(data, at + 2)
    if protocol == TCP:
        segment.sequence, segment.flags = be32(data, at + 4), u8(data, at + 13)
        segment.window = be16(data, at + 14) if at + 16 <= end else 0
    elif protocol == UDP and at + 6 <= end and be16(data, at + 4) >= header:
        stop = min(stop, at + be16(data, at + 4))
    at = min(at + header, stop)
    segment.header, segment.payload = header, stop - at
    packet.payload_at, packet.payload_seen, packet.has_transport = at, max(0, min(end, stop) - at), 1
    layer = NOT_IP
    if protocol == UDP:
        layer, at = inside_udp(data, at, end, ends.dst_port)
    return _DECODED, layer, at

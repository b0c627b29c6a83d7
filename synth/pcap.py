"""Traffic as an Ethernet capture file, with valid checksums."""

import struct
import zlib
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

from synth.traffic import ACK, ECHO, FIN, ICMP, SYN, TCP, UDP, Claim, Connection, Traffic, is_inside, mac_of, packed

_ICMPV6, _ICMPV6_ECHO, _ICMPV6_REPLY = 58, 128, 129
_SHORTEST_FRAME = 60
_SYN_OPTIONS = bytes.fromhex("020405b4 01030308 01010402")  # segment size, window scale, selective acknowledgement
_ROUTER = mac_of("192.168.1.1")

# Its time, its bytes up to the zeros that fill it, and its length.
Frame = tuple[float, bytes, int]


def write_pcap(traffic: Traffic, path: Path, *, snap: int = 65535) -> Path:
    frames = [frame for connection in traffic.connections for frame in _frames(connection)]
    frames += map(_arp_frame, traffic.claims)
    frames.sort(key=itemgetter(0))
    epoch = traffic.microseconds(0)
    with path.open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap, 1))
        for time, head, length in frames:
            length = max(length, _SHORTEST_FRAME)
            kept = min(length, snap)
            file.write(struct.pack("<4I", *divmod(epoch + round(time * 1e6), 10**6), kept, length))
            file.write(head[:kept].ljust(kept, b"\0"))
    return path


def _frames(connection: Connection) -> Iterator[Frame]:
    # Each pair is indexed by `forward`.
    ends = (connection.dst, connection.src)
    addresses, ports = [packed(end) for end in ends], (connection.dst_port, connection.src_port)
    macs = [_next_hop(end) for end in ends]
    is_v6 = len(addresses[0]) == 16
    protocol = _ICMPV6 if is_v6 and connection.protocol == ICMP else connection.protocol
    first_sequence = [zlib.crc32(b"%s%d" % (addresses[side], connection.src_port)) for side in (0, 1)]
    sequence, echoes = first_sequence.copy(), 0
    for number, (time, forward, flags, head, size) in enumerate(connection.packets):
        back = not forward
        if protocol == TCP:
            options = b""
            if flags & SYN:
                options, sequence[forward] = _SYN_OPTIONS, first_sequence[forward]
            numbers = (sequence[forward] % 2**32, sequence[back] % 2**32 if flags & ACK else 0)
            before = struct.pack(
                ">HHIIBBH", ports[forward], ports[back], *numbers, 20 + len(options) << 2, flags, 64240
            )
            after = b"\0\0" + options
            sequence[forward] += size + bool(flags & (SYN | FIN))
        elif protocol == UDP:
            before, after = struct.pack(">HHH", ports[forward], ports[back], 8 + size), b""
        else:
            echoes += forward
            kind = (_ICMPV6_ECHO if flags == ECHO else _ICMPV6_REPLY) if is_v6 else flags
            before, after = bytes([kind, 0]), struct.pack(">HH", connection.src_port, echoes % 2**16)
        length = len(before) + 2 + len(after) + size
        route = addresses[forward] + addresses[back]
        pseudo_header = b"" if protocol == ICMP else route + struct.pack(">HH", protocol, length)
        segment = before + _checksum(pseudo_header + before + after + head, protocol == UDP) + after + head
        if is_v6:
            network = struct.pack(">HIHBB", 0x86DD, 6 << 28, length, protocol, 64) + route
        else:
            fields = struct.pack(">HHHHBB", 0x4500, 20 + length, number % 2**16, 0x4000, 64, protocol)
            network = b"\x08\x00" + fields + _checksum(fields + route) + route
        yield time, macs[back] + macs[forward] + network + segment, 12 + len(network) + length


def _arp_frame(claim: Claim) -> Frame:
    receiver = mac_of(claim.to) if claim.reply else bytes(6)
    header = struct.pack(">HHHBBH", 0x0806, 1, 0x0800, 6, 4, 1 + claim.reply)
    body = claim.mac + packed(claim.address) + receiver + packed(claim.to)
    return claim.time, (receiver if claim.reply else b"\xff" * 6) + claim.mac + header + body, 42


def _next_hop(address: str) -> bytes:
    raw = packed(address)
    if len(raw) == 4 and raw[0] >> 4 == 14:
        return b"\x01\x00\x5e" + bytes([raw[1] & 0x7F]) + raw[2:]
    return mac_of(address) if is_inside(address) else _ROUTER


def _checksum(data: bytes, never_zero: bool = False) -> bytes:
    # The ones' complement sum of 16-bit words is the whole number's remainder by 0xFFFF.
    checksum = -(int.from_bytes(data) << 8 * (len(data) % 2)) % 0xFFFF
    return (checksum or 0xFFFF * never_zero).to_bytes(2)

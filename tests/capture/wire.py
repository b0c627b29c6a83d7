"""Captures made by hand, and the meter's results as whole frames."""

import io
import struct
from ipaddress import ip_address
from types import SimpleNamespace

import polars as pl

from wirelex.capture.stream import meter_captures
from wirelex.schema.batch import Batch
from wirelex.schema.ledger import InputRecord, Ledger
from wirelex.schema.public import with_address_text
from wirelex.schema.source import Source

EPOCH = 1_700_000_000
CLIENT, SERVER = ("10.0.0.1", 40000), ("10.0.0.2", 80)
STREAMS = ("openings", "flows", "names", "claims")
MACS = bytes.fromhex("020000000001 020000000002")


def ipv4(source, target, protocol, body):
    addresses = ip_address(source).packed + ip_address(target).packed
    header = struct.pack(">BxHHHBBxx", 0x45, 20 + len(body), 1, 0, 64, protocol)
    return MACS + b"\x08\x00" + header + addresses + body


def tcp(flags, payload=b"", *, src=CLIENT, dst=SERVER, back=False, seq=0, window=1000):
    src, dst = (dst, src) if back else (src, dst)
    bits = sum(1 << "FSRPAUEC".index(flag) for flag in flags)
    return ipv4(src[0], dst[0], 6, struct.pack(">HHIIBBH4x", src[1], dst[1], seq, 0, 0x50, bits, window) + payload)


def udp(payload=b"", *, src=CLIENT, dst=SERVER, back=False):
    src, dst = (dst, src) if back else (src, dst)
    return ipv4(src[0], dst[0], 17, struct.pack(">HHH2x", src[1], dst[1], 8 + len(payload)) + payload)


def handshake(at=0.0, seq=0):
    return [(at, tcp("S", seq=seq)), (at + 0.01, tcp("SA", back=True)), (at + 0.02, tcp("A", seq=seq + 1))]


def microseconds(seconds):
    return EPOCH * 1_000_000 + round(seconds * 1e6)


def timed(packets):
    """Each packet with its time: its own, or a millisecond after the one before."""
    pairs = (packet if type(packet) is tuple else (at / 1000, packet) for at, packet in enumerate(packets))
    return [(microseconds(seconds), bytes(packet)) for seconds, packet in pairs]


def pcap(packets, *, link=1, order="<", nano=False, snap=262144):
    parts = [struct.pack(order + "IHH8xII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, snap, link)]
    for time, packet in timed(packets):
        fraction = time % 1_000_000 * (1000 if nano else 1)
        parts += [
            struct.pack(order + "4I", time // 1_000_000, fraction, len(packet[:snap]), len(packet)),
            packet[:snap],
        ]
    return b"".join(parts)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    return struct.pack(order + "II", kind, len(body) + 12) + body + struct.pack(order + "I", len(body) + 12)


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link=1, order="<", resolution=6, offset=0):
    return block(1, struct.pack(order + "HxxIHHB3xHHq4x", link, 0, 9, 1, resolution, 14, 8, offset), order)


def packet_block(packet, ticks, number=0, order="<"):
    return block(
        6, struct.pack(order + "5I", number, *divmod(ticks, 1 << 32), len(packet), len(packet)) + packet, order
    )


def pcapng(packets):
    return section() + interface() + b"".join(packet_block(packet, time) for time, packet in timed(packets))


def source(data, name="capture", **options):
    return Source(InputRecord(name), data[:65536], lambda: io.BytesIO(data), None, **options)


def metered(*captures, for_detection=True, **options):
    """Each capture is a source, bytes, or a list of packets."""
    files = (pcap(capture) if isinstance(capture, list) else capture for capture in captures)
    sources = [source(file, f"capture{at}") if isinstance(file, bytes) else file for at, file in enumerate(files)]
    ledger = Ledger(inputs=[each.record for each in sources])
    batches = list(meter_captures(sources, ledger, for_detection=for_detection, **options))
    streams = {name: pl.concat(getattr(batch, name) for batch in batches or [Batch()]) for name in STREAMS}
    return SimpleNamespace(**streams, batches=batches, ledger=ledger, record=sources[0].record)


def rows(frame, columns):
    return with_address_text(frame).select(columns.split()).rows()


def flows(capture, columns):
    return rows(metered(capture).flows, columns)


def packets_in(frame):
    return (frame["fwd_packets"] + frame["bwd_packets"]).sum()

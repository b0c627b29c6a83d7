"""Build the captures that speed.py times: python -m benchmarks.traffic_mix mix|flood PACKETS OUTPUT [DATA]."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wirelex.capture.container import BILLION, read_frames
from wirelex.capture.links import ARP, IPV4, IPV6
from wirelex.capture.records import FRAME, joined
from wirelex.capture.writer import packed, write_capture
from wirelex.files import written_whole

SEED = 1
START = 1_700_000_000 * BILLION
MIX_RATE = 3_000  # packets a second, so that a longer mix is no busier
FLOOD_RATE = 100_000
LONGEST_GAP = 120 * BILLION  # some captures span years
PART = 200_000

ETHERNET_LINK = 1
# Offsets in an untagged Ethernet frame.
IPV4_ADDRESSES = {IPV4: (26, 30), ARP: (28, 38)}
IPV6_ADDRESSES = (22, 38)
ARP_SENDER_MAC = 22
SHORTEST_FRAME = {IPV4: 34, ARP: 42, IPV6: 54}

Part = tuple[np.ndarray, np.ndarray]


def mix(folder: Path, packets: int) -> Iterator[Part]:
    """Copies of the benign Ethernet captures, each with hosts of its own, that start at random times."""
    data, captures = _loaded(folder)
    random = np.random.default_rng(SEED)
    span = packets * BILLION // MIX_RATE
    copies: list[np.ndarray] = []
    missing = packets
    while missing:
        for index in random.permutation(len(captures)):
            copy = captures[index].copy()
            copy["nanoseconds"] += START + random.integers(span // 1000) * 1000
            copies.append(copy[: min(missing, np.searchsorted(copy["nanoseconds"], START + span))])
            missing -= len(copies[-1])
    frames = joined(copies)
    owners = np.repeat(np.arange(1, len(copies) + 1), [len(copy) for copy in copies])
    order = np.argsort(frames["nanoseconds"], kind="stable")
    for first in range(0, packets, PART):
        chosen = order[first : first + PART]
        part = packed(data, frames.take(chosen))
        _rewrite(*part, owners[chosen])
        yield part


def _loaded(folder: Path) -> tuple[np.ndarray, list[np.ndarray]]:
    """All the bytes, and each capture's frames with times from 0."""
    pieces: list[np.ndarray] = []
    captures = []
    for path in sorted(folder.rglob("*.pcap*")):
        parts = []
        with path.open("rb") as stream:
            for data, frames in read_frames(stream):
                frames = frames[
                    (frames["link"] == ETHERNET_LINK) & (frames["captured"] >= min(SHORTEST_FRAME.values()))
                ]
                kinds = _ether_types(data, frames)
                fits = [(kinds == kind) & (frames["captured"] >= size) for kind, size in SHORTEST_FRAME.items()]
                parts.append(frames[np.any(fits, axis=0)])
                parts[-1]["at"] += sum(map(len, pieces))
                pieces.append(data.copy())
        if len(frames := joined(parts)):
            times = frames["nanoseconds"]
            frames["nanoseconds"] = np.diff(times, prepend=times[0]).clip(0, LONGEST_GAP).cumsum()
            captures.append(frames)
    return np.concatenate(pieces), captures


def _ether_types(data: np.ndarray, frames: np.ndarray) -> np.ndarray:
    return data[frames["at"] + 12].astype(int) << 8 | data[frames["at"] + 13]


def _rewrite(data: np.ndarray, frames: np.ndarray, owners: np.ndarray) -> None:
    """Move each copy's private hosts to a /24 of its own in 10/8, and scatter the others. Checksums go stale."""
    kinds = _ether_types(data, frames)

    def mark(chosen: np.ndarray, offset: int) -> None:
        data[frames["at"][chosen] + offset] ^= (owners[chosen] >> 8).astype(np.uint8)
        data[frames["at"][chosen] + offset + 1] ^= owners[chosen].astype(np.uint8)

    def octet(offset: int) -> np.ndarray:
        return data.take(frames["at"] + offset, mode="clip")

    for kind, offsets in IPV4_ADDRESSES.items():
        for offset in offsets:
            first, second = octet(offset), octet(offset + 1)
            is_host = (kinds == kind) & (first > 0) & (first < 224)
            is_private = (first == 10) | ((first == 172) & (second >> 4 == 1)) | ((first == 192) & (second == 168))
            data[frames["at"][is_host & is_private, None] + offset + np.arange(3)] = (10, 0, 0)
            mark(is_host, offset + 1)
    for offset in IPV6_ADDRESSES:
        mark((kinds == IPV6) & (octet(offset) > 0) & (octet(offset) < 0xFF), offset + 11)
    mark(kinds == ARP, ARP_SENDER_MAC + 3)


def flood(packets: int) -> Iterator[Part]:
    """One SYN to 10.0.0.1:80 from each of as many forged public addresses."""
    random = np.random.default_rng(SEED)
    ethernet, ip = "020000000001 020000000002 0800", "45000028 00000000 40060000 00000000 0a000001"
    syn = np.frombuffer(bytes.fromhex(f"{ethernet} {ip} 00000050 00000000 00000000 50020400 00000000"), np.uint8)
    data = np.tile(syn, (packets, 1))
    sources = (11 << 24) + random.choice(89 << 24, packets, replace=False)
    data[:, 26:30] = sources.astype(">u4").view(np.uint8).reshape(-1, 4)
    data[:, 34:36] = random.integers(1024, 65536, packets).astype(">u2").view(np.uint8).reshape(-1, 2)
    data[:, 38:42] = random.integers(256, size=(packets, 4))
    frames = np.zeros(packets, FRAME)
    frames["nanoseconds"] = START + np.arange(packets) * (BILLION // FLOOD_RATE)
    frames["at"] = np.arange(packets) * len(syn)
    frames["captured"] = frames["length"] = len(syn)
    yield data.ravel(), frames


def main(kind: str, packets: str, output: str, data: str = "../shared/data") -> None:
    parts = flood(int(packets)) if kind == "flood" else mix(Path(data) / "captures" / "benign", int(packets))
    with written_whole(Path(output)) as path:
        write_capture(path, parts, [ETHERNET_LINK])


if __name__ == "__main__":
    main(*sys.argv[1:])

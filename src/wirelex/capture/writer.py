"""Write frames as a capture file."""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from wirelex.capture.container import (
    BILLION,
    BYTE_ORDER_MAGIC,
    INTERFACE_BLOCK,
    MICROSECOND_MAGIC,
    NANOSECOND_MAGIC,
    PACKET_BLOCK,
    RESOLUTION_OPTION,
    SECTION_BLOCK,
)
from wirelex.kernels import kernel

_SNAP_LENGTH = 262_144
_ETHERNET = 1


def write_capture(
    path: Path, parts: Iterable[tuple[np.ndarray, np.ndarray]], links: Sequence[int], *, nanoseconds: bool = False
) -> None:
    """Each part is bytes and the frames in them. `links` are their link types, sorted.

    The format is pcap, unless the name ends in .pcapng or the link types differ.
    """
    links = links or [_ETHERNET]
    tick = 1 if nanoseconds else 1000
    with path.open("wb") as stream:
        if len(links) > 1 or path.suffix.lower() == ".pcapng":
            stream.write(struct.pack("<IIIHHqI", SECTION_BLOCK, 28, BYTE_ORDER_MAGIC, 1, 0, -1, 28))
            resolution = (RESOLUTION_OPTION, 1, 9 if nanoseconds else 6)
            stream.writelines(struct.pack("<IIHxxIHHB7xI", INTERFACE_BLOCK, 32, n, 0, *resolution, 32) for n in links)
            stream.writelines(_blocks(data, frames, links, tick).data for data, frames in parts)
        else:
            magic = NANOSECOND_MAGIC if nanoseconds else MICROSECOND_MAGIC
            stream.write(struct.pack("<IHH8xII", magic, 2, 4, _SNAP_LENGTH, links[0]))
            stream.writelines(_records(data, frames, tick).data for data, frames in parts)


def packed(data: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same frames, in bytes that hold nothing else."""
    moved = frames.copy()
    moved["at"] = np.cumsum(frames["captured"]) - frames["captured"]
    return _wrapped([], data, frames, frames["captured"], []), moved


def _records(data: np.ndarray, frames: np.ndarray, tick: int) -> np.ndarray:
    seconds, fraction = np.divmod(frames["nanoseconds"], BILLION)
    header = [seconds, fraction // tick, frames["captured"], frames["length"]]
    return _wrapped(header, data, frames, frames["captured"], [])


def _blocks(data: np.ndarray, frames: np.ndarray, links: Sequence[int], tick: int) -> np.ndarray:
    padded = frames["captured"] + -frames["captured"] % 4
    kind, size, interface = np.full(len(frames), PACKET_BLOCK), padded + 32, np.searchsorted(links, frames["link"])
    time = np.divmod(frames["nanoseconds"] // tick, 1 << 32)
    return _wrapped([kind, size, interface, *time, frames["captured"], frames["length"]], data, frames, padded, [size])


def _wrapped(
    header: list[np.ndarray], data: np.ndarray, frames: np.ndarray, room: np.ndarray, trailer: list[np.ndarray]
) -> np.ndarray:
    """Each frame's bytes, padded to its room, between 32-bit fields."""
    fields = np.array([*header, *trailer]).reshape(-1, len(frames)).T.astype("<u4", order="C").view(np.uint8)
    output = np.zeros(fields.size + room.sum(), np.uint8)
    _lay_out(fields, 4 * len(header), data, frames, room.astype(np.int64), output)
    return output


@kernel
def _lay_out(
    fields: np.ndarray, header: int, data: np.ndarray, frames: np.ndarray, room: np.ndarray, output: np.ndarray
) -> None:
    at = 0
    for index in range(len(frames)):
        for byte in range(fields.shape[1]):
            output[at + byte + (0 if byte < header else room[index])] = fields[index, byte]
        source, target = np.uint64(frames[index].at), np.uint64(at + header)
        for offset in range(np.uint64(frames[index].captured)):
            output[target + offset] = data[source + offset]
        at += fields.shape[1] + room[index]

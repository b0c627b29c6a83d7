"""pcap and pcapng: find the frames in a stream of bytes, a buffer at a time."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from wirelex.capture.octets import ordered16, ordered32
from wirelex.capture.records import FRAME, Record, layout
from wirelex.errors import InputError
from wirelex.kernels import inline, kernel

BUFFER_BYTES = 2 << 20
MAX_PACKET_BYTES = 1 << 20
MAX_BLOCK_BYTES = 64 << 20
MAX_INTERFACES = 1 << 16

BILLION = 1_000_000_000
_LAST_SECOND = 9_000_000_000  # in 2255: nanoseconds still fit 63 bits
_SMALLEST_RECORD = 16

MICROSECOND_MAGIC, NANOSECOND_MAGIC = 0xA1B2C3D4, 0xA1B23C4D
# By magic number: nanoseconds in a tick, and bytes in a record's header.
_PCAP_VARIANTS = {MICROSECOND_MAGIC: (1000, 16), NANOSECOND_MAGIC: (1, 16), 0xA1B2CD34: (1000, 24)}
_PCAP_MAGICS = {
    struct.pack(order + "I", magic): (order, *variant) for magic, variant in _PCAP_VARIANTS.items() for order in "<>"
}
_PCAP_HEADER_BYTES = 24

SECTION_BLOCK, INTERFACE_BLOCK, _OLD_PACKET_BLOCK, _SIMPLE_PACKET_BLOCK, PACKET_BLOCK = 0x0A0D0D0A, 1, 2, 3, 6
BYTE_ORDER_MAGIC = 0x1A2B3C4D
RESOLUTION_OPTION, _OFFSET_OPTION = 9, 14
_SECTION_MAGIC = struct.pack("I", SECTION_BLOCK)
_BYTE_ORDERS = {struct.pack(order + "I", BYTE_ORDER_MAGIC): order for order in "<>"}
_INTERFACE = layout(ticks_per_second="u8", offset="i8", link="i4", snap_length="i8")

# Why a kernel stopped.
_NEEDS_BYTES, _DAMAGED, _DESCRIPTION = range(3)


class CutShortError(InputError):
    def __init__(self) -> None:
        super().__init__("is cut off in the middle of a packet; the whole packets before the cut were read")


def format_of(head: bytes) -> str | None:
    if head[:4] in _PCAP_MAGICS:
        return "pcap"
    return "pcapng" if head[:4] == _SECTION_MAGIC and head[8:12] in _BYTE_ORDERS else None


def read_frames(stream: BinaryIO) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield bytes and the frames in them. Both arrays are overwritten by the next step."""
    data = np.empty(BUFFER_BYTES, np.uint8)
    frames = np.empty(len(data) // _SMALLEST_RECORD, FRAME)
    container: _Pcap | _Pcapng | None = None
    held = passed = 0
    while True:
        held, failure = _fill(stream, data, held)
        if container is None:
            if failure and not held:
                raise failure
            container = _container(data[: min(held, _PCAP_HEADER_BYTES)].tobytes())
        used, count, damaged = container.find(data[:held], frames)
        if count:
            yield data[:held], frames[:count]
        if damaged:
            raise InputError(f"is damaged at byte {passed + used:,}; only the packets before that were read")
        if failure:
            raise failure
        if held < len(data):
            if used < held:
                raise CutShortError
            return
        if used:
            data[: held - used] = data[used:held]
            held, passed = held - used, passed + used
        else:
            data = np.concatenate([data, np.empty_like(data)])
            frames = np.empty(len(data) // _SMALLEST_RECORD, FRAME)


def _fill(stream: BinaryIO, data: np.ndarray, held: int) -> tuple[int, InputError | None]:
    """Fill the buffer, so that its edges do not depend on how a pipe delivers. A failure keeps what came before it."""
    try:
        while held < len(data) and (count := stream.readinto(data.data[held:])):  # type: ignore[attr-defined]
            held += count
    except InputError as error:
        return held, CutShortError() if isinstance(error.__cause__, EOFError) else error
    return held, None


def _container(head: bytes) -> "_Pcap | _Pcapng":
    if format_of(head) is None:
        raise InputError("is not a pcap or pcapng capture")
    if len(head) < _PCAP_HEADER_BYTES:
        raise InputError("ends inside the capture's own header, before any packet")
    return _Pcap(head) if format_of(head) == "pcap" else _Pcapng()


class _Pcap:
    def __init__(self, head: bytes) -> None:
        order, self._tick, self._header = _PCAP_MAGICS[head[:4]]
        self._big_endian = order == ">"
        # The field's upper half describes frame checksums.
        self._link = struct.unpack_from(order + "I", head, 20)[0] & 0xFFFF
        self._first = _PCAP_HEADER_BYTES

    def find(self, data: np.ndarray, frames: np.ndarray) -> tuple[int, int, bool]:
        """Return the bytes used, the frames found, and whether damage stopped the search."""
        at, self._first = self._first, 0
        at, count, stop = _find_records(data, at, frames, self._big_endian, self._tick, self._header, self._link)
        return at, count, stop == _DAMAGED


@kernel
def _find_records(
    data: np.ndarray, at: int, frames: np.ndarray, big_endian: bool, tick: int, header: int, link: int
) -> tuple[int, int, int]:
    count = 0
    while at + header <= len(data):
        captured = ordered32(data, at + 8, big_endian)
        if captured > MAX_PACKET_BYTES:
            return at, count, _DAMAGED
        if at + header + captured > len(data):
            break
        frame = frames[count]
        frame.nanoseconds = ordered32(data, at, big_endian) * BILLION + ordered32(data, at + 4, big_endian) * tick
        frame.at, frame.captured, frame.link = at + header, captured, link
        frame.length = ordered32(data, at + 12, big_endian)
        count += 1
        at += header + captured
    return at, count, _NEEDS_BYTES


class _Pcapng:
    """A kernel reads the packets, and stops for the few blocks that describe a section or an interface."""

    def __init__(self) -> None:
        self._order = "<"
        self._interfaces = np.empty(MAX_INTERFACES, _INTERFACE)
        self._known = 0
        self._latest = 0

    def find(self, data: np.ndarray, frames: np.ndarray) -> tuple[int, int, bool]:
        """Return the bytes used, the frames found, and whether damage stopped the search."""
        at = count = 0
        while True:
            at, count, self._latest, stop = _find_blocks(
                data, at, frames, count, self._order == ">", self._interfaces[: self._known], self._latest
            )
            if stop != _DESCRIPTION:
                return at, count, stop == _DAMAGED
            try:
                at += self._describe(data.data[at:])
            except (struct.error, KeyError, IndexError, OverflowError):
                return at, count, True

    def _describe(self, block: memoryview) -> int:
        if block[:4] == _SECTION_MAGIC:
            self._order, self._known = _BYTE_ORDERS[bytes(block[8:12])], 0
        kind, size = struct.unpack_from(self._order + "II", block)
        if kind == INTERFACE_BLOCK:
            self._add_interface(block[8 : size - 4])
        return size

    def _add_interface(self, body: memoryview) -> None:
        link, _, snap_length = struct.unpack_from(self._order + "HHI", body)
        ticks_per_second, offset, at = 1_000_000, 0, 8
        while at + 4 <= len(body):
            code, size = struct.unpack_from(self._order + "HH", body, at)
            if code == RESOLUTION_OPTION:
                ticks_per_second = (2 if body[at + 4] & 0x80 else 10) ** (body[at + 4] & 0x7F)
            elif code == _OFFSET_OPTION:
                (offset,) = struct.unpack_from(self._order + "q", body, at + 4)
            at += 4 + size + -size % 4
        self._interfaces[self._known] = (ticks_per_second, offset, link, snap_length)
        self._known += 1


@kernel
def _find_blocks(
    data: np.ndarray, at: int, frames: np.ndarray, count: int, big_endian: bool, interfaces: np.ndarray, latest: int
) -> tuple[int, int, int, int]:
    while at + 12 <= len(data):
        kind = ordered32(data, at, big_endian)
        if kind == SECTION_BLOCK:
            big_endian = ordered32(data, at + 8, True) == BYTE_ORDER_MAGIC
        size = ordered32(data, at + 4, big_endian)
        if size < 12 or size % 4 or size > MAX_BLOCK_BYTES:
            return at, count, latest, _DAMAGED
        if at + size > len(data):
            break
        if ordered32(data, at + size - 4, big_endian) != size:
            return at, count, latest, _DAMAGED
        if kind in (SECTION_BLOCK, INTERFACE_BLOCK):
            return at, count, latest, _DESCRIPTION
        if kind in (PACKET_BLOCK, _OLD_PACKET_BLOCK, _SIMPLE_PACKET_BLOCK):
            frame = frames[count]
            frame.nanoseconds = latest  # stays where the block has no time, or an impossible one
            if kind == _SIMPLE_PACKET_BLOCK:
                sound = _simple_packet(data, at, size, big_endian, interfaces, frame)
            else:
                sound = _timed_packet(data, at, size, big_endian, interfaces, frame, kind == _OLD_PACKET_BLOCK)
            if not sound:
                return at, count, latest, _DAMAGED
            latest = frame.nanoseconds
            count += 1
        at += size
    return at, count, latest, _NEEDS_BYTES


@inline
def _simple_packet(
    data: np.ndarray, at: int, size: int, big_endian: bool, interfaces: np.ndarray, frame: Record
) -> bool:
    if size < 16 or len(interfaces) == 0:
        return False
    length, snap_length = ordered32(data, at + 8, big_endian), interfaces[0].snap_length
    frame.at, frame.length, frame.link = at + 12, length, interfaces[0].link
    frame.captured = min(length, size - 16, snap_length if snap_length else length)
    return True


@inline
def _timed_packet(
    data: np.ndarray, at: int, size: int, big_endian: bool, interfaces: np.ndarray, frame: Record, old: bool
) -> bool:
    if size < 32:
        return False
    number = ordered16(data, at + 8, big_endian) if old else ordered32(data, at + 8, big_endian)
    captured = ordered32(data, at + 20, big_endian)
    if number >= len(interfaces) or captured > size - 32:
        return False
    interface = interfaces[number]
    frame.at, frame.captured, frame.link = at + 28, captured, interface.link
    frame.length = ordered32(data, at + 24, big_endian)
    ticks = np.uint64(ordered32(data, at + 12, big_endian) << 32 | ordered32(data, at + 16, big_endian))
    whole, part = ticks // interface.ticks_per_second, ticks % interface.ticks_per_second
    if 0 <= float(whole) + float(interface.offset) < _LAST_SECOND:
        fraction = int(float(part) * (BILLION / interface.ticks_per_second))
        frame.nanoseconds = (np.int64(whole) + interface.offset) * BILLION + fraction
    return True

"""Templates of NetFlow and IPFIX, and the kernel that reads data records by them.

Every template is reduced to the *slots* that we use, so records of all templates come out as one table.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wirelex.kernels import inline, kernel

_REVERSE = 29305 << 16  # the enterprise number of a biflow's other direction (RFC 5103)

# Each slot's information elements, by IANA's numbers; of those in a template, the first listed here is read.
_ELEMENTS = {
    **{"src_v4": (8,), "dst_v4": (12,), "src_hi": (27,), "src_lo": (), "dst_hi": (28,), "dst_lo": ()},
    **{"protocol": (4,), "src_port": (7, 182, 180), "dst_port": (11, 183, 181)},
    **{"icmp": (32,), "icmp_v6": (139,), "icmp_type": (176, 178), "icmp_code": (177, 179)},
    **{"fwd_packets": (2, 86, 298, 24), "fwd_ip_bytes": (1, 85, 23), "fwd_bytes": (231,), "fwd_flags": (6,)},
    **{"bwd_packets": (_REVERSE + 2, _REVERSE + 86, 299), "bwd_ip_bytes": (_REVERSE + 1, _REVERSE + 85)},
    **{"bwd_bytes": (232,), "bwd_flags": (_REVERSE + 6,), "end_reason": (136,), "direction": (61,)},
    **{"start_uptime": (22,), "start_s": (150,), "start_ms": (152,), "start_ntp": (154, 156), "start_ago": (158,)},
    **{"end_uptime": (21,), "end_s": (151,), "end_ms": (153,), "end_ntp": (155, 157), "end_ago": (159,)},
    **{"booted_ms": (160,), "duration_ms": (161,), "duration_us": (162,), "observed_ms": (323,)},
    **{"sampler": (302, 48), "interval": (34, 50), "taken": (305, 309), "passed": (306,), "population": (310,)},
}
SLOTS = tuple(_ELEMENTS)
_SLOT_OF = {element: (SLOTS.index(slot), rank) for slot, each in _ELEMENTS.items() for rank, element in enumerate(each)}
_WIDE_SLOTS = (SLOTS.index("src_hi"), SLOTS.index("dst_hi"))
_VARIABLE, _UNUSED = 0xFFFF, -1
_LONG_FORM = 255
MAX_VARIABLE_FIELDS = 100
_ENTERPRISE_BIT = 0x8000

Field = tuple[int, int]  # its element, with the enterprise's number above the lowest 16 bits, and its length


@dataclass(frozen=True, eq=False)
class Template:
    steps: np.ndarray  # rows of slot and length, in the record's order
    least: int  # bytes of the shortest record
    slots: int  # a bit for each that it fills
    is_options: bool

    def has(self, *slots: str) -> bool:
        """Whether it fills any of them."""
        return any(self.slots >> SLOTS.index(slot) & 1 for slot in slots)


@lru_cache(maxsize=256)
def template_of(fields: tuple[Field, ...], *, is_options: bool = False) -> Template | None:
    """None where no record could follow it."""
    chosen: dict[int, tuple[int, int]] = {}
    for at, (element, length) in enumerate(fields):
        slot, rank = _SLOT_OF.get(element, (_UNUSED, 0))
        if slot != _UNUSED and (length == 16 if slot in _WIDE_SLOTS else 1 <= length <= 8):
            chosen[slot] = min(chosen.get(slot, (rank, at)), (rank, at))
    slot_at = {at: slot for slot, (_, at) in chosen.items()}
    steps: list[list[int]] = []
    for at, (_, length) in enumerate(fields):
        if at in slot_at:
            steps += [[slot_at[at], 8], [slot_at[at] + 1, 8]] if length == 16 else [[slot_at[at], length]]
        elif length == _VARIABLE:
            steps.append([_UNUSED, -1])
        elif steps and steps[-1][0] == _UNUSED and steps[-1][1] >= 0:
            steps[-1][1] += length
        else:
            steps.append([_UNUSED, length])
    least = sum(abs(length) for _, length in steps)
    if not least or sum(length < 0 for _, length in steps) > MAX_VARIABLE_FIELDS:
        return None
    return Template(np.array(steps), least, sum(1 << slot for slot, _ in steps if slot != _UNUSED), is_options)


def templates_in(body: bytes, *, is_ipfix: bool, is_options: bool) -> Iterator[tuple[int, Template | None]]:
    """The templates of one set, by number. None withdraws one. Raises struct.error where the set is cut short."""
    at = 0
    while at + 4 <= len(body):
        number, count = struct.unpack_from("!HH", body, at)
        at, scopes = at + 4, 0
        if number < 256:
            return  # padding; or a withdrawal of all, after which each is defined anew before it is used
        if is_options and (count or not is_ipfix):
            (second,), at = struct.unpack_from("!H", body, at), at + 2
            # Version 9 gives the lengths in bytes of its two lists, and numbers its scopes apart from the elements.
            scopes, count = (0, count) if is_ipfix else (count // 4, (count + second) // 4)
        fields = []
        for place in range(count):
            (element, length), at = struct.unpack_from("!HH", body, at), at + 4
            if is_ipfix and element & _ENTERPRISE_BIT:
                (enterprise,), at = struct.unpack_from("!I", body, at), at + 4
                element = enterprise << 16 | element ^ _ENTERPRISE_BIT
            fields.append((0 if place < scopes else element, length))
        yield number, template_of(tuple(fields), is_options=is_options)


def decode(sets: Sequence[tuple[Template, bytes]]) -> tuple[np.ndarray, np.ndarray, int]:
    """The values of all records, a row for each slot; the number of records in each set; and the sets cut short."""
    templates = list({id(template): template for template, _ in sets}.values())
    ends = np.cumsum([len(template.steps) for template in templates]).tolist()
    places = {id(each): (end - len(each.steps), end, each.least) for each, end in zip(templates, ends, strict=True)}
    table = np.array([(*places[id(template)], len(body)) for template, body in sets])
    values = np.zeros((len(SLOTS), (table[:, 3] // table[:, 2]).sum()), np.uint64)
    counts = np.zeros(len(sets), np.int64)
    data = np.frombuffer(b"".join(body for _, body in sets), np.uint8)
    cut = _decode(data, table, np.concatenate([template.steps for template in templates]), values, counts)
    return values[:, : counts.sum()], counts, cut


@kernel
def _decode(data: np.ndarray, sets: np.ndarray, steps: np.ndarray, values: np.ndarray, counts: np.ndarray) -> int:
    record = end = cut = 0
    for index in range(len(sets)):
        first_step, last_step, least, size = sets[index]
        at, end = end, end + size
        while at + least <= end:
            at = _read_record(data, at, end, steps[first_step:last_step], values, record)
            if at > end:
                values[:, record] = 0
                cut += 1
            else:
                record += 1
                counts[index] += 1
    return cut


@inline
def _read_record(data: np.ndarray, at: int, end: int, steps: np.ndarray, values: np.ndarray, record: int) -> int:
    """Returns the place after the record, which is past `end` if it does not fit."""
    for step in range(len(steps)):
        slot, length = steps[step, 0], steps[step, 1]
        if length < 0:
            if at >= end:
                return end + 1
            length, at = np.int64(data[at]), at + 1
            if length == _LONG_FORM:
                if at + 2 > end:
                    return end + 1
                length, at = np.int64(data[at]) << 8 | np.int64(data[at + 1]), at + 2
        if at + length > end:
            return end + 1
        if slot != _UNUSED:
            value = np.uint64(0)
            for place in range(at, at + length):
                value = value << np.uint64(8) | np.uint64(data[place])
            values[slot, record] = value
        at += length
    return at

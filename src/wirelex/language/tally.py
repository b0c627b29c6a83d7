"""A bounded table of fading sums by key: the one piece of state behind every context and behaviour.

A sum fades by a factor of e in each `memory`, so a burst of n rows reads n, and a steady rate r reads r * memory.
A key that has been silent for longer than `horizon` starts anew.
"""

import math
import secrets
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wirelex.kernels import inline, kernel
from wirelex.schema.flows import SECOND

CAPACITY = 1 << 17  # keys
_FIRST_SLOTS = 1 << 10
_RHYTHM_GAPS = 12  # how many of the latest gaps the period and the jitter reflect

_SLOT = np.dtype(
    [
        ("key", np.uint64),  # 0: free
        ("last", np.int64),
        ("since", np.int64),
        ("count", np.float64),
        ("rows", np.int32),
        ("gap", np.float32),
        ("period", np.float32),
        ("jitter", np.float32),
    ]
)


@dataclass(frozen=True)
class Readings:
    """A key's state just after each row. What needs earlier rows is NaN until there are some."""

    count: NDArray[np.float32]  # fading count of rows
    rows: NDArray[np.int32]  # rows since the key started anew
    since: NDArray[np.int64]  # when that was
    gap: NDArray[np.float32]  # seconds since the key's previous row
    period: NDArray[np.float32]  # mean of the latest gaps
    jitter: NDArray[np.float32]  # mean relative change from one gap to the next: 0 for a clock, 1 for random times
    sums: NDArray[np.float32]  # (width, rows)


class Tally:
    def __init__(
        self,
        name: str,
        evicted: Counter[str],
        *,
        memory: float,
        horizon: float,
        width: int = 0,
        capacity: int = CAPACITY,
    ) -> None:
        self._name, self._evicted = name, evicted
        self._memory, self._horizon = float(memory), float(horizon)
        self._most_slots = 2 * capacity
        # Traffic cannot be chosen to collide under a multiplier that its sender does not know.
        self._multiplier = np.uint64(secrets.randbits(64) | 1)
        self._slots = np.zeros(min(_FIRST_SLOTS, self._most_slots), _SLOT)
        self._sums = np.zeros((len(self._slots), width), np.float64)
        self._used = 0

    def add(
        self,
        keys: NDArray[np.uint64],
        times: NDArray[np.int64],
        values: NDArray[np.float32] | None = None,
        passing: NDArray[np.bool_] | None = None,
    ) -> Readings:
        """Count the rows in order. `values` is (width, rows). A `passing` row takes no room for a new key."""
        size = len(keys)
        passing = np.zeros(size, np.bool_) if passing is None else np.array(passing)
        values = np.empty((0, size), np.float32) if values is None else np.array(values, np.float32, order="C")
        keys, times = np.maximum(keys, np.uint64(1)), np.array(times, np.int64)
        count, gap, period, jitter = np.empty((4, size), np.float32)
        readings = Readings(count, np.empty(size, np.int32), np.empty(size, np.int64), gap, period, jitter, values)
        done = 0
        while True:
            done, self._used = _add(
                self._slots, self._sums, self._used, self._multiplier, self._memory, self._horizon,
                keys, times, passing, done, count, readings.rows, readings.since, gap, period, jitter, values,
            )  # fmt: skip
            if done == size:
                return readings
            self._make_room(int(times[done]))

    def keys_above(self, count: float) -> NDArray[np.uint64]:
        return self._slots["key"][self._slots["count"] > count]

    def _make_room(self, now: int) -> None:
        age = np.abs(now - self._slots["last"])
        kept = np.flatnonzero((self._slots["key"] != 0) & (age <= self._horizon))
        size = len(self._slots)
        if len(kept) > size // 4 and size < self._most_slots:
            size = min(size * 4, self._most_slots)
        elif len(kept) > size // 4:
            # The weakest go, so a spray of one-time keys cannot push out a key that is building up.
            strength = np.log(self._slots["count"][kept]) - age[kept] / self._memory
            weakest_kept = np.partition(strength, -(size // 8))[-(size // 8)]
            strong, tied = kept[strength > weakest_kept], kept[strength == weakest_kept]
            tied = tied[np.argsort(self._slots["key"][tied])[: size // 8 - len(strong)]]
            self._evicted[self._name] += len(kept) - size // 8
            kept = np.concatenate([strong, tied])
        slots, sums = np.zeros(size, _SLOT), np.zeros((size, self._sums.shape[1]), np.float64)
        _move(self._slots, self._sums, kept, slots, sums, self._multiplier)
        self._slots, self._sums, self._used = slots, sums, len(kept)


@inline
def _place(slots: np.ndarray, key: np.uint64, multiplier: np.uint64) -> int:
    """The slot that holds the key, or the free one where it belongs."""
    mask = len(slots) - 1
    at = int((key * multiplier) >> np.uint64(40)) & mask
    while slots[at].key != key and slots[at].key != 0:
        at = (at + 1) & mask
    return at


@inline
def _keep_rhythm(slot: np.record, gap: float) -> None:
    if slot.rows == 1:
        slot.period = gap
    else:
        change = 2 * abs(gap - slot.gap) / max(gap + slot.gap, 1e-6)
        earlier = change if slot.rows == 2 else slot.jitter
        slot.jitter = earlier + (change - earlier) / min(slot.rows - 1, _RHYTHM_GAPS)
        slot.period += (gap - slot.period) / min(slot.rows, _RHYTHM_GAPS)
    slot.gap = gap


@kernel
def _add(
    slots: np.ndarray, sums: np.ndarray, used: int, multiplier: np.uint64, memory: float, horizon: float,
    keys: np.ndarray, times: np.ndarray, passing: np.ndarray, first: int, count: np.ndarray, rows: np.ndarray,
    since: np.ndarray, gap: np.ndarray, period: np.ndarray, jitter: np.ndarray, values: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Stops early where the table is half full. Each value is replaced by its key's sum."""
    for row in range(first, len(keys)):
        at = _place(slots, keys[row], multiplier)
        slot = slots[at]
        is_new = slot.key == 0
        elapsed = times[row] - slot.last
        starts_anew = is_new or abs(elapsed) > horizon
        if starts_anew and passing[row]:
            count[row], rows[row], since[row] = 1, 1, times[row]
            gap[row] = period[row] = jitter[row] = np.nan
            continue
        if is_new and 2 * used >= len(slots):
            return row, used
        used += is_new
        if starts_anew:
            slot.key, slot.since, slot.rows = keys[row], times[row], 0
            slot.gap = slot.period = slot.jitter = np.nan
            fade = 0.0
        else:
            elapsed = max(elapsed, 0)
            _keep_rhythm(slot, elapsed / SECOND)
            fade = math.exp(-elapsed / memory)
        slot.last = times[row]
        slot.count = slot.count * fade + 1
        slot.rows = min(slot.rows + 1, 1 << 30)
        for column in range(sums.shape[1]):
            sums[at, column] = sums[at, column] * fade + values[column, row]
            values[column, row] = sums[at, column]
        count[row], rows[row], since[row] = slot.count, slot.rows, slot.since
        gap[row], period[row], jitter[row] = slot.gap, slot.period, slot.jitter
    return len(keys), used


@kernel
def _move(
    slots: np.ndarray,
    sums: np.ndarray,
    kept: np.ndarray,
    to_slots: np.ndarray,
    to_sums: np.ndarray,
    multiplier: np.uint64,
) -> None:
    for old in kept:
        new = _place(to_slots, slots[old].key, multiplier)
        to_slots[new] = slots[old]
        for column in range(sums.shape[1]):
            to_sums[new, column] = sums[old, column]

"""Traffic repeats itself, so the network reads each distinct sentence once."""

from collections.abc import Callable

import numpy as np

from wirelex.kernels import kernel

_REMEMBERED = 1 << 15


class Memory:
    """A function of sentences that is asked only about those it has not met lately."""

    def __init__(self, function: Callable[[np.ndarray], np.ndarray]) -> None:
        self._function = function
        self._met: tuple[np.ndarray, np.ndarray] | None = None  # distinct sentences, and their results

    def __call__(self, sentences: np.ndarray) -> np.ndarray:
        known, results = self._met or (sentences[:1], self._function(sentences[:1]))
        both = np.concatenate([known, sentences])
        first, which = distinct(both)
        if len(first) > len(known):
            results = np.concatenate([results, self._function(both[first[len(known) :]])])
        self._met = both[first[-_REMEMBERED:]], results[-_REMEMBERED:].copy()
        return results[which[len(known) :]]


def distinct(sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct sentence, in order, and for every row which of those it is."""
    rows, fields = sentences.shape
    padded = np.zeros((rows, -(-fields // 8) * 8), np.uint8)
    padded[:, :fields] = sentences
    return _distinct(padded.view(np.uint64), np.full(1 << (2 * rows).bit_length(), -1, np.int32))


@kernel
def _distinct(sentences: np.ndarray, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, parts = sentences.shape
    first, which, count = np.empty(rows, np.int32), np.empty(rows, np.int32), 0
    for row in range(rows):
        digest = np.uint64(0)
        for part in range(parts):
            digest = (digest ^ sentences[row, part]) * np.uint64(0x9E3779B97F4A7C15)
            digest ^= digest >> np.uint64(29)
        slot = np.int64(digest >> np.uint64(16)) & (len(slots) - 1)
        while slots[slot] >= 0:
            differs = np.uint64(0)
            for part in range(parts):
                differs |= sentences[row, part] ^ sentences[first[slots[slot]], part]
            if not differs:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], first[count] = count, row
            count += 1
        which[row] = slots[slot]
    return first[:count], which

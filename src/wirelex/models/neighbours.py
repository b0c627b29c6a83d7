"""Distances to the nearest training sentences. They catch a flow that is rare, yet consistent in itself."""

from dataclasses import dataclass

import numpy as np

from wirelex.kernels import kernel

UNIT = 64  # places are whole numbers, in this many parts of a deviation


@dataclass(frozen=True)
class Neighbours:
    places: np.ndarray  # (fields, bins): where each bin lies along its field
    caps: np.ndarray  # (fields,): the most that a field adds to a distance
    normal: np.ndarray  # (fields, sentences): the places of normal sentences
    attacks: np.ndarray  # the same, of attacks

    def check(self, fields: int, bins: int) -> None:
        """The kernel trusts these shapes."""
        shapes = [(array.shape, array.dtype) for array in (self.places, self.caps, self.normal, self.attacks)]
        wanted = [(fields, bins), (fields,), *((fields, kept.shape[-1] or 1) for kept in (self.normal, self.attacks))]
        if shapes != [(shape, np.int16) for shape in wanted]:
            raise ValueError("its kept sentences do not fit its words")

    def measures(self, sentences: np.ndarray) -> np.ndarray:
        """(rows, 2): the distance to the nearest normal sentence, and how much nearer an attack is, as a log ratio."""
        normal, attack = (
            _nearest(sentences, self.places, self.caps, kept) / UNIT for kept in (self.normal, self.attacks)
        )
        return np.column_stack([normal, np.log1p(normal.clip(0)) - np.log1p(attack.clip(0))])


@kernel
def _nearest(sentences: np.ndarray, places: np.ndarray, caps: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The least sum of differences, over the fields that a sentence has."""
    nearest, sums = np.empty(len(sentences), np.float32), np.empty(kept.shape[1], np.int32)
    for row in range(len(sentences)):
        sums[:] = 0
        for field in range(sentences.shape[1]):
            chosen = sentences[row, field]
            if chosen:
                place, cap, others = places[field, chosen], caps[field], kept[field]
                for other in range(len(sums)):
                    apart = np.int16(others[other] - place)
                    sums[other] += min(max(apart, np.int16(-apart)), cap)
        nearest[row] = sums.min()
    return nearest

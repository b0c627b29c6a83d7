"""The distance from a sentence to the nearest normal one. It catches what is rare, yet consistent in itself."""

from dataclasses import dataclass

import numpy as np

from wirelex.kernels import kernel


@dataclass(frozen=True)
class Neighbours:
    places: np.ndarray  # (fields, bins): where each bin lies along its field
    caps: np.ndarray  # (fields,): the most that a field adds to a distance
    normal: np.ndarray  # (fields, prototypes): the places of normal sentences

    def check(self, fields: int, bins: int) -> None:
        """The kernel trusts these shapes."""
        shapes = [(array.shape, array.dtype) for array in (self.places, self.caps, self.normal)]
        if shapes != [(shape, np.int16) for shape in ((fields, bins), (fields,), (fields, self.normal.shape[-1] or 1))]:
            raise ValueError("its normal sentences do not fit its words")

    def distances(self, sentences: np.ndarray) -> np.ndarray:
        """Summed over the fields that a sentence has."""
        return _distances(sentences, self.places, self.caps, self.normal)


@kernel
def _distances(sentences: np.ndarray, places: np.ndarray, caps: np.ndarray, normal: np.ndarray) -> np.ndarray:
    nearest, sums = np.empty(len(sentences), np.float32), np.empty(normal.shape[1], np.int32)
    for row in range(len(sentences)):
        sums[:] = 0
        for field in range(sentences.shape[1]):
            chosen = sentences[row, field]
            if chosen:
                place, cap, others = places[field, chosen], caps[field], normal[field]
                for other in range(len(sums)):
                    apart = np.int16(others[other] - place)
                    sums[other] += min(max(apart, np.int16(-apart)), cap)
        nearest[row] = sums.min()
    return nearest

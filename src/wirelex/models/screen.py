"""The cascade's first stage: a one-layer score, distilled from the network, that is cheap enough for every flow."""

from dataclasses import dataclass

import numpy as np

from wirelex.kernels import kernel

WIDTH = 32


@dataclass(frozen=True)
class Screen:
    table: np.ndarray  # (fields, bins, WIDTH); an absent field adds nothing
    bias: np.ndarray  # (WIDTH,)
    weights: np.ndarray  # (WIDTH,)
    threshold: np.ndarray  # (1,)

    def check(self, fields: int, bins: int) -> None:
        """The kernel trusts these shapes."""
        shapes = [(array.shape, array.dtype) for array in (self.table, self.bias, self.weights, self.threshold)]
        if shapes != [(shape, np.float32) for shape in ((fields, bins, WIDTH), (WIDTH,), (WIDTH,), (1,))]:
            raise ValueError("its screen does not fit its words")

    def scores(self, sentences: np.ndarray) -> np.ndarray:
        return _scores(sentences, self.table, self.bias, self.weights)

    def passes(self, sentences: np.ndarray) -> np.ndarray:
        return self.scores(sentences) > self.threshold


@kernel
def _scores(sentences: np.ndarray, table: np.ndarray, bias: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scores, hidden = np.empty(len(sentences), np.float32), np.empty(WIDTH, np.float32)
    for row in range(len(sentences)):
        for unit in range(WIDTH):
            hidden[unit] = bias[unit]
        for field in range(sentences.shape[1]):
            chosen = sentences[row, field]
            if chosen:
                adds = table[field, chosen]
                for unit in range(len(adds)):  # a loop of a known length would be unrolled, and not vectorised
                    hidden[unit] += adds[unit]
        total = np.float32(0)
        for unit in range(WIDTH):
            total += max(hidden[unit], np.float32(0)) * weights[unit]
        scores[row] = total
    return scores

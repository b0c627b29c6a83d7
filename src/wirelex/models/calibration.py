"""Puts unlike measures on one scale: how rare a value is among held-out benign rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

POOLED = "pooled"
FALSE_VERDICTS = 0.001  # the share of held-out benign rows that may pass the threshold
_KNOTS = 48


@dataclass(frozen=True)
class Tail:
    """A rising curve from a measure to its rarity: minus the log of the share of benign rows that reach it."""

    values: tuple[float, ...]
    rarities: tuple[float, ...]

    def __post_init__(self) -> None:
        curve = np.array([self.values, self.rarities], dtype=np.float64)
        if curve.ndim != 2 or not curve.size or not np.isfinite(curve).all() or (np.diff(curve) < 0).any():
            raise ValueError("a calibration curve does not rise")

    @classmethod
    def fit(cls, benign: np.ndarray) -> Self:
        ordered = np.sort(benign.astype(np.float64)) if len(benign) else np.zeros(1)
        count = len(ordered)
        values = np.unique(ordered[count - np.geomspace(1, count, _KNOTS).round().astype(int)])
        reaching = count - np.searchsorted(ordered, values)
        return cls(tuple(values.tolist()), tuple(np.log(count / reaching).tolist()))

    def rarity(self, measure: np.ndarray) -> np.ndarray:
        # The curve goes on slowly past both ends, so that rows outside the benign range keep their order.
        low, high = self.values[0], self.values[-1]
        slope = max(self.rarities[-1], 1.0) / ((high - low) or 1.0)
        above, below = np.maximum(measure - high, 0), np.maximum(low - measure, 0)
        return np.interp(measure, self.values, self.rarities) + np.log1p(slope * above) - 1e-3 * np.log1p(below)


@dataclass(frozen=True)
class Calibration:
    rows: int  # how many benign rows it rests on
    threshold: float  # the log odds of an attack from which a row gets a verdict
    tails: tuple[Tail, ...]  # of the log odds, then of each measure of novelty

    @classmethod
    def fit(cls, measures: np.ndarray) -> Self:
        """From benign rows' measures: a column of log odds, then one for each novelty."""
        highest = float(np.quantile(measures[:, 0], 1 - FALSE_VERDICTS)) if len(measures) else 0.0
        return cls(len(measures), max(highest, 0.0), tuple(Tail.fit(measure) for measure in measures.T))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        tails = tuple(Tail(tuple(tail["values"]), tuple(tail["rarities"])) for tail in fields["tails"])
        return cls(int(fields["rows"]), float(fields["threshold"]), tails)

    def rarities(self, measures: np.ndarray) -> np.ndarray:
        return np.column_stack([tail.rarity(measure) for tail, measure in zip(self.tails, measures.T, strict=True)])

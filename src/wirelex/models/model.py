"""What all models share: calibration, scores and verdicts. A runtime adds `probabilities`, and what else it has."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from wirelex.errors import WirelexError
from wirelex.models import wlx
from wirelex.models.calibration import POOLED, Calibration
from wirelex.models.manifest import BENIGN, Manifest
from wirelex.schema.incidents import Word

SCORE = pl.Schema(
    {"predicted": pl.String, "attack_probability": pl.Float64, "surprise": pl.Float64, "score": pl.Float64}
)
VERDICT = pl.Schema(
    {
        "index": pl.UInt32,
        "predicted": pl.String,
        "kind": pl.String,
        "attack_probability": pl.Float64,
        "calibrated": pl.Boolean,
    }
)

_MIN_DIALECT_ROWS = 100
_MAX_CALIBRATION_ROWS = 20_000
_TINY = 1e-30


class Model(ABC):
    """A row's result never depends on the other rows. A runtime is given at least one row, and all of `columns`."""

    def __init__(self, manifest: Manifest, files: Mapping[str, bytes]) -> None:
        self.manifest = manifest
        self.files = files
        self._benign = np.array(manifest.kinds) == BENIGN

    @property
    def columns(self) -> tuple[str, ...]:
        return self.manifest.columns

    @property
    def reads_flows(self) -> bool:
        """False for a model of a table in columns of its own, such as NSL-KDD."""
        return self.manifest.training.get("dialects") != ["other"]

    def misfit(self, rows: pl.DataFrame) -> str | None:
        """Why these rows, at least one and all of one input, are not for this model."""
        are_flows, lacking = rows["dialect"][0] != "other", [name for name in self.columns if name not in rows.columns]
        if self.reads_flows and not are_flows:
            return "is not a table of flows, which the model reads. Give --model one that was trained on such a table."
        if not self.reads_flows and (are_flows or lacking):
            shown = ", ".join((lacking or self.columns)[:6])
            return f"lacks columns of the table that the model was trained on ({shown}). Give it a table of that kind."
        return None

    @abstractmethod
    def probabilities(self, flows: pl.DataFrame) -> np.ndarray:
        """(rows, classes)."""

    def novelty(self, flows: pl.DataFrame) -> np.ndarray:
        """(rows, measures): how unlike normal traffic each row is. The first measure is shown as `surprise`."""
        return np.empty((flows.height, 0))

    def suspects(self, flows: pl.DataFrame) -> np.ndarray:
        """The cascade's first stage: the rows, in order, that are worth `probabilities`."""
        return np.arange(flows.height)

    def combine(self, rarities: np.ndarray) -> np.ndarray:
        """The score, from the rarity of the log odds and of each novelty."""
        return rarities.sum(axis=1)

    def explain(self, flows: pl.DataFrame) -> list[tuple[Word, ...]]:
        return [()] * flows.height

    def sentences(self, flows: pl.DataFrame) -> pl.DataFrame:
        raise WirelexError(f"A {self.manifest.method} model reads no words. Use a bert model.")

    def score(self, flows: pl.DataFrame) -> pl.DataFrame:
        """The full model on every row."""
        if flows.is_empty():
            return SCORE.to_frame()
        flows = self.completed(flows)
        probabilities = self.probabilities(flows)
        measures = self._measures(flows, probabilities)
        score = np.empty(flows.height)
        for dialect, rows in self._by_calibration(flows):
            score[rows] = self.combine(self.manifest.calibration[dialect].rarities(measures[rows]))
        return pl.DataFrame(
            {
                "predicted": pl.Series(self.manifest.classes).gather(probabilities.argmax(axis=1)),
                "attack_probability": _probability(measures[:, 0]),
                "surprise": measures[:, 1] if measures.shape[1] > 1 else None,
                "score": score,
            },
            schema=SCORE,
        )

    def verdicts(self, flows: pl.DataFrame) -> pl.DataFrame:
        """The rows that pass the cascade and are named as an attack, surely enough for their dialect."""
        flows = self.completed(flows)
        index = self.suspects(flows) if flows.height else np.arange(0)
        if not len(index):
            return VERDICT.to_frame()
        flows = flows[index]
        probabilities = self.probabilities(flows)
        named = probabilities.argmax(axis=1)
        thresholds, calibrated = np.empty(len(index)), np.empty(len(index), bool)
        for dialect, rows in self._by_calibration(flows):
            thresholds[rows], calibrated[rows] = self.manifest.calibration[dialect].threshold, dialect != POOLED
        log_odds = self._log_odds(probabilities)
        flagged = ~self._benign[named] & (log_odds >= thresholds)
        return pl.DataFrame(
            {
                "index": index[flagged],
                "predicted": pl.Series(self.manifest.classes).gather(named[flagged]),
                "kind": pl.Series(self.manifest.kinds, dtype=pl.String).gather(named[flagged]),
                "attack_probability": _probability(log_odds[flagged]),
                "calibrated": calibrated[flagged],
            },
            schema=VERDICT,
        )

    def calibrate(self, benign: pl.DataFrame) -> None:
        """Fit the scale of `score` and the thresholds of `verdicts` to benign rows that training did not see."""
        benign = self.completed(benign)
        if benign.height > _MAX_CALIBRATION_ROWS:
            benign = benign.filter(pl.int_range(pl.len()).shuffle(0).over("dialect") < _MAX_CALIBRATION_ROWS)
        rows = benign if benign.height else benign.clear(1)  # a blank row shows how many measures there are
        measures = self._measures(rows, self.probabilities(rows))[: benign.height]
        calibration = {POOLED: Calibration.fit(measures)}
        for dialect in benign["dialect"].drop_nulls().unique().sort():
            if len(own := measures[_of_dialect(benign, dialect)]) >= _MIN_DIALECT_ROWS:
                calibration[dialect] = Calibration.fit(own)
        self.manifest = replace(self.manifest, calibration=calibration)

    def check(self) -> None:
        """Raise unless the weights and the manifest fit each other."""
        blank = self.completed(pl.DataFrame({"dialect": [None]}, schema={"dialect": pl.String}))
        self.check_outputs(self.probabilities(blank), self.novelty(blank).shape[1])

    def check_outputs(self, probabilities: np.ndarray, novelties: int) -> None:
        if probabilities.shape != (1, len(self.manifest.classes)) or not np.isfinite(probabilities).all():
            raise ValueError("the weights do not give the manifest's classes")
        for dialect in (POOLED, *self.manifest.calibration):
            self.combine(self.manifest.calibration[dialect].rarities(np.zeros((1, 1 + novelties))))

    def save(self, path: Path) -> None:
        wlx.write(path, self.manifest, self.files)

    def completed(self, flows: pl.DataFrame) -> pl.DataFrame:
        """The model's columns and `dialect`, with nulls for those that the rows lack."""
        names, present = dict.fromkeys((*self.columns, "dialect")), set(flows.columns)
        nulls = pl.repeat(None, flows.height, eager=True)
        return pl.DataFrame([flows[name] if name in present else nulls.alias(name) for name in names])

    def _log_odds(self, probabilities: np.ndarray) -> np.ndarray:
        attack, benign = (probabilities[:, side].sum(axis=1, dtype=float) for side in (~self._benign, self._benign))
        return np.log(attack.clip(0) + _TINY) - np.log(benign.clip(0) + _TINY)

    def _measures(self, flows: pl.DataFrame, probabilities: np.ndarray) -> np.ndarray:
        return np.column_stack([self._log_odds(probabilities), self.novelty(flows)])

    def _by_calibration(self, flows: pl.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
        """Each calibration that applies, with a mask of its rows."""
        rest = np.ones(flows.height, bool)
        for dialect in flows["dialect"].drop_nulls().unique():
            if dialect in self.manifest.calibration:
                rows = _of_dialect(flows, dialect)
                rest &= ~rows
                yield dialect, rows
        if rest.any():
            yield POOLED, rest


def _probability(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


def _of_dialect(flows: pl.DataFrame, dialect: str) -> np.ndarray:
    return flows["dialect"].eq_missing(dialect).to_numpy()

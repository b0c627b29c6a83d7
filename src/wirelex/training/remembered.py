"""The sentences that a bert model keeps, so that it can be trained further without its training data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import safetensors.numpy

from wirelex.models.bert import Bert, arrays_of
from wirelex.models.manifest import BENIGN
from wirelex.training.distil import KEPT
from wirelex.training.lessons import Lessons

REMEMBERED = "remembered.safetensors"
FEWEST_TO_CALIBRATE = 500  # benign rows of a dialect

_HELD_OUT = "held out: "
_MOST_HELD_OUT = 10_000  # of a dialect: ten rows above the threshold of a verdict


@dataclass(frozen=True)
class Remembered:
    sentences: np.ndarray  # (rows, fields): a sample of the lessons, to rehearse
    labels: np.ndarray  # their classes
    held_out: Mapping[str, np.ndarray]  # by dialect: benign sentences that training never saw, to calibrate on

    @classmethod
    def of(cls, lessons: Lessons, held_out: Mapping[str, np.ndarray]) -> Self:
        random = np.random.default_rng(0)
        chosen = np.concatenate([lessons.some(KEPT, side, random) for side in (lessons.normal, ~lessons.normal)])
        kept = {dialect: random.permutation(rows)[:_MOST_HELD_OUT] for dialect, rows in sorted(held_out.items())}
        return cls(lessons.sentences[chosen], lessons.labels[chosen], kept)

    @classmethod
    def in_model(cls, model: Bert) -> Self:
        """Raises ValueError or KeyError for damage. The kernels trust the bins."""
        arrays = arrays_of(model.files[REMEMBERED])
        sentences, labels = arrays.pop("sentences"), arrays.pop("labels")
        sizes, is_benign = model.tokenizer.sizes, np.array(model.manifest.kinds) == BENIGN
        for rows in (sentences, *arrays.values()):
            if rows.dtype != np.uint8 or rows.shape[1:] != sizes.shape or (rows >= sizes).any():
                raise ValueError("its remembered sentences do not fit its words")
        if labels.dtype != np.int64 or labels.shape != (len(sentences),) or (labels < 0).any():
            raise ValueError("its remembered sentences do not fit its classes")
        if len(np.unique(is_benign[labels])) < 2:
            raise ValueError("it remembers no normal traffic, or no attack")
        return cls(sentences, labels, {name.removeprefix(_HELD_OUT): rows for name, rows in sorted(arrays.items())})

    def packed(self) -> bytes:
        # In order, alike sentences lie together and compress well.
        order = np.lexsort(self.sentences.T[::-1])
        held_out = {_HELD_OUT + dialect: rows[np.lexsort(rows.T[::-1])] for dialect, rows in self.held_out.items()}
        return safetensors.numpy.save({"sentences": self.sentences[order], "labels": self.labels[order], **held_out})


def is_held_out(order: str, *groups: str) -> pl.Expr:
    """The last fifth of each group, where that is enough to calibrate on."""
    return ((pl.col(order).rank("ordinal") > 0.8 * pl.len()) & (pl.len() >= FEWEST_TO_CALIBRATE)).over(groups)


def by_dialect(sentences: np.ndarray, dialects: pl.Series) -> dict[str, np.ndarray]:
    names = dialects.cast(pl.String).fill_null("")
    return {name: sentences[(names == name).to_numpy()] for name in names.unique().sort()}


def calibrate(model: Bert, held_out: Mapping[str, np.ndarray]) -> None:
    """`Model.calibrate`, on benign sentences."""
    schema = dict.fromkeys(model.columns, pl.UInt8)
    frames = [
        pl.from_numpy(rows, schema, orient="row").with_columns(dialect=pl.lit(dialect or None, pl.String))
        for dialect, rows in held_out.items()
    ]
    reader = _ReadingBins(model.manifest, model.files)
    reader.calibrate(pl.concat([pl.DataFrame(schema={**schema, "dialect": pl.String}), *frames]))
    model.manifest = reader.manifest


class _ReadingBins(Bert):
    def encode(self, flows: pl.DataFrame) -> np.ndarray:
        return flows.select(self.columns).fill_null(0).to_numpy(order="c", writable=True)

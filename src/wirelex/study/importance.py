"""What a model leans on, measured in one way for all: shuffle a column or a word, and see what the true class loses."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from wirelex.models.model import Model
from wirelex.training.method import Part
from wirelex.training.sampling import levelled

_ROWS = 1000
_ROWS_OF_SLOW_MODELS = 100
_MOST_SECONDS = 90


def importance(model: Model, validation: Part, rows_a_second: float, seed: int) -> dict[str, dict[str, float]]:
    """By "columns" and, where the model has them, by "words". Empty for a model too slow to ask so often."""
    wanted = _ROWS_OF_SLOW_MODELS if model.manifest.runtime == "text" else _ROWS
    if validation.rows.is_empty() or (wanted * len(model.columns) > _MOST_SECONDS * rows_a_second and wanted < _ROWS):
        return {}
    sample = levelled(pl.Series(validation.labels), wanted, seed)
    rows, truth = model.completed(validation.rows[sample]), validation.labels[sample]
    shuffled = rows[np.random.default_rng(seed).permutation(len(rows))]

    def belief(flows: pl.DataFrame) -> float:
        return float(model.probabilities(flows)[np.arange(len(truth)), truth].mean())

    whole = belief(rows)

    def losses(groups: Mapping[str, Sequence[str]]) -> dict[str, float]:
        lost = {name: whole - belief(rows.with_columns(shuffled[list(columns)])) for name, columns in groups.items()}
        return dict(sorted(lost.items(), key=lambda item: -item[1]))

    found = {"columns": losses({name: [name] for name in model.columns})}
    if words := model.manifest.settings.get("words"):
        found["words"] = losses({word["name"]: [field["column"] for field in word["fields"]] for word in words})
    return found

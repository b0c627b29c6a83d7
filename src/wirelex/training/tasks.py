"""From examples to the task that every method is given, and the choice of a method's settings."""

from typing import Any

import numpy as np
import polars as pl

from wirelex.models.manifest import BENIGN
from wirelex.models.model import Model
from wirelex.schema import labels
from wirelex.training.balance import balanced
from wirelex.training.examples import Examples
from wirelex.training.method import Method, Part, Settings, Task
from wirelex.training.sampling import Rows

_NAMED_FILES = 50


def make_task(examples: Examples, training: Rows, validation: Rows, *, balance: str = "weights", seed: int = 0) -> Task:
    learned, kept_back = examples.take(training), examples.take(validation)
    classes = learned.classes
    kept_back = kept_back.take(np.flatnonzero(kept_back.about["class"].is_in(classes)))

    def numbered(part: Examples) -> Rows:
        return part.about["class"].cast(pl.Enum(classes)).to_physical().to_numpy().astype(np.int64)

    return Task(
        train=balanced(learned.rows, numbered(learned), balance, seed),
        validation=Part(kept_back.rows, numbered(kept_back), np.ones(len(kept_back))),
        columns=tuple(examples.features.columns),
        classes=tuple(classes),
        kinds=(BENIGN, *(str(labels.kind(name)) for name in classes[1:])),
        seed=seed,
        data=described(learned) | {"balance": balance},
    )


def described(learned: Examples) -> dict[str, Any]:
    """What a manifest says of the rows that were learned."""
    files = learned.about["file"].str.replace(r".*[/\\]", "").unique().sort()  # a model is shared; its paths are not
    return {
        "files": files.head(_NAMED_FILES).to_list(),
        "dialects": learned.about["dialect"].unique().sort().to_list(),
        "classes": dict(learned.about["class"].value_counts().sort("class").iter_rows()),
    }


def tuned(method: Method, task: Task, trials: int) -> tuple[Model, Settings]:
    """The best of the method's first `trials` candidates, by macro-F1 on the validation part."""
    fitted = ((method.fit(task, settings), settings) for settings in method.candidates[:trials])
    if trials == 1 or task.validation.rows.is_empty():
        return next(fitted)
    return max(fitted, key=lambda one: validation_f1(one[0], task))


def validation_f1(model: Model, task: Task) -> float:
    from sklearn.metrics import f1_score

    truth = task.validation.labels
    named = model.probabilities(model.completed(task.validation.rows)).argmax(axis=1)
    return float(f1_score(truth, named, labels=np.unique(truth), average="macro", zero_division=0))

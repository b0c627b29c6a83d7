"""The seam between the study and a method: every method is given the same task and returns a calibrated model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from wirelex.models.manifest import BENIGN, Manifest
from wirelex.models.model import Model

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Part:
    rows: pl.DataFrame  # the task's columns (numbers, flags or text; nulls and infinities allowed), and `dialect`
    labels: np.ndarray  # for each row, an index into the task's classes
    weights: np.ndarray  # for each row; all ones where nothing is balanced


@dataclass(frozen=True)
class Task:
    train: Part
    validation: Part  # for calibration and the choice of settings
    columns: tuple[str, ...]  # all that a method may read
    classes: tuple[str, ...]
    kinds: tuple[str, ...]  # for each class, BENIGN or a Kind's value
    seed: int = 0
    data: dict[str, Any] = field(default_factory=dict)  # what the manifest says of the training data, as JSON

    def benign(self, part: Part) -> np.ndarray:
        """A mask of the part's benign rows."""
        return (np.array(self.kinds) == BENIGN)[part.labels]

    def manifest(self, method: str, runtime: str, settings: Settings) -> Manifest:
        training = {**self.data, "rows": self.train.rows.height, "seed": self.seed}
        return Manifest(method, runtime, self.columns, self.classes, self.kinds, dict(settings), training)


class Method(ABC):
    name: str
    # The settings worth trying, the default first. A tuning budget of n tries the first n of every method.
    candidates: tuple[Settings, ...] = ({},)

    @abstractmethod
    def learn(self, task: Task, settings: Settings) -> Model:
        """A model that is not calibrated yet."""

    def fit(self, task: Task, settings: Settings | None = None) -> Model:
        model = self.learn(task, self.candidates[0] if settings is None else settings)
        model.calibrate(task.validation.rows.filter(task.benign(task.validation)))
        return model

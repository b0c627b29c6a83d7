"""One run is one method, seed and fold: its fit, its scores and its cost."""

import gc
import threading
import time
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
import psutil

from wirelex.models.model import Model
from wirelex.study.importance import importance
from wirelex.study.plan import Plan
from wirelex.study.splits import Fold
from wirelex.training.catalogue import Choice
from wirelex.training.sampling import Rows
from wirelex.training.tasks import tuned

_ROWS_A_PASS = 65_536


@dataclass(frozen=True)
class Run:
    method: str
    seed: int
    fold: int
    scores: pl.DataFrame  # `index` into the examples, `part`, and the model's scores: validation rows, then test rows
    facts: dict[str, Any]  # the settings that won, the cost and the importance, as JSON

    def part(self, name: str) -> pl.DataFrame:
        return self.scores.filter(part=name)


def perform(plan: Plan, choice: Choice, seed: int, number: int) -> tuple[Run, Model]:
    fold = plan.folds[number]
    task = plan.task(fold, seed)
    with _MemoryWatch() as memory:
        began, processor_began = time.perf_counter(), time.process_time()
        model, settings = tuned(choice.method, task, plan.options.trials)
        trained, processor_trained = time.perf_counter(), time.process_time()
        scores = _scores(model, plan, fold)
        rows_a_second = len(scores) / (time.perf_counter() - trained)
        scoring = time.process_time() - processor_trained
    is_first = seed == plan.options.seed and number == 0
    facts = {
        "settings": dict(settings),
        "columns_read": len(model.columns),
        "training_seconds": trained - began,
        "training_processor_seconds": processor_trained - processor_began,
        "flows_a_second": rows_a_second,
        "flows_a_processor_second": len(scores) / max(scoring, 1e-6),
        "peak_memory_bytes": memory.peak,
        "added_memory_bytes": memory.peak - memory.before,
        "importance": importance(model, task.validation, rows_a_second, seed) if is_first else {},
    }
    return Run(choice.method.name, seed, number, scores, facts), model


def _scores(model: Model, plan: Plan, fold: Fold) -> pl.DataFrame:
    def scored(rows: Rows, part: str) -> pl.DataFrame:
        return model.score(plan.examples.take(rows).rows).with_columns(index=pl.Series(rows), part=pl.lit(part))

    return pl.concat(
        scored(some, part)
        for part, rows in (("validation", fold.validation), ("test", fold.test))
        for some in np.array_split(rows, 1 + len(rows) // _ROWS_A_PASS)
        if len(some)
    )


class _MemoryWatch(threading.Thread):
    """Samples the process's resident memory, since the system's own peak cannot be set back between runs."""

    def __enter__(self) -> Self:
        gc.collect()
        self._process, self._done = psutil.Process(), threading.Event()
        self.before = self.peak = self._process.memory_info().rss
        self.start()
        return self

    def run(self) -> None:
        while not self._done.wait(0.05):
            self.peak = max(self.peak, self._process.memory_info().rss)

    def __exit__(self, *failure: object) -> None:
        self._done.set()
        self.join()

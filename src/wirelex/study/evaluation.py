"""From the runs' scores to each method's figures, over all seeds.

A *trial* is a set of test rows that is judged as one: all folds pooled, or under `unseen` each family's fold, whose
figures are then averaged. There a held-out attack has no class to be named as, so any attack's name counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from wirelex.study import metrics
from wirelex.study.metrics import FALSE_ALARMS, Blocks, Figures
from wirelex.study.plan import Plan
from wirelex.study.runs import Run

FALSE_ALARM_GRID = np.geomspace(1e-4, 1, 161)
RECALL_GRID = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class Evaluation:
    overall: Figures
    by_seed: dict[str, list[float]]
    by_class: dict[str, Figures]  # under `unseen`, by family
    confusion: np.ndarray  # (true, named), the mean over seeds
    detection_curve: np.ndarray  # over FALSE_ALARM_GRID
    precision_curve: np.ndarray  # over RECALL_GRID


class Judge:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.unseen = plan.options.split == "unseen"
        self.classes = plan.examples.classes
        numbers = list(range(len(plan.folds)))
        self._trials = [[number] for number in numbers] if self.unseen else [numbers]
        self._truth = self._numbered(plan.examples.about["class"])
        self._rows = [np.concatenate([plan.folds[number].test for number in trial]) for trial in self._trials]
        about = plan.examples.about.select("label", "order")
        # One set of blocks for all trials, since under `unseen` they share their normal rows.
        tested = np.unique(np.concatenate(self._rows))
        blocks = Blocks.cut(about[tested])
        self._blocks = [Blocks(blocks.of_row[np.searchsorted(tested, rows)], blocks.draws) for rows in self._rows]

    @cached_property
    def is_new(self) -> list[np.ndarray]:
        """For each fold, whether a test row's features occur nowhere on the training side."""
        twins = self.plan.examples.features.hash_rows().to_numpy()
        return [~np.isin(twins[fold.test], twins[np.r_[fold.training, fold.validation]]) for fold in self.plan.folds]

    def evaluate(self, runs: Sequence[Run]) -> Evaluation:
        """The runs of one method."""
        seeds = [self._one_seed({run.fold: run for run in runs if run.seed == seed}) for seed in self.plan.seeds]

        def merged(figures: list[Figures]) -> Figures:
            return {name: metrics.over_seeds(np.array([one[name] for one in figures])) for name in figures[0]}

        return Evaluation(
            overall=merged([seed.overall for seed in seeds]),
            by_seed={name: [float(seed.overall[name][0]) for seed in seeds] for name in seeds[0].overall},
            by_class={name: merged([seed.by_class[name] for seed in seeds]) for name in seeds[0].by_class},
            confusion=np.mean([seed.confusion for seed in seeds], axis=0),
            detection_curve=np.mean([seed.detection_curve for seed in seeds], axis=0),
            precision_curve=np.mean([seed.precision_curve for seed in seeds], axis=0),
        )

    def _one_seed(self, runs: dict[int, Run]) -> Evaluation:
        trials = [self._trial(number, [runs[fold] for fold in folds]) for number, folds in enumerate(self._trials)]
        if not self.unseen:
            return trials[0]
        confusion = np.sum([trial.confusion for trial in trials], axis=0).astype(float)
        confusion[0] /= len(trials)
        return Evaluation(
            overall={name: _mean([trial.overall[name] for trial in trials]) for name in trials[0].overall},
            by_seed={},
            by_class={fold.name: trial.overall for fold, trial in zip(self.plan.folds, trials, strict=True)},
            confusion=confusion,
            detection_curve=np.mean([trial.detection_curve for trial in trials], axis=0),
            precision_curve=np.mean([trial.precision_curve for trial in trials], axis=0),
        )

    def _trial(self, number: int, runs: list[Run]) -> Evaluation:
        blocks, truth, size = self._blocks[number], self._truth[self._rows[number]], len(self.classes)
        test = pl.concat(run.part("test") for run in runs)
        named, score, is_attack = self._numbered(test["predicted"]), test["score"].to_numpy(), truth > 0
        is_new = np.concatenate([self.is_new[run.fold] for run in runs])
        alarms = {
            name: np.concatenate([self._alarms(run, share) for run in runs]) for name, share in FALSE_ALARMS.items()
        }
        naming = (truth.clip(max=1), named.clip(max=1), 2) if self.unseen else (truth, named, size)
        overall = {
            **metrics.naming_figures(blocks, *naming, is_new),
            **metrics.ranking_figures(blocks, is_attack, score),
            **metrics.alarm_figures(blocks, is_attack, alarms),
        }
        classes = metrics.class_figures(blocks, truth, named, size)
        classes["alarms"] = blocks.count(truth, size, alarms["1%"]) / classes["support"].clip(1)
        by_class = {
            name: {figure: classes[figure][:, at] for figure in ("precision", "recall", "f1", "alarms")}
            for at, name in enumerate(self.classes)
            if classes["support"][0, at]
        }
        confusion = np.bincount(truth * size + named, minlength=size * size).reshape(size, size)
        return Evaluation(overall, {}, by_class, confusion, *_curves(is_attack, score))

    def _alarms(self, run: Run, share: float) -> np.ndarray:
        validation = run.part("validation")
        normal = validation["score"].to_numpy()[self._truth[validation["index"].to_numpy()] == 0]
        return run.part("test")["score"].to_numpy() > metrics.threshold(normal, share)

    def _numbered(self, classes: pl.Series) -> np.ndarray:
        return classes.cast(pl.Enum(self.classes)).to_physical().to_numpy().astype(np.int64)


def _mean(figures: list[np.ndarray]) -> np.ndarray:
    return np.ma.masked_invalid(figures).mean(axis=0).filled(np.nan)


def _curves(is_attack: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    false, found = (counts.cumsum() for counts in metrics.histograms(is_attack, score))
    recall = found / found[-1]
    detection = np.r_[0, recall][np.searchsorted(false / false[-1], FALSE_ALARM_GRID + 1e-12, side="right")]
    return detection, (found / (found + false))[np.searchsorted(recall, RECALL_GRID.clip(1e-9) - 1e-12)]

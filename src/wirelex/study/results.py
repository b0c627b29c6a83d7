"""Everything that a comparison found, as `results.json` holds it. The report, tables and figures are made from this."""

import os
import platform
import statistics
from collections.abc import Sequence
from dataclasses import asdict
from importlib import metadata
from typing import Any

import numpy as np

from wirelex import __version__
from wirelex.schema.ledger import Ledger
from wirelex.study import metrics, verdict
from wirelex.study.evaluation import FALSE_ALARM_GRID, RECALL_GRID, Evaluation, Judge
from wirelex.study.plan import Plan
from wirelex.study.runs import Run
from wirelex.study.splits import SPLITS
from wirelex.training.sampling import Rows

Results = dict[str, Any]

_LIBRARIES = ("numpy", "polars", "scikit-learn", "lightgbm", "torch", "transformers", "onnxruntime")
_AVERAGED = (
    "training_seconds",
    "training_processor_seconds",
    "flows_a_second",
    "flows_a_processor_second",
    "model_bytes",
)
_LARGEST = ("peak_memory_bytes", "added_memory_bytes", "columns_read")


def gather(plan: Plan, runs: Sequence[Run], ledger: Ledger, command: str, hashes: dict[str, str]) -> Results:
    judge = Judge(plan)
    by_method = {
        choice.method.name: [run for run in runs if run.method == choice.method.name] for choice in plan.choices
    }
    evaluations = {name: judge.evaluate(its_runs) for name, its_runs in by_method.items()}
    return {
        "verdict": asdict(verdict.judge(verdict.headline(plan), evaluations)),
        "split": _split(plan, judge),
        "classes": judge.classes,
        "methods": {name: _method(evaluations[name], its_runs) for name, its_runs in by_method.items()},
        "curves": {"false_alarm_rate": FALSE_ALARM_GRID.tolist(), "recall": RECALL_GRID.tolist()},
        "intervals": {"level": 0.95, "resamples": metrics.RESAMPLES, "blocks_a_label": metrics.BLOCKS},
        "audit": asdict(plan.audit) | {"findings": dict(plan.audit.findings())},
        "reproduce": {
            "command": command,
            "options": asdict(plan.options),
            "seeds": list(plan.seeds),
            "inputs": [
                {"name": record.name, "format": record.format, "used": record.used, "skipped": dict(record.skipped)}
                for record in ledger.inputs
                if not record.ignored
            ],
            "sha256": hashes,
            "versions": {"wirelex": __version__, "python": platform.python_version(), **_versions()},
            "machine": f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores",
        },
    }


def _split(plan: Plan, judge: Judge) -> Results:
    name, about = str(plan.options.split), plan.examples.about

    def sizes(rows: Rows, column: str = "class") -> dict[str, int]:
        return dict(about[column].gather(rows).value_counts().sort(column).iter_rows())

    tested = np.unique(np.concatenate([fold.test for fold in plan.folds]))
    return {
        "name": name,
        "does": SPLITS[name].does,
        "proves": SPLITS[name].proves,
        "does_not_prove": SPLITS[name].does_not_prove,
        "thinned": plan.thinned,
        "repeated_share": float(1 - np.concatenate(judge.is_new).mean()),
        "support": sizes(tested, "family" if judge.unseen else "class"),
        "folds": [
            {"name": fold.name, **{part: sizes(getattr(fold, part)) for part in ("training", "validation", "test")}}
            for fold in plan.folds
        ],
    }


def _method(evaluation: Evaluation, runs: Sequence[Run]) -> Results:
    def estimates(figures: metrics.Figures) -> Results:
        return {name: metrics.estimate(values) for name, values in figures.items()}

    overall = estimates(evaluation.overall)
    for name, found in overall.items():
        if found:
            found["by_seed"] = evaluation.by_seed[name]
    return {
        "overall": overall,
        "classes": {name: estimates(figures) for name, figures in evaluation.by_class.items()},
        "confusion": evaluation.confusion.round(2).tolist(),
        "curves": {
            "detection": evaluation.detection_curve.round(5).tolist(),
            "precision": evaluation.precision_curve.round(5).tolist(),
        },
        "importance": next((run.facts["importance"] for run in runs if run.facts["importance"]), {}),
        "cost": {
            **{name: statistics.fmean(run.facts[name] for run in runs) for name in _AVERAGED},
            **{name: max(run.facts[name] for run in runs) for name in _LARGEST},
        },
        "runs": [
            {"seed": run.seed, "fold": run.fold + 1, "model": run.facts["model"], "settings": run.facts["settings"]}
            for run in runs
        ],
    }


def _versions() -> dict[str, str]:
    return {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}

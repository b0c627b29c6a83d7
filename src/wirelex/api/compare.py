"""`wirelex.compare`: methods side by side, without leakage."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from wirelex.errors import UsageError
from wirelex.readers.sources import Inputs, listed
from wirelex.schema.ledger import Ledger
from wirelex.study.comparison import command_line, hashes, run_all
from wirelex.study.folder import Folder
from wirelex.study.plan import Options, make_plan
from wirelex.study.report import write_report
from wirelex.study.results import gather
from wirelex.study.tables import tables
from wirelex.training.catalogue import DEFAULT_METHODS
from wirelex.training.examples import DataOptions, several


@dataclass(frozen=True)
class Comparison:
    verdict: str
    summary: pl.DataFrame  # a row for each method
    results: dict[str, Any]  # as in results.json
    report: Path


def compare(
    inputs: Inputs,
    output: str | Path,
    *,
    methods: Iterable[str] = (),
    split: str | None = None,
    test: Inputs | None = None,
    seeds: int = 1,
    seed: int = 0,
    label: str | None = None,
    normal: str | None = None,
    task: str = "fine",
    days: Iterable[str] = (),
    classes: Iterable[str] = (),
    drop: Iterable[str] = (),
    balance: str = "weights",
    tokenizers: Iterable[str] = (),
    pretrain: bool = True,
    context: bool | None = None,
    max_rows: int | None = None,
    trials: int = 1,
    ledger: Ledger | None = None,
) -> Comparison:
    """Train and test each method on the same rows, and write the report and all beside it into the folder `output`."""
    if split is not None and test is not None:
        raise UsageError("--test gives the test rows, so --split has nothing to choose. Give one of them.")
    options = Options(
        DataOptions(label, normal, task, several(days), several(classes), several(drop), context, max_rows),
        methods=several(methods) or DEFAULT_METHODS,
        tokenizers=several(tokenizers),
        pretrain=pretrain,
        balance=balance,
        trials=trials,
        seed=seed,
        seeds=seeds,
        split="test" if test is not None else split or "class-time",
    )
    inputs, test = listed(inputs), None if test is None else listed(test)
    given = [*inputs, *(test or ())]
    folder = Folder(Path(output), [Path(one) for one in given if isinstance(one, str | os.PathLike)])
    ledger = Ledger() if ledger is None else ledger
    plan = make_plan(inputs, options, ledger, test)
    sha256 = hashes(given)
    runs = run_all(plan, folder)
    results = gather(plan, runs, ledger, command_line(inputs, test, folder.path, options), sha256)
    write_report(folder, plan, runs, results)
    summary = tables(results)["summary"].frame()
    return Comparison(results["verdict"]["sentence"], summary, results, folder.path / "report.html")

"""Writes what a finished comparison leaves in its folder."""

import base64
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from wirelex.outputs.pages import render_page
from wirelex.outputs.tables import write_table
from wirelex.study.figures import figures
from wirelex.study.folder import Folder
from wirelex.study.plan import Plan
from wirelex.study.results import Results
from wirelex.study.runs import Run
from wirelex.study.tables import shown, tables
from wirelex.training.balance import BALANCES

_TEMPLATE = Path(__file__).parent / "templates" / "comparison.html"
_ORIGIN = ("file", "row", "label", "class")


def write_report(folder: Folder, plan: Plan, runs: Sequence[Run], results: Results) -> None:
    its_tables, drawn = tables(results), figures(results)
    for name, table in its_tables.items():
        folder.write(f"tables/{name}.tex", table.latex())
    frames = {
        "predictions.parquet": _predictions(plan, runs),
        "split.parquet": _parts(plan),
        "tables/confusion.csv": iter([_confusion(results)]),
        "tables/importance.csv": iter([_importance(results)]),
        **{f"tables/{name}.csv": iter([table.frame()]) for name, table in its_tables.items()},
    }
    for name, rows in frames.items():
        write_table(rows, folder.claim(name))
    for name, svg in drawn.items():
        folder.write(f"figures/{name}.svg", svg)
    folder.write("results.json", json.dumps(results, indent=1, allow_nan=False))
    images = {name: base64.b64encode(svg.encode()).decode() for name, svg in drawn.items()}
    balance = BALANCES[plan.options.balance]
    page = render_page(_TEMPLATE, **results, tables=its_tables, images=images, shown=shown, balance=balance)
    folder.write("report.html", page)


def _predictions(plan: Plan, runs: Sequence[Run]) -> Iterator[pl.DataFrame]:
    origin = plan.examples.about.select(_ORIGIN)
    for run in runs:
        yield origin[run.scores["index"]].select(
            pl.lit(run.method).alias("method"),
            pl.lit(run.seed, pl.Int64).alias("seed"),
            pl.lit(plan.folds[run.fold].name).alias("fold"),
            run.scores["part"],
            pl.all(),
            *run.scores.drop("index", "part"),
        )


def _parts(plan: Plan) -> Iterator[pl.DataFrame]:
    origin = plan.examples.about.select(_ORIGIN)
    for fold in plan.folds:
        for part in ("training", "validation", "test"):
            yield origin[getattr(fold, part)].select(
                pl.lit(fold.name).alias("fold"), pl.lit(part).alias("part"), pl.all()
            )


def _confusion(results: Results) -> pl.DataFrame:
    rows = [
        (name, true, named, float(count))
        for name, method in results["methods"].items()
        for true, counts in zip(results["classes"], method["confusion"], strict=True)
        for named, count in zip(results["classes"], counts, strict=True)
        if count
    ]
    return pl.DataFrame(rows, ["Method", "True class", "Named as", "Rows"], orient="row")


def _importance(results: Results) -> pl.DataFrame:
    rows = [
        (name, unit, what, round(loss, 6))
        for name, method in results["methods"].items()
        for unit, losses in method["importance"].items()
        for what, loss in losses.items()
    ]
    return pl.DataFrame(rows, ["Method", "Of", "Name", "Probability lost"], orient="row")

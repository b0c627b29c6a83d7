"""What the cascade saves and loses against the full model: `python -m benchmarks.cascade DATA [--folds FOLDER]`."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from tools import corpus
from tools.folds import FOLDS, fold_of_network
from wirelex import models
from wirelex.models.bert import Bert
from wirelex.models.model import Model


class Unscreened(Bert):
    suspects = Model.suspects


def judged(flows: pl.DataFrame, model: Model) -> pl.DataFrame:
    """For each flow, whether the screen passes it on, and its verdict with and without the screen."""

    def kinds(verdicts: pl.DataFrame) -> pl.Series:
        return pl.repeat(None, flows.height, dtype=pl.String, eager=True).scatter(verdicts["index"], verdicts["kind"])

    return flows.select("class", "network", "file").with_columns(
        passed=np.isin(np.arange(flows.height), model.suspects(flows)),
        full=kinds(Unscreened(model.manifest, model.files).verdicts(flows)),
        cascade=kinds(model.verdicts(flows)),
    )


def summary(results: pl.DataFrame, *by: str) -> pl.DataFrame:
    shares = {
        "screen passes": pl.col("passed"),
        "full model flags": pl.col("full").is_not_null(),
        "cascade flags": pl.col("cascade").is_not_null(),
        "with the right kind": pl.col("cascade").eq_missing(pl.col("class")),
    }
    percentages = ((100 * test.mean()).round(2).alias(f"{name} %") for name, test in shares.items())
    return results.group_by(by).agg(pl.len().alias("flows"), *percentages).sort(by)


def flows_a_second(stage: Callable[[pl.DataFrame], object], flows: pl.DataFrame) -> str:
    began = time.process_time()
    stage(flows)
    return f"{flows.height / (time.process_time() - began):,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--folds", type=Path, help="a folder of fold0.wlx...: each network meets a model new to it")
    arguments = parser.parse_args()
    flows = corpus.labelled(corpus.public(arguments.data))
    if arguments.folds:
        fold = flows["network"].replace_strict({name: fold_of_network(name) for name in flows["network"].unique()})
        parts = (judged(flows.filter(fold == n), models.load(arguments.folds / f"fold{n}.wlx")) for n in range(FOLDS))
        results = pl.concat(parts)
    else:
        results = judged(flows, models.load())
    with pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_width_chars=160, tbl_hide_column_data_types=True):
        print(summary(results, "class"), summary(results, "class", "network"), sep="\n")
    benign = flows.filter(pl.col("class") == "benign")
    print("Benign flows a CPU second, through the cascade:", flows_a_second(models.load().verdicts, benign))
    print("and through `score`:", flows_a_second(models.load().score, benign))


if __name__ == "__main__":
    main()

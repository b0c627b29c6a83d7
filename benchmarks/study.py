"""Rebuilds every figure of docs/study.md: each experiment is one `wirelex compare` command.

    python benchmarks/study.py FLOWS_FOLDER OUTPUT_FOLDER [EXPERIMENT ...]

FLOWS_FOLDER holds `cic-ids2017-corrected` and `nsl-kdd`. An experiment resumes where it stopped, but for the two
that time a whole run.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import f1_score

from wirelex.schema.ledger import Ledger
from wirelex.study.splits import make_folds
from wirelex.training.examples import DataOptions, load_examples
from wirelex.training.tasks import make_task
from wirelex.training.trees import Forest

SAMPLE = "{flows}/cic-ids2017-corrected"
TINY, BASE = "hf:google/bert_uncased_L-2_H-128_A-2", "hf:google-bert/bert-base-uncased"
ALL = ("forest", "lightgbm", "forest-distance", "lightgbm-distance", "bert")
NAMERS = ("forest", "lightgbm", "bert")  # the distance changes a method's score, never the class that it names
ORIGINAL = f"{SAMPLE} --days monday,tuesday --classes BENIGN,SSH-Patator"

EXPERIMENTS = {
    "original": (f"{ORIGINAL} --balance over --split random --seeds 3", ("forest", "bert")),
    "known": (f"{SAMPLE} --seeds 3", NAMERS),
    "known-no-port": (f"{SAMPLE} --seeds 3 --drop dst_port", NAMERS),
    "known-tuned": (f"{SAMPLE} --seeds 3 --trials 4", ("forest", "lightgbm")),
    "unseen": (f"{SAMPLE} --seeds 3 --split unseen", ALL),
    "unseen-plain": (f"{SAMPLE} --seeds 3 --split unseen --balance none", ("forest",)),
    "nsl-kdd": ("{flows}/nsl-kdd/KDDTrain+.txt.gz --test {flows}/nsl-kdd/KDDTest+.txt.gz --task family --seeds 3", ALL),
    "tokenizers": (f"{SAMPLE} --tokenizer words,quantile,features,text", ("forest", "bert")),
    "pretraining": (f"{SAMPLE} --seeds 3", ("bert-scratch", "bert")),
    "bert-tiny": (SAMPLE, ("forest", TINY)),
    "bert-base": (f"{ORIGINAL} --max-rows 100", ("forest", BASE)),
    "time-sample": (SAMPLE, ALL),
    "time-full-size": ("{output}/full-size", ALL),
}
SHOWN = (
    *("macro_f1", "macro_f1_large", "false_alarm_rate", "miss_rate", "roc_auc", "detection_at_1%", "detection_at_3%"),
    *("fixed_1%_detection", "fixed_1%_false_alarms", "fixed_3%_accuracy", "fixed_3%_false_alarms"),
)

FULL_SIZE, BENIGN_SHARE = 2_830_743, 0.75
_KEPT = ("id", "Src Port", "Dst Port", "Protocol", "ICMP Code", "ICMP Type", "Attempted Category")


def enlarge(sample: Path, folder: Path) -> None:
    """A table of CIC-IDS2017's size and share of benign rows. Sizes and times are jittered, so rows stay distinct."""
    tables = {path.name: pl.read_csv(path, infer_schema_length=None) for path in sorted(sample.glob("*.csv"))}
    attacks = sum(len(table) for name, table in tables.items() if not name.startswith("BENIGN"))
    random = np.random.default_rng(0)
    folder.mkdir(parents=True)
    for name, table in tables.items():
        share = BENIGN_SHARE if name.startswith("BENIGN") else (1 - BENIGN_SHARE) * len(table) / attacks
        measures = [column for column in table.select(pl.selectors.numeric()).columns if column not in _KEPT]
        drawn = random.integers(len(table), size=round(share * FULL_SIZE))
        with (folder / name).open("wb") as file:
            for at, some in enumerate(np.array_split(drawn, 1 + len(drawn) // 100_000)):
                rows = table[some]
                jittered = (
                    (rows[column] * pl.Series(random.uniform(0.9, 1.1, len(rows))))
                    .round(3 if table[column].dtype.is_float() else 0)
                    .cast(table[column].dtype)
                    for column in measures
                )
                rows.with_columns(jittered).write_csv(file, include_header=at == 0)


def whole_side(sample: Path) -> None:
    """What the validation part costs the forest: it learns from those rows too, and so has no thresholds."""
    examples = load_examples(sample, DataOptions(), Ledger())
    (fold,) = make_folds(examples, "class-time")
    side, test = np.r_[fold.training, fold.validation], examples.take(fold.test)
    models = (Forest().fit(make_task(examples, side, side[:0], seed=seed)) for seed in range(3))
    scores = [f1_score(test.about["class"], model.score(test.rows)["predicted"], average="macro") for model in models]
    print(f"\n## whole-side\n\nforest: macro-F1 {np.mean(scores):.4f}; by seed {np.round(scores, 4)}", flush=True)


def run(name: str, flows: Path, output: Path, only: list[str]) -> None:
    options, methods = EXPERIMENTS[name]
    methods = tuple(method for method in methods if not only or method in only)
    if name.startswith("time-"):
        shutil.rmtree(output / name, ignore_errors=True)
    if name == "time-full-size" and not (output / "full-size").exists():
        enlarge(flows / "cic-ids2017-corrected", output / "full-size")
    words = [word.format(flows=flows, output=output) for word in options.split()]
    words = ["compare", *words, "--method", ",".join(methods), "-o", str(output / name)]
    print(f"\n## {name}\n\nwirelex {shlex.join(words)}\n", flush=True)
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "wirelex", *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    seconds, processor = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    show(json.loads((output / name / "results.json").read_text("utf-8")))
    print(f"\n{seconds:.0f} s, {processor:.0f} s of CPU, {usage.ru_maxrss * 1024 / 1e9:.2f} GB at most.", flush=True)


def show(results: dict) -> None:
    def line(*cells: str) -> None:
        print(f"| {' | '.join(cells)} |")

    def cell(found: dict | None) -> str:
        return f"{found['value']:.4f} ({found['low']:.3f} to {found['high']:.3f})" if found else ""

    methods = results["methods"]
    print(results["verdict"]["sentence"], *results["verdict"]["remarks"], *results["split"]["thinned"], "", sep="\n")
    line("", *methods)
    line(*["---"] * (1 + len(methods)))
    for figure in SHOWN:
        line(figure, *(cell(method["overall"][figure]) for method in methods.values()))
    figure = "fixed_1%_detection" if results["split"]["name"] == "unseen" else "f1"
    for name in next(iter(methods.values()))["classes"]:
        title = f"{name} ({results['split']['support'][name]} rows): {figure}"
        line(title, *(f"{method['classes'][name][figure]['value']:.3f}" for method in methods.values()))
    for cost in ("training_processor_seconds", "flows_a_processor_second", "model_bytes", "columns_read"):
        line(cost, *(f"{method['cost'][cost]:,.0f}" for method in methods.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("flows", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("experiments", nargs="*", help=f"default: all of whole-side, {', '.join(EXPERIMENTS)}")
    parser.add_argument("--only", action="append", default=[], metavar="METHOD", help="leave the others for later")
    arguments = parser.parse_args()
    for name in arguments.experiments or ("whole-side", *EXPERIMENTS):
        if name == "whole-side":
            whole_side(arguments.flows / "cic-ids2017-corrected")
        else:
            run(name, arguments.flows, arguments.output, arguments.only)


if __name__ == "__main__":
    main()

"""What further training gains and costs: python -m benchmarks.adapt families|sites DATA

families  each family of the corrected CIC-IDS2017 sample is left out of a model, then added from ten of its flows
sites     the packaged model goes on pre-training on the earlier part of public logs, and is tried on the later part
"""

import argparse
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import wirelex
from benchmarks.baseline_cases import public_sites
from wirelex import models
from wirelex.errors import WirelexError
from wirelex.models.model import Model
from wirelex.schema.ledger import Ledger
from wirelex.study.splits import make_folds
from wirelex.training.adapt import fine_tuned
from wirelex.training.bert import BertMethod
from wirelex.training.examples import DataOptions, Examples, load_examples
from wirelex.training.restore import Restored
from wirelex.training.tasks import make_task

SHOTS = 10
Row = dict[str, object]


def families(data: Path, cache: Path, names: Sequence[str], seed: int) -> Iterator[Row]:
    examples = load_examples([data / "flows/cic-ids2017-corrected"], DataOptions(), Ledger())
    (known,), family = make_folds(examples, "class-time"), examples.about["family"].to_numpy()
    folds = {fold.name: fold for fold in make_folds(examples, "unseen")}
    for name in names or [name for name in folds if (family[known.training] == name).sum() >= SHOTS]:
        if not (path := cache / f"{name}.wlx").exists():
            BertMethod().fit(make_task(examples, folds[name].training, folds[name].validation)).save(path)
        shots = np.random.default_rng(seed).choice(known.training[family[known.training] == name], SHOTS, replace=False)
        began = time.process_time()
        new = fine_tuned(Restored.load(path), examples.take(shots), seed)
        seconds, both = time.process_time() - began, (models.load(path), new)
        # The validation rows chose the settings.
        rest = examples.take(np.setdiff1d(np.flatnonzero(family == name), [*shots, *known.validation]))
        others = examples.take(known.test[examples.is_attack[known.test] & (family[known.test] != name)])
        benign = examples.take(known.test[~examples.is_attack[known.test]])
        yield {
            "family": name,
            "rest": len(rest),
            "flagged": _change(_verdicts(model, rest).is_not_null() for model in both),
            "as that family": f"{_verdicts(new, rest).is_in(rest.classes).fill_null(False).mean():.1%}",
            "old classes right": _change(_verdicts(model, others).eq_missing(others.about["class"]) for model in both),
            "false alarms": _change(_verdicts(model, benign).is_not_null() for model in both),
            "CPU s": round(seconds),
        }


def _verdicts(model: Model, examples: Examples) -> pl.Series:
    """Each row's class through the cascade, as `detect` gets it; null without a verdict."""
    verdicts = model.verdicts(examples.rows)
    return pl.repeat(None, len(examples), dtype=pl.String, eager=True).scatter(verdicts["index"], verdicts["predicted"])


def _change(flags: Iterator[pl.Series]) -> str:
    return " to ".join(f"{each.mean():.2%}" for each in flags)


def sites(data: Path, folder: Path) -> Iterator[Row]:
    for site in public_sites(data):
        began, file = time.process_time(), folder / "site.wlx"
        try:
            wirelex.baseline(site.learning, file, method="bert")
        except WirelexError as error:
            print(f"{site.name}: {error}")
            continue
        seconds = time.process_time() - began
        later = [wirelex.score(site.later, baseline=baseline) for baseline in (None, file)]
        row: Row = {"site": site.name, "flows learned": site.learning.height, "later": site.later.height}
        row |= {"its loss": _means(later), "attack flows": "", "their loss": "", "named": "", "loss beside them": ""}
        if site.attacks is not None:
            both = [
                wirelex.score(pl.concat([site.later, site.attacks]), baseline=baseline) for baseline in (None, file)
            ]
            attacks = [scores.slice(site.later.height) for scores in both]
            row |= {
                "attack flows": site.attacks.height,
                "their loss": _means(attacks),
                "named": _change(scores["predicted"] != "benign" for scores in attacks),
                "loss beside them": _means(scores.head(site.later.height) for scores in both),
            }
        yield row | {"CPU s": round(seconds)}


def _means(parts: Iterable[pl.DataFrame]) -> str:
    return " to ".join(f"{scores['surprise'].mean():.1f}" for scores in parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("families", "sites"))
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--family", action="append", default=[], help="only this family; may be repeated")
    parser.add_argument("--cache", type=Path, help="a folder to keep the models in that lack a family")
    parser.add_argument("--seed", type=int, default=0, help="draws the ten flows")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        folder = arguments.cache or Path(temporary)
        folder.mkdir(exist_ok=True)
        if arguments.what == "families":
            rows = families(arguments.data, folder, arguments.family, arguments.seed)
        else:
            rows = sites(arguments.data, folder)
        for number, row in enumerate(rows):
            for cells in (row, ["---"] * len(row), row.values())[2 if number else 0 :]:
                print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()

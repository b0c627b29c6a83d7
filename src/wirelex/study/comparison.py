"""Runs a planned comparison to its end."""

import hashlib
import logging
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from wirelex.readers.sources import Inputs, files_behind, listed
from wirelex.study.folder import Folder
from wirelex.study.plan import Options, Plan
from wirelex.study.runs import Run, perform

log = logging.getLogger("wirelex")


def run_all(plan: Plan, folder: Folder) -> list[Run]:
    """Every method for every seed and fold, but those that the folder already holds."""
    folder.begin(plan)
    wanted = [(choice, seed, fold) for seed in plan.seeds for choice in plan.choices for fold in range(len(plan.folds))]
    found = [folder.finished(choice.method, seed, fold) for choice, seed, fold in wanted]
    runs, left = [run for run in found if run], [one for one, run in zip(wanted, found, strict=True) if not run]
    if runs:
        log.info("Resuming: %d of %d fits are already in %s.", len(runs), len(wanted), folder.path)
    if left:
        plan.announce([(choice, plan.folds[fold]) for choice, _, fold in left])
    for choice, seed, fold in left:
        where = f", testing on {plan.folds[fold].name}" if len(plan.folds) > 1 else ""
        log.info("[%d/%d] %s, seed %d%s", len(runs) + 1, len(wanted), choice.method.name, seed, where)
        run, model = perform(plan, choice, seed, fold)
        runs.append(folder.keep(run, choice.method, model))
    names = [choice.method.name for choice in plan.choices]
    return sorted(runs, key=lambda run: (names.index(run.method), run.seed, run.fold))


def command_line(inputs: Inputs, test: Inputs | None, output: Path, options: Options) -> str:
    """The command that gives this comparison, with the defaults spelt out."""

    def names(given: Inputs) -> list[str]:
        return ["DATA_FRAME" if hasattr(one, "columns") else str(one) for one in listed(given)]

    def words() -> Iterator[str]:
        values = {
            "test": () if test is None else tuple(names(test)),
            "split": options.split if test is None else None,
            "method": options.methods,
            "tokenizer": options.tokenizers,
            "pretrain": None if options.pretrain else False,
            **{name: getattr(options, name) for name in ("balance", "trials", "seed", "seeds")},
            **{name.replace("_", "-"): value for name, value in asdict(options.data).items()},
        }
        for name, value in values.items():
            if isinstance(value, bool):
                yield f"--{name}" if value else f"--no-{name}"
            elif value is not None:
                for one in value if isinstance(value, tuple) else [value]:
                    yield from (f"--{name}", str(one))

    return shlex.join(["wirelex", "compare", *names(inputs), "-o", str(output), *words()])


def hashes(inputs: Inputs) -> dict[str, str]:
    def digest(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return {str(path): digest(path) for path in files_behind(inputs) if path.is_file() and path.name[0] != "."}

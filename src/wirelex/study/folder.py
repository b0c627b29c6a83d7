"""The output folder. It keeps each finished run, so that an interrupted comparison resumes."""

import hashlib
import json
import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import polars as pl

from wirelex import __version__
from wirelex.errors import WirelexError
from wirelex.files import written_whole
from wirelex.models.model import Model
from wirelex.outputs.tables import write_table
from wirelex.study.plan import Plan
from wirelex.study.runs import Run
from wirelex.training.method import Method

_OUTPUTS = (
    "report.html",
    "results.json",
    "predictions.parquet",
    "split.parquet",
    "models",
    "figures",
    "tables",
    "runs",
)
_LISTING = "runs/files.txt"  # what comparisons have written here: all that a later one may remove

log = logging.getLogger("wirelex")


class Folder:
    def __init__(self, path: Path, inputs: Iterable[Path]) -> None:
        """Refuses, before any work, a folder that writing would harm. `inputs` are files and folders, as given."""
        self.path = path
        place = path.resolve()
        for given in (given.resolve() for given in inputs):
            if place.is_relative_to(given):
                raise WirelexError(f"{path}: is an input or lies inside one. Choose a folder elsewhere.")
            if any(given.is_relative_to(place / name) for name in _OUTPUTS):
                raise WirelexError(f"{given}: is an input, and writing to {path} would destroy it. Choose another.")
        if path.exists() and not path.is_dir():
            raise WirelexError(f"{path}: is a file. Give the name of a folder to write.")
        if not (path / _LISTING).exists() and (taken := [name for name in _OUTPUTS if (path / name).exists()]):
            raise WirelexError(f"{path}: holds {taken[0]}, which no comparison wrote. Choose another folder.")

    def begin(self, plan: Plan) -> None:
        """Keep the runs of the same rows, split and settings. Remove the rest, so that nothing stale stays."""
        listing, mark = self.path / _LISTING, _fingerprint(plan)
        listing.parent.mkdir(parents=True, exist_ok=True)
        earlier, *names = (listing.read_text("utf-8").splitlines() if listing.exists() else []) or [mark]
        if earlier != mark:
            log.warning("%s holds a comparison of other rows or settings; it is replaced.", self.path)
        kept = {name for name in names if earlier == mark and name.startswith(("runs/", "models/"))}
        for name in set(names) - kept:
            if name.split("/")[0] in _OUTPUTS and re.fullmatch(r"(\w+/)?\w[\w.-]*", name):
                (self.path / name).unlink(missing_ok=True)
        with written_whole(listing) as partial:
            partial.write_text("".join(f"{line}\n" for line in (mark, *sorted(kept))), "utf-8")

    def claim(self, name: str) -> Path:
        """The path for a file that is about to be written."""
        with (self.path / _LISTING).open("a", encoding="utf-8") as listing:
            listing.write(f"{name}\n")
        (self.path / name).parent.mkdir(exist_ok=True)
        return self.path / name

    def write(self, name: str, text: str) -> None:
        with written_whole(self.claim(name)) as partial:
            partial.write_text(text, "utf-8")

    def finished(self, method: Method, seed: int, fold: int) -> Run | None:
        """The run, if it is here whole and the method's settings are still the same."""
        stem = _stem(method.name, seed, fold)
        try:
            facts = json.loads((self.path / f"runs/{stem}.json").read_text("utf-8"))
            if facts["candidates"] != _candidates(method) or not (self.path / facts["model"]).exists():
                return None
            return Run(method.name, seed, fold, pl.read_parquet(self.path / f"runs/{stem}.parquet", glob=False), facts)
        except (OSError, ValueError, KeyError, TypeError, pl.exceptions.PolarsError):
            return None

    def keep(self, run: Run, method: Method, model: Model) -> Run:
        stem = _stem(run.method, run.seed, run.fold)
        (self.path / f"runs/{stem}.json").unlink(missing_ok=True)
        with written_whole(self.claim(f"models/{stem}.wlx")) as partial:
            model.save(partial)
            saved = {"model": f"models/{stem}.wlx", "model_bytes": partial.stat().st_size}
        write_table([run.scores], self.claim(f"runs/{stem}.parquet"))
        facts = {**run.facts, **saved, "candidates": _candidates(method)}
        self.write(f"runs/{stem}.json", json.dumps(facts))  # last, since it marks the run as whole
        return replace(run, facts=facts)


def file_name(method: str) -> str:
    """A method's name as part of a file's. Names that had to be changed stay distinct through a hash."""
    plain = re.sub(r"[^A-Za-z0-9]+", "-", method)[-60:].strip("-")
    return plain if plain == method else f"{plain}-{hashlib.sha256(ascii(method).encode()).hexdigest()[:6]}"


def _stem(method: str, seed: int, fold: int) -> str:
    return f"{file_name(method)}.seed{seed}.fold{fold + 1}"


def _candidates(method: Method) -> str:
    return repr([dict(settings) for settings in method.candidates])


def _fingerprint(plan: Plan) -> str:
    options, examples = plan.options, plan.examples
    digest = hashlib.sha256(repr((__version__, options.balance, options.trials, examples.features.columns)).encode())
    for frame in (examples.features, examples.about.select("class", "label", "dialect")):
        digest.update(frame.hash_rows().to_numpy().tobytes())
    for fold in plan.folds:
        digest.update(b"|".join(rows.tobytes() for rows in (fold.training, fold.validation, fold.test)))
    return digest.hexdigest()

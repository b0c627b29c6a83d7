"""Labelled rows, ready for any method: the columns it may see, and beside them each row's class and origin."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from wirelex.errors import UsageError, WirelexError
from wirelex.readers.rows import read_rows
from wirelex.readers.sources import Inputs, files_behind
from wirelex.schema.ledger import Ledger
from wirelex.training.labelling import check_two_classes, classify, in_order, under_task, wanted_rows
from wirelex.training.sampling import Rows
from wirelex.training.tables import Tables, check_same_columns

TASKS = ("binary", "family", "fine")


@dataclass(frozen=True)
class DataOptions:
    label: str | None = None
    normal: str | None = None
    task: str = "fine"
    days: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    context: bool | None = None  # None: for captures and sensor logs only
    max_rows: int | None = None
    known: tuple[str, ...] = ()  # the classes of a model that the rows are added to, the normal one first

    def __post_init__(self) -> None:
        if self.task not in TASKS:
            raise UsageError(f"--task {self.task}: choose one of {', '.join(TASKS)}.")
        if self.max_rows is not None and self.max_rows < 10:
            raise UsageError(f"--max-rows {self.max_rows}: give 10 or more.")


def several(given: Iterable[str]) -> tuple[str, ...]:
    """One name or many."""
    return (given,) if isinstance(given, str) else tuple(given)


@dataclass(frozen=True)
class Examples:
    """Two frames with the same rows. `about` is for splits and reports; no method learns from it but its `class`.

    `about` has `class` (the label under the task), `label`, `family`, `file`, `row`, `dialect`, `start`, `day`,
    `order` (the row's place in time, or else in its file) and `given_test` (whether it came from `--test`).
    """

    features: pl.DataFrame
    about: pl.DataFrame
    normal: str  # the class of normal traffic
    dropped: dict[str, str] = field(default_factory=dict)  # columns, with the reason
    left_out: Counter[str] = field(default_factory=Counter)  # rows, by reason
    merged: dict[str, str] = field(default_factory=dict)  # labels that count as another
    infinite: Counter[str] = field(default_factory=Counter)  # values read as missing, by the file's name for the column

    def __len__(self) -> int:
        return len(self.about)

    def take(self, rows: Rows) -> "Examples":
        return replace(self, features=self.features[rows], about=self.about[rows])

    @property
    def rows(self) -> pl.DataFrame:
        """What a model scores: the features, and the dialect that picks its calibration."""
        return self.features.with_columns(self.about["dialect"])

    @property
    def classes(self) -> list[str]:
        """The normal class, then the attacks by name."""
        return [self.normal, *sorted(set(self.about["class"].unique()) - {self.normal})]

    @property
    def is_attack(self) -> np.ndarray:
        return (self.about["class"] != self.normal).to_numpy()


def load_examples(
    inputs: Inputs,
    options: DataOptions,
    ledger: Ledger,
    test: Inputs | None = None,
) -> Examples:
    """Read every input. One that fails stops the run: a model of half the data would pass for the whole."""

    def read(these: Inputs) -> Iterable[pl.DataFrame]:
        yield from read_rows(these, ledger, label=options.label)
        if ledger.failed:
            first, *others = ledger.failed
            raise WirelexError(f"{first.name}: {first.error}" + (f" {len(others)} more failed." if others else ""))

    if test is not None:
        learned = {path.resolve() for path in files_behind(inputs)}
        for path in files_behind(test):
            if path.resolve() in learned:
                raise WirelexError(f"{path}: is also a training input, so a test on it would show nothing.")
    examples = examples_from(read(inputs), options, None if test is None else read(test))
    for record in ledger.inputs:
        examples.left_out.update({f"skipped on reading ({why})": count for why, count in record.skipped.items()})
        examples.infinite.update(record.infinite)
    return examples


def examples_from(
    frames: Iterable[pl.DataFrame], options: DataOptions, test: Iterable[pl.DataFrame] | None = None
) -> Examples:
    """Examples from frames as `read_rows` gives them."""
    tables = Tables(options.drop, options.context)
    features, about = tables.join(frames, given_test=False)
    if test is not None:
        test_features, test_about = tables.join(test, given_test=True)
        check_same_columns(features, test_features)
        features = pl.concat([features, test_features], how="diagonal_relaxed")
        about = pl.concat([about, test_about])
    about, normal, merged = classify(in_order(about), options.normal, options.known)
    kept, left_out = wanted_rows(about, options.days, options.classes, options.max_rows)
    if len(kept) < len(about):
        features, about = features[kept], about[kept]
    about = under_task(about, normal, options.task)
    if not options.known:  # a trained model has its classes and columns already
        check_two_classes(about.filter(~pl.col("given_test")), normal)
        features = tables.usable(features, about["class"] != normal)
    return Examples(features, about, normal, tables.dropped, left_out, merged)

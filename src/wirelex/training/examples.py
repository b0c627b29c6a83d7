"""Labelled rows, ready for any method: the columns it may see, and beside them each row's class and origin."""

import calendar
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from wirelex.errors import UsageError, WirelexError
from wirelex.readers.rows import read_rows
from wirelex.readers.sources import Inputs
from wirelex.schema import labels
from wirelex.schema.batch import CORE
from wirelex.schema.flows import COLUMNS
from wirelex.schema.ledger import Ledger
from wirelex.training import columns
from wirelex.training.sampling import Rows, proportional

TASKS = ("binary", "family", "fine")
ATTACK = "attack"

_MOST_LABELS = 250
_WEEKDAYS = [calendar.day_name[number].lower() for number in range(7)]
_BOOKKEEPING = ("file", "row", "dialect", "label", "day")
# Other tables may be samples, in which the gaps between flows give the label away.
_WHOLE_TRAFFIC = {"wirelex", "zeek", "suricata", "argus", "netflow", "nfstream"}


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
    infinite: Counter[str] = field(default_factory=Counter)  # values that became missing, by column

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
            raise WirelexError("\n".join(f"{record.name}: {record.error}" for record in ledger.failed))

    return examples_from(read(inputs), options, None if test is None else read(test))


def examples_from(
    frames: Iterable[pl.DataFrame], options: DataOptions, test: Iterable[pl.DataFrame] | None = None
) -> Examples:
    """Examples from frames as `read_rows` gives them."""
    tables = _Tables(options)
    features, about = tables.join(frames, given_test=False)
    if test is not None:
        test_features, test_about = tables.join(test, given_test=True)
        _check_same_columns(features, test_features)
        features = pl.concat([features, test_features], how="diagonal_relaxed")
        about = pl.concat([about, test_about])
    about, normal = _classify(_in_order(about), options)
    kept, left_out = _wanted_rows(about, options)
    if len(kept) < len(about):
        features, about = features[kept], about[kept]
    about = _under_task(about, normal, options.task)
    _check_two_classes(about.filter(~pl.col("given_test")), normal)
    features = tables.usable(features, about["class"] != normal)
    return Examples(features, about, normal, tables.dropped, left_out, +tables.infinite)


class _Tables:
    """Joins the readers' batches, keeping of each only what training needs."""

    def __init__(self, options: DataOptions) -> None:
        self.options = options
        self.context = options.context
        self.foreign: bool | None = None  # whether the tables are in columns of their own, such as NSL-KDD's
        self.ours = set(COLUMNS)  # columns whose meaning we know
        self.dropped: dict[str, str] = {}
        self.infinite: Counter[str] = Counter()

    def join(self, frames: Iterable[pl.DataFrame], *, given_test: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
        parts = [self._slim(frame) for frame in frames if len(frame)]
        if not parts:
            raise WirelexError(f"The {'test ' if given_test else ''}input holds no rows.")
        # By name, so that the order of the arguments changes nothing.
        features, abouts, cores = zip(*sorted(parts, key=lambda part: part[1]["file"][0]), strict=True)
        for other, its_about in zip(features, abouts, strict=True):
            if self.foreign and (odd := set(other.columns) ^ set(features[0].columns)):
                raise WirelexError(
                    f"{its_about['file'][0]} and {abouts[0]['file'][0]} have different columns: "
                    f"{', '.join(sorted(odd))}. Give tables of one kind, or leave those out with --drop."
                )
        joined = pl.concat(features, how="diagonal_relaxed")
        about = pl.concat(abouts).with_columns(given_test=given_test)
        if self.context is None:
            self.context = set(about["dialect"].unique()) <= _WHOLE_TRAFFIC
        if self.context:
            context = _context(pl.concat(cores, how="diagonal_relaxed"))
            joined = joined.with_columns(context)
            self.ours |= set(context.columns)
        unwanted = columns.named(self.options.drop, [*joined.columns, *self.dropped])
        self.dropped |= {name: "named by --drop" for name in unwanted if name in joined.columns}
        return joined.drop(unwanted, strict=False), about

    def usable(self, features: pl.DataFrame, is_attack: pl.Series) -> pl.DataFrame:
        for column in features:
            is_ours = not self.foreign and column.name in self.ours
            if column.null_count() == len(column):
                features = features.drop(column.name)
                self.dropped |= {} if is_ours else {column.name: "empty"}
            elif not is_ours and (reason := columns.barred_by_content(column, is_attack)):
                self.dropped[column.name] = reason
        features = columns.lean(features.drop(self.dropped, strict=False))
        if not features.width:
            gone = "; ".join(f"{name}: {reason}" for name, reason in self.dropped.items())
            raise WirelexError(f"No column is left to learn from ({gone or 'the table has only its label'}).")
        return features

    def _slim(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        name = frame["file"][0]
        if "label" not in frame.columns:
            shown = ", ".join([column for column in frame.columns if column not in _BOOKKEEPING][-8:])
            raise WirelexError(f"{name}: has no label column. Name it with --label; the last columns are {shown}.")
        foreign = frame["dialect"][0] == "other"
        if self.foreign not in (None, foreign):
            raise WirelexError(f"{name}: its columns differ from the other inputs': only one of them is a flow table.")
        self.foreign = foreign
        features = self._features(frame)
        reals = pl.selectors.float()
        if features.select(reals).width:
            self.infinite.update(features.select(reals.is_infinite().sum()).row(0, named=True))
        # A foreign table's numbers stay wide until `usable` has told its clocks and counters from its measures.
        features = features.with_columns(pl.when(reals.cast(pl.Float32).is_finite()).then(reals).name.keep())
        about = frame.select(
            "file",
            pl.col("row").cast(pl.Int64),
            pl.col("dialect").cast(pl.String),
            label=pl.col("label").cast(pl.String).str.strip_chars().fill_null(""),
            day=(pl.col("day") if "day" in frame.columns else pl.lit(None)).cast(pl.String),
            start=(pl.col("start") if "start" in frame.columns else pl.lit(None)).cast(pl.Int64),
        )
        core = [] if foreign or self.context is False else [n for n in CORE if n in frame.columns and n != "uid"]
        return features, about, frame.select(core or "row")

    def _features(self, frame: pl.DataFrame) -> pl.DataFrame:
        features = frame.drop(*_BOOKKEEPING, strict=False)
        if not self.foreign:
            self.dropped["addresses, source port and times"] = "identifiers"
            features = columns.lean(columns.of_flows(features))
        elif "start" in frame.columns:
            self.dropped["start"] = columns.CLOCK
        by_hand = {labels.key(name) for name in self.options.drop}
        for name in features.columns:
            if reason := "named by --drop" if labels.key(name) in by_hand else columns.barred_by_name(name):
                self.dropped[name] = reason
        return features.drop(self.dropped, strict=False)


def _context(core: pl.DataFrame) -> pl.DataFrame:
    from wirelex.language.context import CONTEXT_COLUMNS, add_context  # compiled, so slow to import

    if any(name not in core.columns or core[name].is_null().all() for name in ("start", "src_lo", "dst_lo")):
        raise WirelexError("Context words need each flow's time and addresses, which the input lacks: --no-context.")
    return add_context(core).select(CONTEXT_COLUMNS)


def _check_same_columns(training: pl.DataFrame, test: pl.DataFrame) -> None:
    def lacking(frame: pl.DataFrame, other: pl.DataFrame) -> list[str]:
        usual = [column.name for column in other if column.null_count() < len(other) / 2]
        return [name for name in usual if name not in frame.columns or frame[name].is_null().all()]

    shared = [name for name in training.columns if name in test.columns and test[name].is_not_null().any()]
    differences = {
        "it lacks": lacking(test, training),
        "only it has": lacking(training, test),
        "one has text and the other numbers in": [
            name for name in shared if training[name].dtype.is_numeric() != test[name].dtype.is_numeric()
        ],
    }
    if found := [f"{how} {', '.join(names)}" for how, names in differences.items() if names]:
        raise WirelexError(
            f"The test input's columns differ from the training input's: {'; '.join(found)}. "
            "Give tables of one kind, or leave those columns out with --drop."
        )


def _in_order(about: pl.DataFrame) -> pl.DataFrame:
    """Add `order` and `weekday`, and make `day` the date where a row has a time."""
    time = pl.col("start").cast(pl.Datetime("us"))
    named = pl.col("day").str.to_lowercase().replace_strict(_WEEKDAYS, range(1, 8), default=None, return_dtype=pl.Int8)
    about = about.with_columns(
        weekday=pl.coalesce(named, time.dt.weekday()), day=pl.coalesce(time.dt.date().cast(pl.String), "day")
    )
    return about.with_columns(order=pl.arg_sort_by("start", "weekday", "day", "file", "row").arg_sort())


def _classify(about: pl.DataFrame, options: DataOptions) -> tuple[pl.DataFrame, str]:
    """Give each label one spelling, its commonest, and add `family`. Labels of neither class become null."""
    found = about["label"].value_counts().sort("count", "label", descending=[True, False])["label"].to_list()
    normals = _normal_labels(found, options.normal)
    commonest = {labels.key(label): label for label in reversed(found)}
    attacks = {
        label: commonest[labels.key(label)] for label in found if label not in normals and not labels.is_neither(label)
    }
    spelling = dict.fromkeys(normals, normals[0]) | attacks
    families = {label: labels.family(label) for label in attacks.values()} | {normals[0]: labels.NORMAL_FAMILY}
    label = pl.col("label").replace_strict(spelling, default=None, return_dtype=pl.String)
    family = label.replace_strict(families, default=None, return_dtype=pl.String)
    return about.with_columns(label=label, family=family), normals[0]


def _normal_labels(found: list[str], chosen: str | None) -> list[str]:
    keys = {labels.key(label) for label in found} - {""}
    if not keys:
        raise WirelexError("The label column is empty. Name the right one with --label.")
    if len(keys) > _MOST_LABELS:
        raise WirelexError(f"The label column has {len(keys):,} values, too many for classes. Name it with --label.")
    if chosen is None and keys in ({"0", "1"}, {"false", "true"}):
        chosen = min(keys)
    normals = [
        label for label in found if labels.is_normal(label) or (chosen and labels.key(label) == labels.key(chosen))
    ]
    shown = ", ".join(found[:12]) + (f" and {len(found) - 12:,} more" if len(found) > 12 else "")
    if chosen and labels.key(chosen) not in keys:
        raise UsageError(f"--normal {chosen}: no row has that label. The labels are: {shown}.")
    if not normals and len(keys) == 1:
        raise WirelexError(f"The input has one class only, {shown}. Training needs normal traffic and an attack.")
    if not normals:
        raise WirelexError(f"No label stands for normal traffic. Name it with --normal; the labels are: {shown}.")
    return sorted(normals, key=lambda label: labels.key(label).endswith("attempted"))


def _wanted_rows(about: pl.DataFrame, options: DataOptions) -> tuple[Rows, Counter[str]]:
    tests = {"labelled as neither normal nor attack": pl.col("label").is_not_null()}
    if options.days:
        tests["not of --days"] = pl.any_horizontal(_of_day(about, day) for day in options.days) | pl.col("given_test")
    if options.classes:
        tests["not of --classes"] = pl.any_horizontal(_of_class(about, name) for name in options.classes)
    left_out: Counter[str] = Counter()
    rest = about.with_row_index("index")
    for reason, test in tests.items():
        before, rest = len(rest), rest.filter(test)
        left_out[reason] = before - len(rest)
    if options.max_rows is not None:
        before, rest = len(rest), rest[proportional(rest["label"], options.max_rows)]
        left_out["beyond --max-rows"] = before - len(rest)
    return rest["index"].to_numpy().astype(np.int64), +left_out


def _of_day(about: pl.DataFrame, day: str) -> pl.Expr:
    weekdays = [number for number, name in enumerate(_WEEKDAYS, 1) if len(day) > 1 and name.startswith(day.lower())]
    test = pl.col("weekday").is_in(weekdays) | (pl.col("day") == day)
    if about.filter(test).is_empty():
        known = ", ".join(about.sort("order")["day"].drop_nulls().unique(maintain_order=True).head(14))
        cause = f"The days are: {known}" if known else "The input has no times, and no day in its file names"
        raise UsageError(f"--days {day}: no row is of that day. {cause}.")
    return test


def _of_class(about: pl.DataFrame, name: str) -> pl.Expr:
    """A label if one is spelt so, and else a family."""
    for column in ("label", "family"):
        found = about[column].drop_nulls().unique().sort()
        if matches := [value for value in found if labels.key(value) == labels.key(name)]:
            return pl.col(column).is_in(matches)
    if labels.is_normal(name):
        return pl.col("family") == labels.NORMAL_FAMILY
    known = ", ".join(about["label"].drop_nulls().unique().sort())
    raise UsageError(f"--classes {name}: no label or family is spelt so. The labels are: {known}.")


def _under_task(about: pl.DataFrame, normal: str, task: str) -> pl.DataFrame:
    lone_attack = about["label"].n_unique() == 2  # keeps its name, which tells `detect` its kind
    attack = {"fine": pl.col("label"), "family": pl.col("family"), "binary": pl.lit(ATTACK)}[task]
    if task == "binary" and lone_attack:
        attack = pl.col("label")
    named = pl.when(pl.col("label") == normal).then(pl.col("label")).otherwise(attack)
    return about.with_columns(named.alias("class")).drop("weekday")


def _check_two_classes(about: pl.DataFrame, normal: str) -> None:
    classes = about["class"].unique().sort().to_list()
    if len(classes) < 2 or normal not in classes:
        has = f"one class only, {classes[0]}" if len(classes) == 1 else "no normal traffic"
        raise WirelexError(f"The rows to learn from have {has}. Training needs normal traffic and an attack.")

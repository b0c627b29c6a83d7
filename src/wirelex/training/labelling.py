"""Each row's class, family, day and place in time, and which rows a user has asked for."""

from collections import Counter

import numpy as np
import polars as pl

from wirelex.errors import UsageError, WirelexError
from wirelex.readers.times import DAYS
from wirelex.schema import labels
from wirelex.schema.kinds import Kind
from wirelex.training.sampling import Rows, proportional

ATTACK = "attack"

_MOST_LABELS = 250
_FLAGS = ({"0", "1"}, {"false", "true"})


def in_order(about: pl.DataFrame) -> pl.DataFrame:
    """Add `order` and `weekday`, and make `day` the date where a row has a time."""
    time = pl.col("start").cast(pl.Datetime("us"))
    named = pl.col("day").str.to_lowercase().replace_strict(DAYS, range(1, 8), default=None, return_dtype=pl.Int8)
    about = about.with_columns(
        weekday=pl.coalesce(named, time.dt.weekday()), day=pl.coalesce(time.dt.date().cast(pl.String), "day")
    )
    return about.with_columns(order=pl.arg_sort_by("start", "weekday", "day", "file", "row").arg_sort())


def classify(
    about: pl.DataFrame, normal: str | None, known: tuple[str, ...] = ()
) -> tuple[pl.DataFrame, str, dict[str, str]]:
    """Give each label one spelling, its commonest, and add `family`. Labels of neither class become null.

    Returns the rows, the normal label, and the labels that were respelt.
    """
    found = about["label"].value_counts().sort("count", "label", descending=[True, False])["label"].to_list()
    implied = [known[0]] if known and _imply_normal(found, normal, known) else []
    normals = _normal_labels(found + implied, normal or next(iter(implied), None))
    commonest = {labels.key(label): label for label in reversed(found)}
    attacks = {
        label: commonest[labels.key(label)] for label in found if label not in normals and not labels.is_neither(label)
    }
    spelling = dict.fromkeys(normals, normals[0]) | attacks
    families = {label: labels.family(label) for label in attacks.values()} | {normals[0]: labels.NORMAL_FAMILY}
    merged = {label: spelt for label, spelt in spelling.items() if label != spelt}
    label = pl.col("label").replace_strict(spelling, default=None, return_dtype=pl.String)
    family = label.replace_strict(families, default=None, return_dtype=pl.String)
    return about.with_columns(label=label, family=family), normals[0], merged


def _imply_normal(found: list[str], chosen: str | None, known: tuple[str, ...]) -> bool:
    """Rows added to a model need no normal ones among them. But of several unknown labels, one may stand for normal."""
    keys, known_keys = (
        {labels.key(label) for label in found if not labels.is_neither(label)},
        set(map(labels.key, known)),
    )
    if chosen is not None:
        return labels.key(chosen) == labels.key(known[0])
    unknown = [key for key in sorted(keys - known_keys) if labels.kind(key) is Kind.ANOMALY]
    if not unknown or len(keys) == 1 or labels.key(known[0]) in keys:
        return True
    if keys not in _FLAGS and not any(map(labels.is_normal, keys)):
        raise WirelexError(
            f"The model knows no label {unknown[0]}. If it stands for normal traffic, give --normal {unknown[0]}; "
            f"if all labels are attacks, give --normal {known[0]}."
        )
    return False


def _normal_labels(found: list[str], chosen: str | None) -> list[str]:
    keys = {labels.key(label) for label in found} - {""}
    if not keys:
        raise WirelexError("The label column is empty. Name the right one with --label.")
    if len(keys) > _MOST_LABELS:
        raise WirelexError(f"The label column has {len(keys):,} values, too many for classes. Name it with --label.")
    if chosen is None and keys in _FLAGS:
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


def wanted_rows(
    about: pl.DataFrame, days: tuple[str, ...], classes: tuple[str, ...], max_rows: int | None
) -> tuple[Rows, Counter[str]]:
    tests = {"labelled as neither normal nor attack": pl.col("label").is_not_null()}
    if days:
        tests["not of --days"] = pl.any_horizontal(_of_day(about, day) for day in days) | pl.col("given_test")
    if classes:
        tests["not of --classes"] = pl.any_horizontal(_of_class(about, name) for name in classes)
    left_out: Counter[str] = Counter()
    rest = about.with_row_index("index")
    for reason, test in tests.items():
        before, rest = len(rest), rest.filter(test)
        left_out[reason] = before - len(rest)
    if max_rows is not None:
        before, rest = len(rest), rest[proportional(rest["label"], max_rows)]
        left_out["beyond --max-rows"] = before - len(rest)
    return rest["index"].to_numpy().astype(np.int64), +left_out


def _of_day(about: pl.DataFrame, day: str) -> pl.Expr:
    weekdays = [number for number, name in enumerate(DAYS, 1) if len(day) > 1 and name.startswith(day.lower())]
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


def under_task(about: pl.DataFrame, normal: str, task: str) -> pl.DataFrame:
    lone_attack = about["label"].n_unique() == 2  # keeps its name, which tells `detect` its kind
    attack = {"fine": pl.col("label"), "family": pl.col("family"), "binary": pl.lit(ATTACK)}[task]
    if task == "binary" and lone_attack:
        attack = pl.col("label")
    named = pl.when(pl.col("label") == normal).then(pl.col("label")).otherwise(attack)
    return about.with_columns(named.alias("class")).drop("weekday")


def check_two_classes(about: pl.DataFrame, normal: str) -> None:
    classes = about["class"].unique().sort().to_list()
    if len(classes) < 2 or normal not in classes:
        has = f"one class only, {classes[0]}" if len(classes) == 1 else "no normal traffic"
        raise WirelexError(f"The rows to learn from have {has}. Training needs normal traffic and an attack.")

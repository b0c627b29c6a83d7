"""What is wrong with a labelled table, found before any training."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from wirelex.schema.labels import key
from wirelex.training.examples import Examples
from wirelex.training.sampling import Rows, levelled

RARE = 100  # a class with fewer rows
GIVEAWAY = 0.95  # a column that alone parts normal from attack this well is likelier a leak than a finding

_FINGERPRINT = re.compile(r".*(initwindow|lastwindow|headermin|ttl)")
_JUDGED_ROWS = 20_000
_BINS = 64
_NAMED = 6


@dataclass(frozen=True)
class Audit:
    rows: int
    columns: list[str]
    classes: dict[str, int]
    left_out: dict[str, int]  # rows, by reason
    merged: dict[str, str]  # labels that count as another
    dropped: dict[str, str]  # columns, with the reason
    missing: dict[str, int]
    infinite: dict[str, int]
    constant: list[str]
    duplicates: int  # rows that repeat an earlier row's features
    conflicts: int  # rows whose features also occur under another class
    rare: dict[str, int]
    alone: dict[str, float]  # each column's balanced accuracy at telling attack from normal by itself, best first
    fingerprints: list[str]

    def findings(self) -> Iterator[tuple[str, str]]:
        """Each check and its result."""
        yield "Rows", f"{self.rows:,} in {len(self.classes)} classes, with {len(self.columns)} columns"
        if self.left_out:
            yield "Rows left out", "; ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        if self.merged:
            yield "Labels merged", "; ".join(_by_reason({old: f"as {new}" for old, new in self.merged.items()}))
        yield "Columns dropped", "; ".join(_by_reason(self.dropped)) or "none"
        yield "Missing values", _counts(self.missing)
        yield "Infinite values", _counts(self.infinite) + (", counted as missing too" if self.infinite else "")
        yield "Constant columns", _some(self.constant)
        yield "Duplicates", f"{self.duplicates:,} rows ({self.duplicates / self.rows:.1%}) repeat an earlier row"
        yield "Conflicting labels", f"{self.conflicts:,} rows have a twin of another class"
        yield "Rare classes", _counts(self.rare)
        leaks = [f"{name} ({share:.2f})" for name, share in self.alone.items() if share >= GIVEAWAY]
        best, share = next(iter(self.alone.items()))
        if leaks:
            yield "Columns that may leak", f"alone, each tells attack from normal: {_some(leaks)}. Try --drop"
        else:
            yield "Columns that may leak", f"none alone tells attack from normal; {best} does best ({share:.2f})"
        if self.fingerprints:
            yield "Test-bed shortcuts", f"{_some(self.fingerprints)} can name the machine that sent a flow. Try --drop"


def audit(examples: Examples, training: Rows) -> Audit:
    """Single columns are judged on the `training` rows alone, since a user may drop some on reading this."""
    features = examples.features
    twins = examples.about.select("class", twin=features.hash_rows())
    classes = dict(examples.about["class"].value_counts().sort("count", "class", descending=[True, False]).iter_rows())
    missing = {column.name: column.null_count() for column in features}
    return Audit(
        rows=len(examples),
        columns=features.columns,
        classes=classes,
        left_out=dict(examples.left_out),
        merged=examples.merged,
        dropped=examples.dropped,
        missing={name: count for name, count in missing.items() if count > 0},
        infinite=dict(examples.infinite),
        constant=[column.name for column in features if column.eq_missing(column[0]).all()],
        duplicates=len(twins) - twins["twin"].n_unique(),
        conflicts=len(twins.filter(pl.col("twin").is_in(_repeated(twins.unique()["twin"]).implode()))),
        rare={name: count for name, count in reversed(classes.items()) if count < RARE},
        alone=_alone(examples.take(training[levelled(pl.Series(examples.is_attack[training]), _JUDGED_ROWS)])),
        fingerprints=[name for name in features.columns if _FINGERPRINT.fullmatch(key(name))],
    )


def _repeated(values: pl.Series) -> pl.Series:
    return values.filter(values.is_duplicated())


def _alone(sample: Examples) -> dict[str, float]:
    """A look-up table from each column's bins to a side, learned on half the rows and tried on the others."""
    is_attack = sample.is_attack
    side = 2 * (np.random.default_rng(0).random(len(sample)) < 0.5) + is_attack
    shares = {}
    for column in sample.features:
        few = column.n_unique() <= _BINS or not column.dtype.is_numeric()
        ranks = column.rank("dense") if few else column.rank("min").cast(pl.Int64) * _BINS // len(column) + 1
        bins = ranks.fill_null(0).to_numpy().astype(np.int64)
        counts = np.bincount(4 * bins + side, minlength=4 * (bins.max() + 1)).reshape(-1, 4)
        normal, attack, tried_normal, tried_attack = (counts / counts.sum(axis=0).clip(1)).T
        shares[column.name] = float(np.where(attack > normal, tried_attack, tried_normal).sum() / 2)
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _by_reason(dropped: dict[str, str]) -> Iterator[str]:
    for reason in dict.fromkeys(dropped.values()):
        yield f"{_some([name for name in dropped if dropped[name] == reason])} ({reason})"


def _counts(counts: dict[str, int]) -> str:
    return _some([f"{name} ({count:,})" for name, count in counts.items()])


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "") or "none"

"""From the readers' batches to one table of features and one of what is known about each row."""

from collections.abc import Iterable

import polars as pl

from wirelex.errors import WirelexError
from wirelex.schema import labels
from wirelex.schema.batch import CORE
from wirelex.schema.flows import COLUMNS
from wirelex.training import columns

_BOOKKEEPING = ("file", "row", "dialect", "label", "day")
# Other tables may be samples, in which the gaps between flows give the label away.
_WHOLE_TRAFFIC = {"wirelex", "zeek", "suricata", "argus", "netflow", "nfstream"}


class Tables:
    """Joins the readers' batches, keeping of each only what training needs."""

    def __init__(self, drop: tuple[str, ...], context: bool | None) -> None:
        self.drop, self.context = drop, context
        self.foreign: bool | None = None  # whether the tables are in columns of their own, such as NSL-KDD's
        self.ours = set(COLUMNS)  # columns whose meaning we know
        self.dropped: dict[str, str] = {}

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
        unwanted = columns.named(self.drop, [*joined.columns, *self.dropped])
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
            texts = frame.drop(*_BOOKKEEPING, "uid", strict=False).select(pl.selectors.string()).columns
            hint = f" Its columns of text are: {', '.join(texts[-8:])}." if texts else ""
            raise WirelexError(f"{name}: has no label column. If it goes by another name, give --label COLUMN.{hint}")
        foreign = frame["dialect"][0] == "other"
        if self.foreign not in (None, foreign):
            raise WirelexError(f"{name}: its columns differ from the other inputs': only one of them is a flow table.")
        self.foreign = foreign
        features = self._features(frame)
        reals = pl.selectors.float()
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
        by_hand = {labels.key(name) for name in self.drop}
        for name in features.columns:
            if reason := "named by --drop" if labels.key(name) in by_hand else columns.barred_by_name(name):
                self.dropped[name] = reason
        return features.drop(self.dropped, strict=False)


def _context(core: pl.DataFrame) -> pl.DataFrame:
    from wirelex.language.context import CONTEXT_COLUMNS, add_context  # compiled, so slow to import

    if any(name not in core.columns or core[name].is_null().all() for name in ("start", "src_lo", "dst_lo")):
        raise WirelexError("Context words need each flow's time and addresses, which the input lacks: --no-context.")
    return add_context(core).select(CONTEXT_COLUMNS)


def check_same_columns(training: pl.DataFrame, test: pl.DataFrame) -> None:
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

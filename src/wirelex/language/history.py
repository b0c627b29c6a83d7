"""Recent history by key, declared in Polars expressions and kept in tallies."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from wirelex.language.tally import Tally
from wirelex.schema.flows import SECOND

_FORGOTTEN_AFTER = 5  # memories, by when a sum has faded to under a hundredth
_MIXER = pl.lit(0x9E3779B97F4A7C15, pl.UInt64)


def fingerprint(*parts: str | pl.Expr) -> pl.Expr:
    """One UInt64 that stands for the values together."""
    hashes = [(pl.col(part) if isinstance(part, str) else part).hash() for part in parts]
    combined = hashes[0]
    for following in hashes[1:]:
        combined = combined * _MIXER + following
    return combined


@dataclass(frozen=True)
class Watch:
    """What to remember of each key. Every name in `sums` and `distinct` becomes a column."""

    key: Sequence[str | pl.Expr]
    memory: int  # microseconds in which a sum fades by a factor of e
    sums: Mapping[str, pl.Expr] = field(default_factory=dict)
    # Each value counts once, faded by the time since the key last had it. Nulls do not count.
    distinct: Mapping[str, pl.Expr] = field(default_factory=dict)
    passing: pl.Expr | None = None  # rows that are not worth room for a key or a value that is new
    rhythm: bool = False  # also give `streak`, `since`, `gap`, `period` and `jitter`: see Readings


class History:
    def __init__(self, name: str, watch: Watch, evicted: Counter[str]) -> None:
        self._watch = watch
        self._names = [*watch.sums, *watch.distinct]
        tally = partial(Tally, name, evicted, memory=watch.memory, horizon=_FORGOTTEN_AFTER * watch.memory)
        self._sums = tally(width=len(self._names))
        self._seen = {item: tally() for item in watch.distinct}
        self._inputs = [
            fingerprint(*watch.key).alias("key"),
            pl.col("start").fill_null(0),
            (pl.lit(False) if watch.passing is None else watch.passing.fill_null(False)).alias("passing"),
            *(value.cast(pl.Float32).fill_null(0).alias(name) for name, value in watch.sums.items()),
            *(pl.when(item.is_not_null()).then(item.hash()).alias(name) for name, item in watch.distinct.items()),
        ]

    def add(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Each row's `key`, `recent` (the key's fading count of rows) and watched columns, the row included."""
        inputs = rows.select(self._inputs)
        keys, times, passing = (inputs[name].to_numpy() for name in ("key", "start", "passing"))
        values = np.zeros((len(self._names), len(rows)), np.float32)
        for value, name in zip(values, self._names, strict=True):
            if name in self._seen:
                given = inputs[name].is_not_null().to_numpy() if inputs[name].has_nulls() else slice(None)
                items = keys[given] * np.uint64(3) + inputs[name].drop_nulls().to_numpy()
                # A value that comes again gives back what has faded of it.
                gaps = self._seen[name].add(items, times[given], passing=passing[given]).gap
                value[given] = np.nan_to_num(-np.expm1(gaps * (-SECOND / self._watch.memory)), nan=1)
            else:
                value[:] = inputs[name].to_numpy()
        readings = self._sums.add(keys, times, values, passing)
        columns = {"key": keys, "recent": readings.count, **dict(zip(self._names, readings.sums, strict=True))}
        if self._watch.rhythm:
            columns |= {"streak": readings.rows, "since": readings.since}
            columns |= {"gap": readings.gap, "period": readings.period, "jitter": readings.jitter}
        return pl.DataFrame(columns, nan_to_null=self._watch.rhythm)

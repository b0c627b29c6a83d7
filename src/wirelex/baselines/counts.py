"""The counts of a baseline: tables that add up, fade and stay bounded.

Age is measured in *ticks*, the hours in which the site was watched, so a pause in the recording fades nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from wirelex.baselines.sentences import HOST, PEER, SERVICE
from wirelex.language.history import fingerprint

HALF_LIFE = 14 * 24  # ticks
MOST_ROWS = 3_000_000  # of a table
CLOCK_BIT = pl.lit(2, pl.UInt32).pow(pl.col("hour"))
_MOST_PEERS = 2000  # of one host on one service
_FORGOTTEN = 0.1  # what is left of one visit after 46 days

_KEYS = {
    "watch": ("hour",),  # how often each hour of the day was watched
    "hosts": HOST,
    "services": (*HOST, *SERVICE),
    "times": (*HOST, *SERVICE, "hour"),
    "peers": (*HOST, *SERVICE, *PEER),
}
# `hours`: clock hours in which it was said. `clock`: a bit for each hour of the day. `last`: the latest tick.
_VALUES = {
    "watch": ("hours",),
    "hosts": ("hours", "last"),
    "services": ("hours", "visits", "clock", "last"),
    "times": ("hours", "visits"),
    "peers": ("hours", "size", "clock", "last"),
}
_TYPES = {
    **dict.fromkeys((*HOST, *PEER), pl.UInt64),
    **{"offers": pl.Boolean, "protocol": pl.UInt8, "port": pl.UInt16, "hour": pl.UInt8},
    **{"hours": pl.Float32, "visits": pl.Float32, "size": pl.Float32, "clock": pl.UInt32, "last": pl.Int32},
}
SCHEMAS = {name: pl.Schema({column: _TYPES[column] for column in (*_KEYS[name], *_VALUES[name])}) for name in _KEYS}
_FADING = ("hours", "visits", "size")
_ADDED = {
    "hours": pl.col("hours").cast(pl.Float64).sum(),
    "visits": pl.col("visits").cast(pl.Float64).sum(),
    "size": pl.col("size").max(),
    "clock": pl.col("clock").bitwise_or(),
    "last": pl.col("last").max(),
}


def added(rows: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    """One row a key, with the counts of its rows together."""
    totals = (total for name, total in _ADDED.items() if name in rows.columns)
    return rows.lazy().group_by(key).agg(totals).collect(engine="streaming")


def fading(ticks: pl.Expr) -> pl.Expr:
    return 0.5 ** (ticks / HALF_LIFE)


@dataclass(frozen=True)
class Counts:
    tables: Mapping[str, pl.DataFrame]
    now: int  # the tick that the counts are faded to

    @classmethod
    def empty(cls, now: int = 0) -> Self:
        return cls({name: schema.to_frame() for name, schema in SCHEMAS.items()}, now)

    @classmethod
    def of_visits(cls, visits: pl.DataFrame, now: int) -> Self:
        """Takes whole hours of visits: sentences with a `tick`, one for each host, service, peer and tick.

        Keys repeat in its tables until it is merged.
        """
        weight = fading(now - pl.col("tick"))
        peers = visits.with_columns(
            hours=weight,
            visits=weight,
            size=pl.col("size") * weight,
            clock=CLOCK_BIT,
            last=pl.col("tick"),
        )
        services = added(peers, (*HOST, *SERVICE, "tick", "hour")).with_columns(hours=weight)
        rows = {"hosts": services.unique((*HOST, "tick")), "services": services, "times": services, "peers": peers}
        return cls({**cls.empty().tables, **{name: _columns(name, each) for name, each in rows.items()}}, now)

    @classmethod
    def of_watch(cls, ticks: pl.DataFrame, now: int) -> Self:
        """Takes the `tick` and `hour` of each hour watched."""
        watch = _columns("watch", ticks.with_columns(hours=fading(now - pl.col("tick"))))
        return cls({**cls.empty().tables, "watch": watch}, now)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """All together, faded to the latest of them."""
        now = max(part.now for part in parts)
        tables = {}
        for name, schema in SCHEMAS.items():
            faded = pl.col(column for column in _FADING if column in schema)
            rows = [part.tables[name].with_columns(faded * 0.5 ** ((now - part.now) / HALF_LIFE)) for part in parts]
            tables[name] = _bounded(name, _columns(name, added(pl.concat(rows), _KEYS[name])))
        return cls(tables, now)

    def remembered(self) -> Self:
        """Without what has faded away, and in order."""
        kept = {
            name: rows.filter(pl.col("hours") >= _FORGOTTEN).sort(_KEYS[name]) for name, rows in self.tables.items()
        }
        return type(self)(kept, self.now)

    @property
    def rows(self) -> int:
        return sum(map(len, self.tables.values()))


def _columns(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(SCHEMAS[name].names()).cast(SCHEMAS[name])


def _bounded(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """The least heard go first. A service's `visits` still count its lost peers, as strangers."""
    order = ("hours", *_KEYS[name])
    if name == "peers":
        service = fingerprint(*_KEYS["services"])
        is_crowded = rows.select(pl.len().over(service) > _MOST_PEERS).to_series()
        crowds = rows.filter(is_crowded).sort(order, descending=True)
        rows = pl.concat([rows.filter(~is_crowded), crowds.filter(pl.int_range(pl.len()).over(service) < _MOST_PEERS)])
    return rows if len(rows) <= MOST_ROWS else rows.top_k(MOST_ROWS, by=order)

"""Tells which flows belong to the attacks in the learning data, so that they are not learned."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from wirelex.baselines.recording import NO_FLOW
from wirelex.detection.behaviour import Episode
from wirelex.language.context import HOSTS
from wirelex.language.history import fingerprint
from wirelex.schema.flows import HOUR
from wirelex.schema.kinds import Kind

_FIELDS = {
    "sources": HOSTS["src"].hash(),
    "targets": HOSTS["dst"].hash(),
    "ports": pl.col("dst_port").hash(),
}
_MOST_COMBINATIONS = 1024
_CROWD = 100


def is_crowd(episode: Episode) -> bool:
    """Whether it is the work of many outsiders, such as the Internet's background.

    Their flows cannot be told from a public service's clients, and they teach only that strangers come to it.
    """
    return episode.behaviour.background or (not episode.by_insiders and episode.distinct("sources") > _CROWD)


def in_attack(episodes: Iterable[Episode]) -> pl.Expr:
    """True of the flows between an episode's sources and targets, on its ports, in the clock hours that it spans.

    Where an episode has too many sources, targets or ports to list, any will do. A beacon's flows count at any hour,
    since it goes on calling while it is too irregular to be noticed.
    """
    by_fields = defaultdict(list)
    for episode in episodes:
        if episode.first is not None and episode.last is not None and (listed := _listed(episode)):
            values = [list(episode.varieties[name].hashes) for name in listed]
            if episode.behaviour.kind is not Kind.BEACON or len(listed) < len(_FIELDS):
                listed, values = (
                    (*listed, "hours"),
                    [*values, list(range(episode.first // HOUR, episode.last // HOUR + 1))],
                )
            by_fields[listed].append(values)
    fields = _FIELDS | {"hours": pl.col("start") // HOUR}
    tests = [
        fingerprint(*(fields[name] for name in listed)).is_in(_keys(rows, listed).implode())
        for listed, rows in by_fields.items()
    ]
    return pl.any_horizontal(NO_FLOW, *tests)


def _keys(rows: list[list[list[int]]], listed: tuple[str, ...]) -> pl.Series:
    """Every combination of each row's values."""
    keys = pl.DataFrame({"row": range(len(rows))})
    for place, name in enumerate(listed):
        pairs = [(number, value) for number, row in enumerate(rows) for value in row[place]]
        schema = {"row": pl.Int64, name: pl.UInt64 if name in _FIELDS else pl.Int64}
        keys = keys.join(pl.DataFrame(pairs, schema, orient="row"), "row")
    return keys.select(fingerprint(*listed)).to_series()


def _listed(episode: Episode) -> tuple[str, ...]:
    """The fields with the fewest values, as many as can be listed together. One of them must be a host."""
    listed, combinations = [], 1
    for name in sorted(_FIELDS, key=episode.distinct):
        if episode.varieties[name].is_exact and 0 < combinations * episode.distinct(name) <= _MOST_COMBINATIONS:
            listed.append(name)
            combinations *= episode.distinct(name)
    return tuple(sorted(listed)) if set(listed) - {"ports"} else ()

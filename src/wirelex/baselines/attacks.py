"""Tells which flows belong to the attacks in the learning data, so that they are not learned."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from wirelex.detection.behaviour import Episode
from wirelex.language.context import HOSTS
from wirelex.language.history import fingerprint
from wirelex.schema.flows import HOUR

_FIELDS = {
    "sources": HOSTS["src"].hash(),
    "targets": HOSTS["dst"].hash(),
    "ports": pl.col("dst_port").hash(),
}
_MOST_COMBINATIONS = 4096
_CROWD = 100
_SLOT = pl.col("start") // HOUR


def is_crowd(episode: Episode) -> bool:
    """Whether it is the work of many outsiders, such as the Internet's background.

    Their flows cannot be told from a public service's clients, and they teach only that strangers come to it.
    """
    return episode.behaviour.background or (not episode.by_insiders and episode.distinct("sources") > _CROWD)


def in_attack(episodes: Iterable[Episode]) -> pl.Expr:
    """True of the flows between an episode's sources and targets, on its ports, in the clock hours that it spans.

    Where an episode has too many sources, targets or ports to list, any will do.
    """
    by_fields = defaultdict(list)
    for episode in episodes:
        if episode.first is not None and episode.last is not None and (listed := _listed(episode)):
            keys = pl.select(slot=pl.int_range(episode.first // HOUR, episode.last // HOUR + 1, dtype=pl.Int64))
            for name in listed:
                keys = keys.join(
                    pl.Series(name, list(episode.varieties[name].hashes), pl.UInt64).to_frame(), how="cross"
                )
            by_fields[listed].append(keys)
    tests = [
        fingerprint(_SLOT, *(_FIELDS[name] for name in listed)).is_in(
            pl.concat(keys).select(fingerprint("slot", *listed)).to_series().implode()
        )
        for listed, keys in by_fields.items()
    ]
    return pl.any_horizontal(pl.lit(False), *tests)


def _listed(episode: Episode) -> tuple[str, ...]:
    """The fields with the fewest values, as many as can be listed together. One of them must be a host."""
    listed, combinations = [], 1
    for name in sorted(_FIELDS, key=episode.distinct):
        if episode.varieties[name].is_exact and 0 < combinations * episode.distinct(name) <= _MOST_COMBINATIONS:
            listed.append(name)
            combinations *= episode.distinct(name)
    return tuple(sorted(listed)) if set(listed) - {"ports"} else ()

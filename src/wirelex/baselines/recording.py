"""The learning data, kept on disk until the detectors have said which of it are attacks."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import polars as pl

from wirelex.baselines.sentences import SPOKEN, between_hosts
from wirelex.language.context import HOSTS
from wirelex.schema.addresses import from_halves
from wirelex.schema.flows import HOUR

Span = tuple[int, int]  # the first and the last flow of a stretch without a pause

# False of every recorded flow. Polars can fail to filter a large frame by a test that names no column.
NO_FLOW = pl.col("start").is_null()
PIECE_ROWS = 1 << 18
_LONGEST_SILENCE = 18  # hours. A longer one is a pause in the recording, and not a quiet night.


class Recording:
    """Its pieces have a fixed size, so nothing learned depends on how the flows came in batches."""

    def __init__(self, folder: Path, known: Sequence[Span] = (), extra: Sequence[str] = ()) -> None:
        """Flows within the `known` spans are passed over, since counting a thing twice would make it familiar."""
        self.flows = self.repeated = 0
        self._folder, self._extra = folder, extra
        self._is_known = pl.any_horizontal(NO_FLOW, *(pl.col("start").is_between(*span) for span in known))
        self._files: list[Path] = []
        self._held: list[pl.DataFrame] = []
        self._slots = pl.DataFrame(schema=dict.fromkeys(("slot", "first", "last"), pl.Int64))

    def add(self, flows: pl.DataFrame) -> None:
        placed = between_hosts(flows)
        given = placed.select(*SPOKEN, *(flows[name].gather(placed["serial"]) for name in self._extra))
        rows = given.filter(~self._is_known)
        self.repeated += len(given) - len(rows)
        self.flows += len(rows)
        times = rows.select(slot=pl.col("start") // HOUR, first="start", last="start")
        self._slots = pl.concat([self._slots, times]).group_by("slot").agg(pl.min("first"), pl.max("last"))
        self._held.append(rows)
        while self.flows >= (len(self._files) + 1) * PIECE_ROWS:
            held = pl.concat(self._held)
            self._files.append(self._folder / f"{len(self._files)}.arrow")
            held.head(PIECE_ROWS).write_ipc(self._files[-1], compression="lz4")
            self._held = [held.slice(PIECE_ROWS)]

    def pieces(self) -> Iterator[pl.DataFrame]:
        yield from map(pl.read_ipc, self._files)
        if self._held:
            yield pl.concat(self._held).rechunk()

    def hours(self, first_tick: int) -> pl.DataFrame:
        """Each clock hour watched: `slot`, `tick`, `hour` of the day, and its `first` and `last` flow, if any."""
        gap = pl.col("slot").diff()
        busy = self._slots.sort("slot").with_columns(run=(gap > _LONGEST_SILENCE).fill_null(False).cum_sum())
        runs = busy.group_by("run").agg(slot=pl.int_range(pl.min("slot"), pl.max("slot") + 1))
        hours = runs.explode("slot").join(busy.drop("run"), "slot", "left").sort("slot")
        return hours.with_columns(
            tick=pl.int_range(pl.len(), dtype=pl.Int64) + first_tick, hour=(pl.col("slot") % 24).cast(pl.UInt8)
        )

    def addresses(self, hashes: Collection[int]) -> dict[int, str]:
        """The targets that have these hashes, as an episode's varieties hold them."""
        found: dict[int, str] = {}
        wanted = pl.Series(list(hashes), dtype=pl.UInt64).implode()
        for piece in self.pieces() if hashes else ():
            hosts = pl.concat(
                piece.select(HOSTS[side].hash().alias("hash"), high=f"{side}_hi", low=f"{side}_lo") for side in HOSTS
            )
            rows = hosts.filter(pl.col("hash").is_in(wanted)).unique().rows()
            found |= {hashed: str(from_halves(high, low)) for hashed, high, low in rows}
            if len(found) == len(hashes):
                break
        return found


def spans_of(hours: pl.DataFrame) -> list[Span]:
    return hours.group_by("run").agg(pl.min("first"), pl.max("last")).drop("run").sort("first").rows()


def time_watched(hours: pl.DataFrame) -> int:
    return sum(last - first for first, last in spans_of(hours))

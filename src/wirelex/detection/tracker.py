"""Runs one behaviour over its stream and gathers the rows that trip it into episodes."""

from collections import Counter, defaultdict
from dataclasses import replace

import polars as pl

from wirelex.detection.behaviour import Behaviour, Episode, Row
from wirelex.detection.variety import KEPT, Variety
from wirelex.language.history import History, fingerprint
from wirelex.language.tally import Tally
from wirelex.schema.addresses import address_text
from wirelex.schema.flows import DAY, HOUR, MINUTE

MOST_EPISODES = 50_000
LEAD_IN_ROWS = 100_000  # how far back, in the rows that a behaviour looks at, an episode finds its beginning
_LEAD_IN_MEMORIES = 3
_SAMPLED = (1, 2, 3, 30, 300)  # which of an episode's tripping rows become samples
_MOST_SAMPLES = 7
_DISORDER = MINUTE  # more than rows are ever out of order
_SETTLING = HOUR  # until then a background may be one attack by many hands
_MOST_PIECES = 32
# Rows without addresses cannot be told apart into attacks, so no pause parts them.
_EPISODE_TIME = pl.when(pl.col("dst_lo").is_not_null()).then("start").fill_null(0)
MEMBER = ("start", "end", "src_hi", "src_lo", "dst_hi", "dst_lo", "src_port", "dst_port", "protocol", "file", "row")


class Tracker:
    def __init__(self, behaviour: Behaviour, allowance: pl.Expr, evicted: Counter[str], keep_members: bool) -> None:
        self.behaviour = behaviour
        self.concerns = behaviour.where & pl.col("placed")
        self.members: list[pl.DataFrame] = []
        self._keep_members, self._evicted = keep_members, evicted
        self._allowance = allowance.alias("allowance")
        # Allowed rows are tracked apart, so they neither trip nor hide the others.
        self._history = History(
            behaviour.name, replace(behaviour.watch, key=[*behaviour.watch.key, "allowance"]), evicted
        )
        self._runs = Tally(behaviour.name, evicted, memory=behaviour.pause, horizon=behaviour.pause)
        self._subject = fingerprint(*behaviour.about, "allowance", *([pl.col("start") // DAY] * behaviour.background))
        self._totals = {
            "count": pl.lit(1),
            "from_home": pl.col("from_home"),
            "to_home": pl.col("to_home"),
            **behaviour.totals,
        }
        self._varieties = {
            **{"sources": pl.when(pl.col("src_lo").is_not_null()).then("src"), "ports": pl.col("dst_port")},
            **{"targets": pl.when(pl.col("dst_lo").is_not_null()).then("dst"), **behaviour.varieties},
        }
        self._measures = [
            pl.col(*MEMBER, "key", "place"),
            *(value.cast(pl.Int64).alias(f"total {name}") for name, value in self._totals.items()),
            *(value.alias(f"peak {name}") for name, value in behaviour.peaks.items()),
            *(value.alias(f"variety {name}") for name, value in self._varieties.items()),
        ]
        self._trips = behaviour.trips.fill_null(False) & ~pl.col("in_background")
        self._lead_in_time = _LEAD_IN_MEMORIES * behaviour.watch.memory
        self._rows_seen = 0
        self._settled = pl.Series(dtype=pl.Int64)
        self._waiting: list[pl.DataFrame] = []  # rows that may yet prove to be a lead-in
        self._pieces: list[pl.DataFrame] = []  # episodes, summed up a batch at a time
        self._samples: defaultdict[int, list[Row]] = defaultdict(list)

    def add(self, rows: pl.DataFrame) -> list[Row]:
        """Take the next rows that `concerns` holds for. Returns those that became samples."""
        if self.behaviour.prepare:
            rows = self.behaviour.prepare(rows)
        if rows.is_empty():
            return []
        rows = rows.with_columns(self._allowance)
        rows = rows.hstack(self._history.add(rows))
        if self.behaviour.belongs is not None and (rows := rows.filter(self.behaviour.belongs)).is_empty():
            return []
        rows = rows.with_row_index("place").with_columns(
            pl.col("place").cast(pl.Int64) + self._rows_seen, tripped=self._trips
        )
        self._rows_seen += len(rows)
        measured = rows.select(self._measures)
        samples = []
        if rows["tripped"].any():
            self._waiting.append(measured.filter(~rows["tripped"]))
            tripped = self._in_episodes(rows.filter("tripped"))
            samples = self._sample(tripped)
            if self.behaviour.background:
                self._settled = tripped.filter(pl.col("start") - pl.col("began") > _SETTLING)["serial"]
            self._gather(measured.filter(rows["tripped"]).hstack(tripped.select("episode")))
        else:
            self._waiting.append(measured)
        self._forget(rows["start"][-1])
        return samples

    def take_settled(self) -> pl.Series:
        """The serials of the rows just added that are part of a background which has gone on for a while."""
        settled, self._settled = self._settled, self._settled.clear()
        return settled

    def episodes(self) -> list[Episode]:
        if not self._pieces:
            return []
        self._compact()
        return sorted(map(self._episode, self._pieces[0].iter_rows(named=True)), key=lambda episode: episode.id)

    def _in_episodes(self, tripped: pl.DataFrame) -> pl.DataFrame:
        subjects = tripped.select(self._subject.alias("subject"), _EPISODE_TIME)
        runs = self._runs.add(subjects["subject"].to_numpy(), subjects["start"].to_numpy())
        episodes = subjects.with_columns(since=runs.since).select(
            episode=fingerprint("subject", "since"), nth=runs.rows, began="since"
        )
        return tripped.hstack(episodes)

    def _sample(self, tripped: pl.DataFrame) -> list[Row]:
        chosen = tripped.with_columns(notable=self.behaviour.notable.fill_null(False))
        chosen = chosen.filter(pl.col("nth").is_in(_SAMPLED) | pl.col("notable"))
        taken = []
        for row in chosen.filter(pl.int_range(pl.len()).over("episode") < _MOST_SAMPLES).iter_rows(named=True):
            if len(samples := self._samples[row["episode"]]) < _MOST_SAMPLES:
                samples.append(row)
                taken.append(row)
        return taken

    def _gather(self, tripped: pl.DataFrame) -> None:
        members = pl.concat([self._lead_in(tripped), tripped])
        if self._keep_members:
            self.members.append(members.select(*MEMBER, "episode"))
        varieties = [pl.col(f"variety {name}").drop_nulls().unique().hash() for name in self._varieties]
        self._pieces.append(_summed(members, varieties))
        if len(self._pieces) > _MOST_PIECES:
            self._compact()

    def _lead_in(self, tripped: pl.DataFrame) -> pl.DataFrame:
        """Take out the waiting rows that a tripping row of their key follows, and give those close before it."""
        waiting = pl.concat(self._waiting)
        concerned = waiting["key"].is_in(tripped["key"].unique().implode())
        if not concerned.any():
            return tripped.clear()
        near = waiting.filter(concerned)
        trips = tripped.select("key", "episode", trip_place="place", trip_start="start")
        trips = trips.filter(pl.col("key").is_in(near["key"].unique().implode()))
        followed = near.join_asof(
            trips, left_on="place", right_on="trip_place", by="key", strategy="forward", check_sortedness=False
        )
        taken = followed.filter(pl.col("episode").is_not_null())
        if not taken.is_empty():
            self._waiting = [waiting.filter(~(concerned & pl.col("place").is_in(taken["place"].implode())))]
        return taken.filter(
            pl.col("trip_place") - pl.col("place") <= LEAD_IN_ROWS,
            (pl.col("trip_start") - pl.col("start")).fill_null(0).abs() <= self._lead_in_time,
        ).select(tripped.columns)

    def _forget(self, now: int | None) -> None:
        """Drop the waiting rows that no later row can claim. That saves memory and changes no result."""
        first_place, first_time = self._rows_seen - LEAD_IN_ROWS, (now or 0) - self._lead_in_time - _DISORDER
        while self._waiting:
            oldest = self._waiting[0]
            is_live = (oldest["place"] >= first_place) & (oldest["start"] >= first_time).fill_null(True)
            if is_live.any():
                self._waiting[0] = oldest.filter(is_live) if is_live.sum() < 0.75 * len(oldest) else oldest
                break
            del self._waiting[0]
        if len(self._waiting) > _MOST_PIECES:
            self._waiting = [pl.concat(self._waiting).rechunk()]

    def _compact(self) -> None:
        varieties = [pl.col(f"variety {name}").explode().drop_nulls().unique() for name in self._varieties]
        episodes = _summed(pl.concat(self._pieces), varieties)
        if len(episodes) > MOST_EPISODES:
            episodes = episodes.sort("total count", "episode", descending=True)
            self._evicted[f"{self.behaviour.name} episodes"] += len(episodes) - MOST_EPISODES
            for dropped in episodes["episode"][MOST_EPISODES:]:
                self._samples.pop(dropped, None)
            episodes = episodes.head(MOST_EPISODES)
        # An episode that goes on after it was dropped may have no sample to be told by.
        self._pieces = [episodes.filter(pl.Series([bool(self._samples.get(id_)) for id_ in episodes["episode"]]))]

    def _episode(self, summed: Row) -> Episode:
        samples = self._samples[summed["episode"]]
        totals = {name: summed[f"total {name}"] for name in self._totals}
        varieties = {name: Variety(frozenset(summed[f"variety {name}"])) for name in self._varieties}
        return Episode(
            behaviour=self.behaviour,
            id=summed["episode"],
            allowance=samples[0]["allowance"],
            first=summed["start"],
            last=summed["end"],
            count=totals["count"],
            totals=totals,
            peaks={name: summed[f"peak {name}"] for name in self.behaviour.peaks},
            varieties=varieties,
            samples=samples,
            source=address_text(samples[0], "src") if varieties["sources"].count == 1 else None,
            target=address_text(samples[0], "dst") if varieties["targets"].count == 1 else None,
            by_insiders=totals["from_home"] == totals["count"],
            against_insiders=totals["to_home"] == totals["count"],
        )


def _summed(rows: pl.DataFrame, hashed_varieties: list[pl.Expr]) -> pl.DataFrame:
    """One row an episode, from its rows or from earlier sums of them."""
    return rows.group_by("episode").agg(
        pl.col("start").min(),
        pl.max_horizontal("end", "start").max(),
        pl.col("^total .*$").sum(),
        pl.col("^peak .*$").max(),
        *(hashes.bottom_k(KEPT) for hashes in hashed_varieties),
    )

"""Counts the recorded flows, trying the counts of the earlier part on the later part as it goes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from wirelex.baselines.baseline import MOST_SPANS, Baseline
from wirelex.baselines.budget import LEAST_PEAK, MOST_PEAKS, Trial
from wirelex.baselines.counts import Counts
from wirelex.baselines.expectations import Expectations
from wirelex.baselines.habits import Routine
from wirelex.baselines.recording import PIECE_ROWS, Recording, spans_of, time_watched
from wirelex.baselines.sentences import HOST, PEER, SERVICE, Sentences
from wirelex.baselines.stories import TOLD
from wirelex.detection.behaviour import Row
from wirelex.errors import WirelexError
from wirelex.language.history import fingerprint
from wirelex.schema.addresses import Network
from wirelex.schema.flows import HOUR
from wirelex.text import counted

FEWEST_HOURS, FEWEST_BUSY_HOURS, FEWEST_FLOWS = 10, 6, 100
_HELD_BACK = 1 / 3
_MOST_WAITING = 8 * PIECE_ROWS  # rows that are not merged yet, or visits of an hour that is not over
_MOST_TOLD = 5
_WORD = (*HOST, *SERVICE, *PEER)
_ADVICE = "A week is best, so that the baseline sees every hour and weekday."


@dataclass(frozen=True)
class Lesson:
    baseline: Baseline
    attack_flows: int  # kept out of it
    alarms: list[Row]  # the most surprising sentences that passed the threshold in the trial


def check_enough(recording: Recording, old: Baseline | None) -> None:
    if old and not recording.flows:
        cause = "is from a time that the old baseline has already learned" if recording.repeated else "holds no flows"
        raise WirelexError(f"Nothing to add: the input {cause}.")
    if old:
        return
    if not recording.flows:
        raise WirelexError("Too little data for a baseline: no flow has a time and the addresses of two hosts.")
    hours = recording.hours(0)
    watched, busy = time_watched(hours) / HOUR, hours["first"].count()
    if watched < FEWEST_HOURS or busy < FEWEST_BUSY_HOURS or recording.flows < FEWEST_FLOWS:
        raise WirelexError(
            f"Too little data: {counted(recording.flows, 'flows')} over {watched // 0.1 / 10:.1f} hours. "
            f"It needs at least {FEWEST_HOURS} hours and {FEWEST_FLOWS} flows, spread over {FEWEST_BUSY_HOURS} or more "
            f"clock hours (here {busy}). {_ADVICE}"
        )


def learn(
    recording: Recording,
    is_attack: pl.Expr,
    *,
    home: Sequence[Network],
    routines: tuple[Routine, ...],
    budget: float,
    old: Baseline | None,
    evicted: Counter[str],
) -> Lesson:
    hours = recording.hours(old.counts.now + 1 if old else 0)
    busy = hours.drop_nulls("first")["tick"]
    now, split = busy[-1], busy[int(len(busy) * (1 - _HELD_BACK))]
    before = [old.counts] if old else []
    parts = [*before, Counts.of_watch(hours.filter(pl.col("tick") < split), split)]
    trying: _Trying | None = None
    visits = _Visits(recording, is_attack, Sentences(home, evicted), hours)
    for piece in visits:
        parts.append(Counts.of_visits(piece.filter(pl.col("tick") < split), split))
        if (later := piece.filter(pl.col("tick") >= split)).height:
            if trying is None:
                parts = [Counts.merged(parts)]
                trying = _Trying(Expectations(parts[0]), split, now)
            trying.add(later)
            parts.append(Counts.of_visits(later, now))
        if sum(part.rows for part in parts[1:]) > max(parts[0].rows, _MOST_WAITING):
            parts = [Counts.merged(parts)]
    counts = Counts.merged([*parts, Counts.of_watch(hours.filter(pl.col("tick") >= split), now)]).remembered()
    if visits.spoken < (1 if old else FEWEST_FLOWS):
        raise WirelexError(
            f"Too little data for a baseline: home hosts speak in {visits.spoken:,} of the {recording.flows:,} flows "
            f"({visits.attacks:,} are attacks), and it needs {1 if old else FEWEST_FLOWS}. If the site's addresses are "
            "public, name them with --home."
        )
    trial = trying.trial() if trying else Trial()
    baseline = Baseline(
        counts=counts,
        routines=routines,
        trial=trial.after(old.trial, now - old.counts.now) if old else trial,
        budget=budget,
        home=tuple(home),
        flows=visits.spoken + (old.flows if old else 0),
        watched=time_watched(hours) + (old.watched if old else 0),
        spans=(*(old.spans if old else ()), *spans_of(hours))[-MOST_SPANS:],
    )
    return Lesson(baseline, visits.attacks, trying.above(baseline.threshold) if trying else [])


class _Visits:
    """The recording's visits, in pieces of whole hours."""

    def __init__(self, recording: Recording, is_attack: pl.Expr, sentences: Sentences, hours: pl.DataFrame) -> None:
        self.spoken = self.attacks = 0  # flows
        self._recording, self._is_attack, self._sentences = recording, is_attack, sentences
        self._tick = (pl.col("start") // HOUR).replace_strict(hours["slot"], hours["tick"], return_dtype=pl.Int64)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        carried: list[pl.DataFrame] = []
        for flows in self._recording.pieces():
            harmless = flows.filter(~self._is_attack.fill_null(False))
            sentences = self._sentences.of(harmless)
            self.attacks += len(flows) - len(harmless)
            self.spoken += sentences["flow"].n_unique()
            if sentences.is_empty():
                continue
            said = sentences.select(*_WORD, self._tick.alias("tick"), "hour", "peer_counts", "size")
            visits = pl.concat([*carried, said]).group_by(*_WORD, "tick", "hour", "peer_counts").agg(pl.max("size"))
            goes_on = (visits["tick"] == harmless.tail(1).select(self._tick).item()) & (len(visits) <= _MOST_WAITING)
            carried = [visits.filter(goes_on)]
            yield visits.filter(~goes_on)
        yield from carried


class _Trying:
    """Gathers how surprising the later visits are.

    An incident takes at least one of a host's hours, and a word that goes on all day is one incident, so the peaks
    above a threshold are about the incidents that it would raise, or more.
    """

    def __init__(self, expectations: Expectations, first: int, last: int) -> None:
        self._expectations = expectations
        self._day = ((pl.col("tick") - first) // 24).alias("day")
        self._hours_of_day = (last + 1 - first - 24 * pl.col("day")).clip(0, 24)
        self._present: list[pl.DataFrame] = []
        self._odd: list[pl.DataFrame] = []

    def add(self, visits: pl.DataFrame) -> None:
        self._present = [pl.concat([*self._present, visits.select(*HOST, self._day)]).unique()]
        odd = self._expectations.judged(visits, LEAST_PEAK).select(*TOLD, "tick", self._day)
        peer = pl.when(pl.col("topic") != "service").then(fingerprint(*PEER))
        odd = odd.with_columns(pl.col("surprise").round(3), peer=peer)
        highest = pl.concat([*self._odd, odd]).sort("surprise", "tick", *_WORD, descending=True)
        daily = highest.unique((*HOST, *SERVICE, "peer", "day"), keep="first", maintain_order=True)
        self._odd = [daily.head(2 * MOST_PEAKS)]

    def above(self, threshold: float) -> list[Row]:
        return self._odd[0].filter(pl.col("surprise") > threshold).head(_MOST_TOLD).to_dicts()

    def trial(self) -> Trial:
        host_days = self._present[0].select(self._hours_of_day.sum() / 24).item()
        peaks = self._odd[0].group_by(*HOST, "tick").agg(pl.max("surprise"))["surprise"]
        return Trial(host_days, tuple((peak, 1.0) for peak in peaks.sort(descending=True).head(MOST_PEAKS)))

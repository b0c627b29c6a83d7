"""Feeds each batch to the behaviours and the model, and gives the incidents so far."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from wirelex.detection.allow import allowance_of
from wirelex.detection.behaviour import Behaviour, Episode, Stream
from wirelex.detection.behaviours import BEHAVIOURS
from wirelex.detection.evidence import Reading, incident_of, sampled_rows
from wirelex.detection.grouping import Case, cases_of
from wirelex.detection.home import MajorityHost
from wirelex.detection.streams import described_events, described_flows
from wirelex.detection.tracker import Tracker
from wirelex.detection.verdicts import MODEL, VERDICTS
from wirelex.language.context import PLACED
from wirelex.models.model import Model
from wirelex.schema.addresses import PRIVATE
from wirelex.schema.batch import Batch
from wirelex.schema.incidents import Incident
from wirelex.schema.kinds import Kind
from wirelex.settings import Site

ALL_BEHAVIOURS = "behaviours"
SWITCHES = tuple(dict.fromkeys([ALL_BEHAVIOURS, MODEL, *map(str, Kind), *(each.name for each in BEHAVIOURS)]))
_MOST_EXPLAINED = 500  # incidents whose samples the model reads word by word, worst first
_NEEDS = {"names": "DNS or HTTP messages and no SSH log", "claims": "ARP packets"}


def _is_on(behaviour: Behaviour, site: Site) -> bool:
    group = MODEL if behaviour.stream == "verdicts" else ALL_BEHAVIOURS
    return not site.disabled & {group, behaviour.kind, behaviour.name}


class Engine:
    """Takes batches that have their context.

    `extra` are behaviours beside the built-in ones. A case is suppressed if each part `is_habit`. `keep_members` keeps
    every row of every episode, for `members`.
    """

    def __init__(
        self,
        model: Model | None,
        site: Site,
        evicted: Counter[str],
        *,
        extra: Sequence[Behaviour] = (),
        is_habit: Callable[[Episode], bool] | None = None,
        keep_members: bool = False,
    ) -> None:
        self._model, self._site, self._is_habit = model, site, is_habit
        self._trackers = [
            Tracker(behaviour, allowance_of(behaviour, site.allowances), evicted, keep_members)
            for behaviour in (*BEHAVIOURS, *extra, *VERDICTS)
            if _is_on(behaviour, site)
        ]
        self._home = site.home or PRIVATE
        self.majority = MajorityHost()
        self._rows: Counter[str] = Counter()
        self._placed: Counter[str] = Counter()
        self._uncalibrated: set[str] = set()
        self._in_background = pl.Series("in_background", [], pl.Boolean)  # of the flows that have not finished
        self._wanted: set[int] = set()  # serials of sampled flows that have not finished yet
        self._sampled_flows: list[pl.DataFrame] = []

    def add(self, batch: Batch) -> None:
        if not batch.openings.is_empty():
            openings = described_flows(batch.openings, self._rows["openings"], self._home)
            if not self._site.home:
                self.majority.add(openings)
            self._in_background.append(self._track("openings", openings))
        if count := len(batch.flows):
            flows = described_flows(batch.flows, self._rows["flows"], self._home)
            flows = flows.with_columns(self._in_background[:count])
            self._in_background = self._in_background[count:].rechunk()
            flows = flows.with_columns(self._track("flows", flows))
            if self._model:
                self._judge(self._model, batch.flows, flows)
        if not batch.names.is_empty():
            self._track("names", described_events(batch.names, self._home))
        if not batch.claims.is_empty():
            self._track("claims", described_events(batch.claims, self._home))

    def incidents(self) -> tuple[list[Incident], Counter[str]]:
        """The incidents, worst first, and the count of those that were suppressed, by reason."""
        cases, suppressed = [], Counter[str]()
        for case in self.cases():
            if (allowance := case.lead.episode.allowance) is not None:
                suppressed[f"allowed: {self._site.allowances[allowance].reason}"] += 1
            elif self._is_habit and all(self._is_habit(part.episode) for part in case.parts):
                suppressed["a habit of the site"] += 1
            else:
                cases.append(case)
        readings = self._readings(cases[:_MOST_EXPLAINED])
        return [incident_of(case, readings) for case in cases], suppressed

    def members(self, incident_id: str) -> pl.DataFrame | None:
        """Where each row of one incident is. A name or a claim has no `end`."""
        case = next((case for case in self.cases() if incident_of(case, {}).id == incident_id), None)
        if case is None:
            return None
        episodes = [part.episode for part in case.parts]
        rows = [
            piece.filter(pl.col("episode") == episode.id).with_columns(
                pl.when(episode.behaviour.stream not in _NEEDS).then("end")
            )
            for episode in episodes
            for tracker in self._trackers
            if tracker.behaviour is episode.behaviour
            for piece in tracker.members
        ]
        return pl.concat(rows).drop("episode").sort("start", "file", "row", "end").unique(maintain_order=True)

    def notes(self) -> list[str]:
        """What could not be looked for in this input."""
        notes = []
        if unplaced := self._rows["flows"] and not self._placed["flows"]:
            notes.append("The behaviours could not run: no flow has a time and the addresses of two hosts.")
        for stream, needed in _NEEDS.items():
            idle = sorted({tracker.behaviour.name for tracker in self._trackers if tracker.behaviour.stream == stream})
            if idle and not unplaced and self._rows.total() and not self._rows[stream]:
                notes.append(f"With no {needed} in the input, these could not run: {', '.join(idle)}.")
        if self._rows["names"] and not self._rows["flows"]:
            notes.append("With no flows in the input, only the detectors of names could run.")
        if self._uncalibrated:
            dialects = ", ".join(sorted(self._uncalibrated))
            notes.append(f"The model is not calibrated on {dialects} flows, so its verdicts alone stay low.")
        return notes

    def _track(self, stream: Stream, rows: pl.DataFrame) -> pl.Series:
        """Returns which rows are in a background. Those are attacks already told, and trip nothing else."""
        self._rows[stream] += len(rows)
        self._placed[stream] += int(rows["placed"].sum())
        trackers = [tracker for tracker in self._trackers if tracker.behaviour.stream == stream]
        for tracker in (tracker for tracker in trackers if tracker.behaviour.background):
            self._feed([tracker], rows)
            if len(settled := tracker.take_settled()):
                rows = rows.with_columns(rows["in_background"].clone().scatter(settled - rows["serial"][0], True))
        self._feed([tracker for tracker in trackers if not tracker.behaviour.background], rows)
        return rows["in_background"]

    def _feed(self, trackers: list[Tracker], rows: pl.DataFrame) -> None:
        tests = [tracker.concerns.alias(str(number)) for number, tracker in enumerate(trackers)]
        # One query, so that the terms which the behaviours share are computed once.
        chosen = rows.lazy().select(tests).collect(engine="in-memory")
        for tracker, mask in zip(trackers, chosen, strict=True):
            if mask.any():
                samples = tracker.add(rows.filter(mask))
                if self._model:
                    self._wanted.update(sample["serial"] for sample in samples if "serial" in sample)

    def _judge(self, model: Model, whole: pl.DataFrame, described: pl.DataFrame) -> None:
        """`whole` has the columns that the model reads, for the same flows as `described`."""
        self._uncalibrated.update(set(whole["dialect"].unique().drop_nulls()) - set(model.manifest.calibration))
        # The model can judge a row that has no time or addresses.
        judged = described.select(((pl.col("placed") | ~PLACED) & ~pl.col("in_background")).arg_true()).to_series()
        verdicts = model.verdicts(whole if len(judged) == len(whole) else whole[judged])
        if not verdicts.is_empty():
            flagged = described[judged[verdicts["index"]]].with_columns(verdicts.drop("index"), placed=True)
            self._track("verdicts", flagged)
        if due := {serial for serial in self._wanted if serial < self._rows["flows"]}:
            # Only what the model reads: a row of text would keep its whole batch's text alive.
            read = model.completed(whole).with_columns(described["serial"])
            self._sampled_flows.append(read.filter(pl.col("serial").is_in(due)))
            self._wanted -= due

    def cases(self) -> list[Case]:
        """Worst first, suppressed ones included."""
        majority = self.majority.host()

        def placed(episode: Episode) -> Episode:
            if episode.source and episode.samples[0]["src"] == majority:
                return replace(episode, by_insiders=True)
            if episode.target and episode.samples[0]["dst"] == majority:
                return replace(episode, against_insiders=True)
            return episode

        cases = cases_of(placed(episode) for tracker in self._trackers for episode in tracker.episodes())
        return sorted(
            cases, key=lambda case: (-case.severity.rank, case.lead.episode.first or 0, case.kind, case.lead.episode.id)
        )

    def _readings(self, cases: list[Case]) -> dict[int, Reading]:
        serials = {row["serial"] for case in cases for row in sampled_rows(case) if "serial" in row}
        if not (self._model and serials):
            return {}
        flows = pl.concat(self._sampled_flows, how="diagonal_relaxed").filter(pl.col("serial").is_in(serials))
        told = zip(self._model.score(flows)["predicted"], self._model.explain(flows), strict=True)
        return dict(zip(flows["serial"], told, strict=True))

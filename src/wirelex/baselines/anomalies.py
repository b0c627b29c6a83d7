"""The baseline as a detector: surprising sentences become `anomaly` incidents, by host and stretch of time."""

import json
import math
from collections import Counter
from collections.abc import Sequence

import polars as pl

from wirelex.baselines.baseline import Baseline
from wirelex.baselines.expectations import TOPICS, Expectations
from wirelex.baselines.sentences import HOST, PEER, SERVICE, Sentences, between_hosts
from wirelex.baselines.stories import TOLD, Narrator
from wirelex.detection.behaviour import Behaviour, Episode, Story
from wirelex.language.history import Watch, fingerprint
from wirelex.schema.addresses import Network
from wirelex.schema.batch import CORE
from wirelex.schema.flows import HOUR
from wirelex.schema.kinds import Kind, Severity

NAME = "baseline"
SITE_SCORE = {"site_surprise": pl.Float32, "unusual": pl.Boolean}
PAUSE = 2 * HOUR
_SURE = math.log(3)  # above the threshold; what is nearer to it is unconfirmed
# A peak keeps the largest value. As text that starts with the surprise, that is all of the most surprising sentence.
_SORTABLE = ((pl.col("surprise") + 100) * 1000).cast(pl.Int64).cast(pl.String).str.zfill(8)
_WHOLE_SENTENCE = pl.struct(_SORTABLE.alias("rank"), *TOLD).struct.json_encode()


class Anomalies:
    def __init__(self, baseline: Baseline, home: Sequence[Network], evicted: Counter[str]) -> None:
        """Hosts in `home` are judged, beside those that were at home when the baseline was learned."""
        self._threshold = baseline.threshold
        self._sentences = Sentences(tuple(dict.fromkeys([*baseline.home, *home])), evicted)
        self._expectations = Expectations(baseline.counts)
        self._narrator = Narrator(self._expectations)
        self._known = baseline.counts.tables["hosts"].select(fingerprint(*HOST)).to_series().implode()
        self._has_judged = self._has_met_a_host = False

    def behaviour(self) -> Behaviour:
        return Behaviour(
            name=NAME,
            kind=Kind.ANOMALY,
            technique=None,
            stream="flows",
            about=("host",),
            where=pl.lit(True),
            prepare=self._surprising,
            watch=Watch(["host", "topic"], PAUSE, rhythm=True),
            trips=pl.lit(True),
            peaks={topic: pl.when(pl.col("topic") == topic).then(_WHOLE_SENTENCE) for topic in TOPICS},
            varieties={"peers": fingerprint(*PEER), "services": fingerprint(*SERVICE)},
            notable=pl.col("streak") == 1,
            pause=PAUSE,
            tell=self._tell,
        )

    def scores(self, table: pl.DataFrame) -> pl.DataFrame:
        """SITE_SCORE for each row of a whole table of CORE columns, whatever their order."""
        rows = between_hosts(table.cast(CORE, strict=False)).sort("start", maintain_order=True)
        odd = self._judged(rows, -math.inf)
        highest = odd.group_by(rows["serial"][odd["flow"]]).agg(pl.max("surprise"))
        surprises = pl.Series(dtype=pl.Float64).clear(len(table)).scatter(highest["serial"], highest["surprise"])
        return pl.DataFrame([surprises, (surprises > self._threshold).fill_null(False)], SITE_SCORE, orient="col")

    def notes(self) -> list[str]:
        if self._has_met_a_host or not self._has_judged:
            return []
        return ["No host that the baseline knows speaks in this input. Is it the baseline of another site?"]

    def _judged(self, flows: pl.DataFrame, above: float) -> pl.DataFrame:
        sentences = self._sentences.of(flows)
        self._has_judged = True
        if not self._has_met_a_host:
            self._has_met_a_host = sentences.select(fingerprint(*HOST).is_in(self._known).any()).item()
        return self._expectations.judged(sentences, above)

    def _surprising(self, flows: pl.DataFrame) -> pl.DataFrame:
        odd = self._judged(flows, self._threshold).sort("flow", "offers")
        return flows[odd["flow"]].with_columns(odd.select(*TOLD, host=fingerprint(*HOST)).drop("protocol"))

    def _tell(self, episode: Episode) -> Story:
        peaks = sorted((peak for peak in episode.peaks.values() if peak), reverse=True)
        sentences = [json.loads(peak) for peak in peaks]
        severity = Severity.MEDIUM if sentences[0]["surprise"] > self._threshold + _SURE else Severity.LOW
        return Story(*self._narrator.told(sentences, episode), severity)

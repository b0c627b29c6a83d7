"""The baseline's peer: scikit-learn's isolation forest, told the same things about the same flows."""

from collections import Counter
from ipaddress import ip_network

import polars as pl
from sklearn.ensemble import IsolationForest

from wirelex.baselines.anomalies import PAUSE
from wirelex.baselines.sentences import HOST, PEER, SERVICE, Sentences, between_hosts
from wirelex.schema.addresses import PRIVATE
from wirelex.schema.public import from_public

_SEEN = {"service_seen": (*HOST, *SERVICE), "peer_seen": (*HOST, *PEER), "hour_seen": (*HOST, *SERVICE, "hour")}


class Forest:
    """It reads a flow's numbers and, if `counting`, how often the host had its service, peer and hour in learning."""

    def __init__(self, learning: pl.DataFrame, hosts: tuple[str, ...], *, counting: bool) -> None:
        self._home = (*PRIVATE, *map(ip_network, hosts))
        sentences = self._sentences(learning)
        self._counts = {key: sentences.group_by(key).len(name) for name, key in _SEEN.items() if counting}
        self._forest = IsolationForest(random_state=0).fit(self._features(sentences, own=1))

    def scores(self, flows: pl.DataFrame) -> pl.DataFrame:
        """Each sentence's host, `start`, `serial` (its flow's row) and `score`, in order of time."""
        sentences = self._sentences(flows)
        scores = -self._forest.score_samples(self._features(sentences, own=0))
        return sentences.select(*HOST, "start", "serial", score=scores)

    def _sentences(self, flows: pl.DataFrame) -> pl.DataFrame:
        inner = from_public(flows).with_columns(continued=False)
        rows = between_hosts(inner).sort("start")
        sentences = Sentences(self._home, Counter()).of(rows).sort("flow")
        numbers = rows.select("serial", "sent", "received", "fwd_packets", "bwd_packets", "seconds", "failed")
        return sentences.hstack(numbers[sentences["flow"]])

    def _features(self, sentences: pl.DataFrame, own: int) -> pl.DataFrame:
        for key, counts in self._counts.items():
            sentences = sentences.join(counts, key, "left", maintain_order="left")
        amounts = pl.col("size", "sent", "received", "fwd_packets", "bwd_packets", "seconds", "port")
        seen = (pl.col("^.*_seen$") - own).fill_null(0).log1p()
        features = sentences.select(amounts.fill_null(0).log1p(), seen, "offers", "protocol", "hour", "failed")
        return features.cast(pl.Float64)


def threshold_for(scores: pl.DataFrame, incidents: int) -> float:
    """The lowest score down to which the forest raises no more incidents than this, grouped as the baseline's are."""
    opens = (pl.col("start").diff().over(HOST) > PAUSE).fill_null(True)
    candidates = scores["score"].unique().sort(descending=True)
    for candidate in candidates:
        if scores.filter(pl.col("score") >= candidate).select(opens.sum()).item() > incidents:
            return candidate
    return candidates[-1]

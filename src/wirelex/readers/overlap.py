"""Traffic that two tools recorded counts once.

A row is a *repeat* when a richer tool has a row with the same endpoints that covers its start. A richer tool's row is
a repeat only when it starts in the middle of a poorer row that was kept: a capture that began during the connection.
"""

import polars as pl

from wirelex.schema.batch import FLOW_LIFETIME
from wirelex.schema.flows import SECOND, TCP, UDP

RANK, REPEAT = "#rank", "#repeat"
# Tools differ on a flow's first packet, and some write whole seconds.
TOLERANCE = 2 * SECOND
CAPTURE_RANK = 0
_RICHEST_FIRST = (
    *("wirelex", "cic-corrected", "cic-java", "cic-2017", "cic-python"),
    *("zeek", "suricata", "nfstream", "argus", "netflow", "other"),
)
_SCTP = 132


def rank_of(dialect: str) -> int:
    return 1 + _RICHEST_FIRST.index(dialect)


class Overlap:
    """Marks the repeats in one stream of rows in order of time. A row is held until the tolerance has passed."""

    def __init__(self, *, names: bool) -> None:
        self._key, self._reach = (_name_key(), pl.col("start")) if names else (_endpoints_key(), _flow_reach())
        self._held: pl.DataFrame | None = None
        self._recent = pl.DataFrame(
            schema={"key": pl.UInt64, RANK: pl.UInt8, "start": pl.Int64, "reach": pl.Int64, "kept": pl.Boolean}
        )

    def mark(self, rows: pl.DataFrame, *, is_last: bool = False) -> pl.DataFrame:
        """The rows that can be judged by now, with REPEAT."""
        rows = rows if self._held is None else pl.concat([self._held, rows], how="diagonal_relaxed")
        now = rows["start"].last()
        if not isinstance(now, int) or is_last:
            ready = rows.height
        else:
            settled = ~rows["start"].is_between(now - TOLERANCE, now)
            ready = rows.height - (settled.reverse().arg_max() or 0) if settled.any() else 0
        self._held = rows[ready:]
        spans = rows.select(self._key.alias("key"), RANK, "start", reach=self._reach, kept=True)
        known = pl.concat([self._recent.filter(pl.col("key").is_in(spans["key"].implode())), spans])
        earlier = known.height - spans.height
        known = known.with_row_index()
        # Only endpoints that two tools saw need a closer look.
        contested = known.drop_nulls(["key", "start"]).filter(
            pl.col(RANK).min().over("key") < pl.col(RANK).max().over("key")
        )
        repeats = _repeats(contested, earlier) - earlier
        is_repeat = pl.repeat(False, rows.height, eager=True).scatter(repeats, True)[:ready]
        judged = spans[:ready].with_columns(kept=~is_repeat)
        if ready and isinstance(now, int):
            self._recent = pl.concat([self._recent, judged]).filter(pl.col("reach") >= now - 2 * TOLERANCE)
        return rows[:ready].with_columns(is_repeat.alias(REPEAT))


def _repeats(spans: pl.DataFrame, earlier: int) -> pl.Series:
    """The indices of the repeats among spans. Those before `earlier` have been judged."""
    spans = spans.sort("start", maintain_order=True)
    is_new, ranks = pl.col("index") >= earlier, spans[RANK].unique().sort()
    for rank in ranks[1:]:
        covered = _covered(spans, spans.filter(pl.col(RANK) < rank), opens=-TOLERANCE, closes=TOLERANCE)
        spans = spans.with_columns(kept=pl.col("kept") & ~(is_new & (pl.col(RANK) == rank) & covered))
    for rank in ranks[:-1].reverse():
        covered = _covered(spans, spans.filter("kept", pl.col(RANK) > rank), opens=TOLERANCE + 1, closes=0)
        spans = spans.with_columns(kept=pl.col("kept") & ~(is_new & (pl.col(RANK) == rank) & covered))
    return spans.filter(is_new & ~pl.col("kept"))["index"]


def _covered(spans: pl.DataFrame, covers: pl.DataFrame, *, opens: int, closes: int) -> pl.Series:
    """Whether each span starts within a cover of its key, from `opens` after its start to `closes` after its reach."""
    covers = covers.select("key", pl.col("start") + opens, until=pl.col("reach").cum_max().over("key") + closes)
    nearest = spans.join_asof(covers, on="start", by="key", check_sortedness=False)
    return (nearest["start"] <= nearest["until"]).fill_null(False)


def _flow_reach() -> pl.Expr:
    # A capture's opening does not know its end yet, but the flow takes every packet of its endpoints until it is cut.
    logged = pl.max_horizontal("start", "end")
    return pl.when(pl.col(RANK) == CAPTURE_RANK).then(pl.col("start") + FLOW_LIFETIME).otherwise(logged)


def _endpoints_key() -> pl.Expr:
    """The same both ways, since tools can disagree on who opened a connection. Null without addresses."""
    has_ports = pl.col("protocol").is_in([TCP, UDP, _SCTP])
    ends = [
        pl.struct(
            a=f"{side}_hi", b=f"{side}_lo", port=pl.when(has_ports).then(f"{side}_port"), protocol="protocol"
        ).hash()
        for side in ("src", "dst")
    ]
    pair = pl.struct(low=pl.min_horizontal(ends), high=pl.max_horizontal(ends))
    return pl.when(pl.col("src_lo").is_not_null() & pl.col("dst_lo").is_not_null()).then(pair.hash())


def _name_key() -> pl.Expr:
    return pl.struct("src_hi", "src_lo", "dst_hi", "dst_lo", "src_port", "kind", "name").hash()

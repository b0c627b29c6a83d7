"""What a flow's sender and receiver have been doing lately: computed once, from the past only, as the flow opens."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from wirelex.language.history import History, Watch, fingerprint
from wirelex.schema.batch import CORE, Batch
from wirelex.schema.flows import HOUR, MINUTE
from wirelex.schema.ledger import Ledger

FAILED = pl.col("state").is_in(["unanswered", "refused", "half-open"]).fill_null(False)
PLACED = pl.all_horizontal(pl.col("start", "src_lo", "dst_lo").is_not_null())
HOSTS = {side: fingerprint(f"{side}_hi", f"{side}_lo") for side in ("src", "dst")}

_FAILED_SHARE = pl.col("failed") / pl.col("recent")
# A host that is being flooded from made-up addresses. Remembering each would push the real hosts out of the tables.
UNDER_FLOOD = (pl.col("dst_sources") > 1000) & (pl.col("dst_failed_share") > 0.9)
# For each key: what is remembered, and the columns read from it.
_CONTEXTS: dict[str, tuple[Watch, dict[str, Any]]] = {
    "receivers": (
        Watch(["dst"], MINUTE, {"failed": FAILED}, {"sources": pl.col("src")}),
        {"dst_flows": "recent", "dst_sources": "sources", "dst_failed_share": _FAILED_SHARE},
    ),
    "senders": (
        Watch(["src"], MINUTE, {"failed": FAILED}, {"hosts": pl.col("dst"), "ports": pl.col("dst_port")}, UNDER_FLOOD),
        {"src_flows": "recent", "src_hosts": "hosts", "src_ports": "ports", "src_failed_share": _FAILED_SHARE},
    ),
    "pairs": (
        Watch(["src", "dst", "protocol", "dst_port"], HOUR, passing=UNDER_FLOOD, rhythm=True),
        {"pair_flows": "recent", "pair_gap": "gap", "pair_jitter": "jitter"},
    ),
}
CONTEXT_COLUMNS = tuple(column for _, columns in _CONTEXTS.values() for column in columns)
_NO_CONTEXT = pl.Schema(dict.fromkeys(CONTEXT_COLUMNS, pl.Float32)).to_frame()


class _Context:
    def __init__(self, evicted: Counter[str]) -> None:
        self._histories = [
            (History(f"context of {name}", watch, evicted), columns) for name, (watch, columns) in _CONTEXTS.items()
        ]

    def describe(self, openings: pl.DataFrame) -> pl.DataFrame:
        """The context of each row. A continuation is no new connection: it has none and changes none."""
        if openings.is_empty():
            return _NO_CONTEXT
        rows = openings.select(
            "start", "protocol", "dst_port", "state", **HOSTS, counts=PLACED & ~pl.col("continued").fill_null(False)
        )
        counted = rows.filter("counts")
        for history, columns in self._histories:
            counted = counted.hstack(history.add(counted).select(**columns))
        context = counted.select(CONTEXT_COLUMNS)
        if len(counted) == len(rows):
            return context
        places = rows.select(pl.when("counts").then(pl.col("counts").cum_sum() - 1)).to_series()
        return context.select(pl.all().gather(places))


def with_context(batches: Iterable[Batch], ledger: Ledger) -> Iterator[Batch]:
    """Add CONTEXT_COLUMNS to the openings, and the same values to the flows when they finish."""
    context, waiting = _Context(ledger.evicted), _NO_CONTEXT
    for batch in batches:
        opened = context.describe(batch.openings)
        waiting = pl.concat([waiting, opened], rechunk=False)
        finished, waiting = waiting[: len(batch.flows)], waiting[len(batch.flows) :]
        yield replace(batch, openings=batch.openings.hstack(opened), flows=batch.flows.hstack(finished.rechunk()))


def add_context(flows: pl.DataFrame) -> pl.DataFrame:
    """Add CONTEXT_COLUMNS to a whole table, whatever the order of its rows."""
    lacking = [pl.lit(None, dtype).alias(name) for name, dtype in CORE.items() if name not in flows.columns]
    core = flows.with_columns(lacking).select(CORE.names()).with_row_index("place")
    by_time = core.sort("start", maintain_order=True)
    return flows.with_columns(_Context(Counter()).describe(by_time)[by_time["place"].arg_sort()])

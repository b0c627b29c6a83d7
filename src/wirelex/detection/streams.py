"""The columns that behaviours can use.

Every stream has its own, and `src` and `dst` (one number an address), `from_home`, `to_home`, `end`, `placed` (it has a
time and two hosts) and `in_background`. Flows and openings keep the core columns and their context, and get `serial`
(the same in both), `failed`, `opens` (not a continuation), `seconds`, `sent` and `received` (payload), and
`counted_once` (no resent byte is in `received`).
"""

from collections.abc import Sequence

import polars as pl

from wirelex.language.context import CONTEXT_COLUMNS, FAILED, HOSTS, PLACED
from wirelex.schema.addresses import IPV4_PREFIX, NOT_A_HOST, Network, within
from wirelex.schema.batch import CORE
from wirelex.schema.flows import SECOND, TCP

RETRANSMISSIONS = "bwd_retransmissions"  # the one column beyond the core that behaviours read

# Headers of a usual packet, for sensors that count whole IP packets only. TCP's include the timestamp option.
_IS_IPV4 = (pl.col("src_hi") == 0) & (pl.col("src_lo") >= IPV4_PREFIX)
_HEADERS = pl.when(_IS_IPV4).then(20).otherwise(40) + pl.when(pl.col("protocol") == TCP).then(32).otherwise(8)
_SYN_OPTIONS = pl.when(pl.col("protocol") == TCP).then(12).otherwise(0)


def _payload(way: str) -> pl.Expr:
    estimate = pl.col(f"{way}_ip_bytes") - pl.col(f"{way}_packets") * _HEADERS - _SYN_OPTIONS
    # A count taken from sequence numbers can exceed what was on the wire.
    return pl.min_horizontal(pl.coalesce(f"{way}_bytes", estimate.clip(0)), f"{way}_ip_bytes")


def _sides(home: Sequence[Network]) -> dict[str, pl.Expr]:
    return {**HOSTS, "from_home": within("src", home), "to_home": within("dst", home), "in_background": pl.lit(False)}


def described_flows(flows: pl.DataFrame, first_serial: int, home: Sequence[Network]) -> pl.DataFrame:
    resent = pl.col(RETRANSMISSIONS) if RETRANSMISSIONS in flows.columns else pl.lit(None, pl.Int64)
    described = flows.lazy().with_columns(
        **_sides(home),
        serial=pl.int_range(pl.len(), dtype=pl.Int64) + first_serial,
        placed=PLACED & ~within("dst", NOT_A_HOST),
        failed=FAILED,
        opens=~pl.col("continued").fill_null(False),
        seconds=(pl.col("end") - pl.col("start")) / SECOND,
        sent=_payload("fwd"),
        received=_payload("bwd"),
        counted_once=(pl.col("dialect") == "zeek") | (resent == 0),
    )
    unread = set(flows.columns) - {*CORE, *CONTEXT_COLUMNS}
    return described.drop(unread).collect(engine="in-memory")


def described_events(events: pl.DataFrame, home: Sequence[Network]) -> pl.DataFrame:
    """Names or claims, with nulls for the flow columns that they lack."""
    lacking = {"src_port": pl.UInt16, "dst_port": pl.UInt16, "protocol": pl.UInt8, "uid": pl.String}
    return events.with_columns(
        *(pl.lit(None, dtype).alias(name) for name, dtype in lacking.items() if name not in events.columns),
        **_sides(home),
        placed=PLACED,
        end=pl.col("start"),
    )

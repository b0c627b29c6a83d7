"""The columns that follow from a flow's totals, by the meter's definitions."""

from collections.abc import Collection

import polars as pl

from wirelex.schema.flows import SECOND


def with_measures(flows: pl.DataFrame, wanted: Collection[str] | None) -> pl.DataFrame:
    """Add those of the wanted columns (None: all) that times, packets and payload bytes determine."""
    duration = pl.col("end") - pl.col("start")
    seconds, packets = duration / SECOND, pl.col("fwd_packets") + pl.col("bwd_packets")
    measures = {
        "duration": duration,
        "packets_per_s": pl.when(duration > 0).then(packets / seconds),
        "iat_mean": _ratio(duration, packets - 1),
        "down_up_ratio": _ratio(pl.col("bwd_packets"), pl.col("fwd_packets")),
        **{f"{way}_packets_per_s": _ratio(pl.col(f"{way}_packets"), seconds) for way in ("fwd", "bwd")},
    }
    if "fwd_bytes" in flows.columns:
        payload = pl.col("fwd_bytes") + pl.col("bwd_bytes")
        measures |= {
            "bytes_per_s": pl.when(duration > 0).then(payload / seconds),
            "length_mean": _ratio(payload, packets),
            **{
                f"{way}_length_mean": _ratio(pl.col(f"{way}_bytes"), pl.col(f"{way}_packets")) for way in ("fwd", "bwd")
            },
        }
    return flows.with_columns(value.alias(name) for name, value in measures.items() if wanted is None or name in wanted)


def _ratio(amount: pl.Expr, per: pl.Expr) -> pl.Expr:
    return pl.when(per > 0).then(amount / per).when(per.is_not_null()).then(amount * 0.0)

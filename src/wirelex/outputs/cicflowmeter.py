"""Flows under the 94-column header of Engelen's fork of CICFlowMeter, for scripts that expect it."""

import polars as pl

from wirelex.schema.flows import COLUMNS, TCP

_WAYS = ("fwd", "bwd")


def _each(pattern: str, *parts: str) -> list[str]:
    return [pattern.format(part) for part in parts]


def _timing(prefix: str) -> list[str]:
    return _each(prefix + "_{}", "mean", "std", "max", "min")


# Our columns by our names, and the fork's copies and sums by its own.
_ORDER = (
    *("Flow ID", "src_ip", "src_port", "dst_ip", "dst_port", "protocol", "start", "duration"),
    *("fwd_packets", "bwd_packets", "fwd_bytes", "bwd_bytes"),
    *(name for way in _WAYS for name in _each(way + "_length_{}", "max", "min", "mean", "std")),
    *("bytes_per_s", "packets_per_s", *_timing("iat")),
    *(name for way in _WAYS for name in (f"{way}_iat_total", *_timing(f"{way}_iat"))),
    *(f"{way}_{what}" for what in ("psh", "urg", "rst", "header_bytes", "packets_per_s") for way in _WAYS),
    *_each("length_{}", "min", "max", "mean", "std", "variance"),
    *_each("{}_count", "fin", "syn", "rst", "psh", "ack", "urg", "cwr", "ece"),
    *("down_up_ratio", "Average Packet Size", "Fwd Segment Size Avg", "Bwd Segment Size Avg"),
    *(name for way in _WAYS for name in _each(way + "_bulk_{}", "bytes", "packets", "rate")),
    *(name for way in _WAYS for name in _each(way + "_subflow_{}", "packets", "bytes")),
    *(f"{way}_{what}" for what in ("init_window", "data_packets", "header_min") for way in _WAYS),
    *(*_timing("active"), *_timing("idle"), "icmp_code", "icmp_type", "fwd_retransmissions", "bwd_retransmissions"),
    *("Total TCP Retrans. Count", "connection_time", "Label"),
)


def as_cicflowmeter(flows: pl.DataFrame) -> pl.DataFrame:
    """From public flows. Where the fork writes -1 or 0 for "does not apply", so does this; the unknown stays null."""
    label = pl.col("label") if "label" in flows.columns else pl.lit(None, pl.String)
    instant, not_tcp = pl.col("duration") == 0, pl.col("protocol") != TCP
    tcp_only = [*_each("{}_init_window", *_WAYS), *_each("{}_retransmissions", *_WAYS), "connection_time"]
    flows = flows.with_columns(
        pl.col("icmp_type", "icmp_code").cast(pl.Int16).fill_null(-1),
        pl.col("bytes_per_s", "packets_per_s").fill_null(pl.when(instant).then(-1)),
        pl.col(_each("{}_packets_per_s", *_WAYS)).fill_null(pl.when(instant).then(0)),
        pl.col(tcp_only).fill_null(pl.when(not_tcp).then(0)),
        pl.col("start").dt.strftime("%Y-%m-%d %H:%M:%S%.6f"),
    )
    derived = {
        "Flow ID": pl.concat_str("src_ip", "dst_ip", "src_port", "dst_port", "protocol", separator="-"),
        "Average Packet Size": pl.col("length_mean"),
        "Fwd Segment Size Avg": pl.col("fwd_length_mean"),
        "Bwd Segment Size Avg": pl.col("bwd_length_mean"),
        "Total TCP Retrans. Count": pl.col("fwd_retransmissions") + pl.col("bwd_retransmissions"),
        "Label": label.fill_null("NeedManualLabel"),
    }
    return flows.select(
        derived[name].alias(name) if name in derived else pl.col(name).alias(COLUMNS[name].cic_names[0])
        for name in _ORDER
    )

"""NFStream's flows, with or without its statistical features."""

from collections.abc import Iterator

import polars as pl

from wirelex.readers import sensors
from wirelex.readers.flags import ACK, FIN, PSH, RST, SYN
from wirelex.readers.format import Format, Part, Request
from wirelex.readers.sensors import ETHERNET_HEADER, IP_HEADER, WAYS, amount, declared
from wirelex.readers.table import table_of
from wirelex.schema.source import Source

_PREFIXES = {"fwd": "src2dst", "bwd": "dst2src"}
_FLAGS = {"fin": FIN, "syn": SYN, "rst": RST, "psh": PSH, "ack": ACK}
# Its packet sizes count headers, so they are not our lengths. Its gaps and flag counts are ours.
_GAPS = {
    f"{way}iat_{ours}": f"{prefix}_{theirs}_piat_ms"
    for way, prefix in (("", "bidirectional"), ("fwd_", "src2dst"), ("bwd_", "dst2src"))
    for ours, theirs in (("min", "min"), ("max", "max"), ("mean", "mean"), ("std", "stddev"))
} | {f"{way}_iat_total": f"{prefix}_duration_ms" for way, prefix in _PREFIXES.items()}
del _GAPS["iat_mean"]  # it follows from the totals
_COUNTS = {
    **{f"{flag}_count": f"bidirectional_{flag}_packets" for flag in (*_FLAGS, "urg", "ece", "cwr")},
    **{f"{way}_{flag}": f"{prefix}_{flag}_packets" for way, prefix in _PREFIXES.items() for flag in (*_FLAGS, "urg")},
    **{f"{way}_packets": f"{prefix}_packets" for way, prefix in _PREFIXES.items()},
    **{f"{way}_ip_bytes": f"{prefix}_bytes" for way, prefix in _PREFIXES.items()},
}
_FIELDS = {
    **declared(pl.String, src_ip="src_ip", dst_ip="dst_ip"),
    **declared(pl.Float64, src_port="src_port", dst_port="dst_port", protocol="protocol", expiry="expiration_id"),
    **declared(pl.Float64, start="bidirectional_first_seen_ms", duration="bidirectional_duration_ms"),
    **declared(pl.Float64, **_GAPS, **_COUNTS),
}
_ACTIVE_TIMEOUT = 1


def _recognises(source: Source) -> bool:
    table = table_of(source)
    return bool(table and all(table.find(*_FIELDS[name][1]) for name in ("start", "src_ip", "dst_ip", "fwd_packets")))


def _read(source: Source, request: Request) -> Iterator[Part]:
    table, record, sizes = table_of(source), source.record, None
    assert table is not None
    record.dialect = "nfstream"
    for rows in sensors.read_fields(source, table, _FIELDS, request.label):
        rows = rows.with_columns(
            *(amount(pl.col(name)) for name in _COUNTS),
            pl.col(*_GAPS) * 1000,
            (pl.col("start", "duration") * 1000).cast(pl.Int64, strict=False),
            pl.col("protocol").cast(pl.UInt8, strict=False),
        )
        rows = sensors.located(rows, record)
        if rows.height:
            sizes = sizes or _sizes(sensors.least_slack(rows))
            rows = rows.with_columns(
                *sizes,
                *map(_flags, WAYS),
                sensors.ended(pl.col("duration")),
                two_way=True,
                cut=pl.col("expiry") == _ACTIVE_TIMEOUT,
            )
            undeclared = (f"{way}_{flag}" for way in WAYS for flag in ("fin", "syn", "ack"))
            yield Part("records", rows.drop("duration", "expiry", *undeclared))


def _sizes(slack: float) -> list[pl.Expr]:
    """The file does not say which `accounting_mode` wrote it: frames, IP packets, segments or payloads."""
    if slack >= 0:
        return sensors.less_per_packet(ETHERNET_HEADER if slack >= ETHERNET_HEADER else 0)
    if slack >= -20:
        return sensors.less_per_packet(-IP_HEADER)
    payloads = [pl.col(f"{way}_ip_bytes").alias(f"{way}_bytes") for way in WAYS]
    return [*payloads, *(pl.lit(None, pl.Int64).alias(f"{way}_ip_bytes") for way in WAYS)]


def _flags(way: str) -> pl.Expr:
    bits = ((pl.col(f"{way}_{flag}") > 0).cast(pl.UInt8) * bit for flag, bit in _FLAGS.items())
    return pl.sum_horizontal(bits).alias(f"{way}_flags")


NFSTREAM = Format("NFStream table", _recognises, _read)

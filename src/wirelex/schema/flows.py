"""The flow's columns, each declared once with its unit, its meaning and its names in other tools."""

# ruff: noqa: E501  (one column a line reads best)

from dataclasses import dataclass

import polars as pl
from polars._typing import PolarsDataType

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
TCP, UDP, ICMP, ICMPV6 = 6, 17, 1, 58

STATE = pl.Enum(["unanswered", "refused", "half-open", "open", "closed", "reset", "midstream", "answered"])
END_REASON = pl.Enum(["fin", "rst", "timeout", "reused", "evicted", "end-of-input"])
# Which tool's definitions a row's numbers follow.
DIALECT = pl.Enum(
    [
        *("wirelex", "cic-corrected", "cic-java", "cic-2017", "cic-python"),
        *("zeek", "suricata", "argus", "netflow", "nfstream", "other"),
    ]
)


@dataclass(frozen=True)
class Column:
    name: str
    dtype: PolarsDataType
    unit: str
    meaning: str
    # Its CICFlowMeter spellings; the first is the corrected fork's.
    cic_names: tuple[str, ...] = ()


def _whole(name: str, unit: str, meaning: str, *cic_names: str) -> Column:
    return Column(name, pl.Int64, unit, meaning, cic_names)


def _real(name: str, unit: str, meaning: str, *cic_names: str) -> Column:
    return Column(name, pl.Float64, unit, meaning, cic_names)


def _spread(prefix: str, unit: str, subject: str, *cic_patterns: str) -> list[Column]:
    """The four statistics of one quantity. `{}` in a pattern stands for Min, Max, Mean or Std."""
    statistics = (("Min", _whole, "smallest"), ("Max", _whole, "largest"), ("Mean", _real, "mean"))
    return [
        declare(f"{prefix}_{name.lower()}", unit, f"{words} {subject}", *(p.format(name) for p in cic_patterns))
        for name, declare, words in (*statistics, ("Std", _real, "sample deviation of the"))
    ]


def _one_way(way: str) -> list[Column]:
    """The columns of one direction, "fwd" or "bwd"."""
    short, long, by = ("Fwd", "Forward", "from src") if way == "fwd" else ("Bwd", "Backward", "from dst")
    fork_packets, fork_window = (
        ("Total Fwd Packet", "FWD Init Win Bytes") if way == "fwd" else ("Total Bwd packets", "Bwd Init Win Bytes")
    )
    return [
        _whole(f"{way}_packets", "packets", f"packets {by}", fork_packets, f"Total {short} Packets", f"Total {long} Packets", f"Tot {short} Pkts"),
        _whole(f"{way}_bytes", "bytes", f"transport payload {by}", f"Total Length of {short} Packet", f"Total Length of {short} Packets", f"TotLen {short} Pkts"),
        _whole(f"{way}_ip_bytes", "bytes", f"IP packets {by}, headers included"),
        *_spread(f"{way}_length", "bytes", f"payload of a packet {by}", f"{short} Packet Length {{}}", f"{short} Pkt Len {{}}"),
        _whole(f"{way}_iat_total", "µs", f"time from the first to the last packet {by}", f"{short} IAT Total", f"{short} IAT Tot"),
        *_spread(f"{way}_iat", "µs", f"gap between packets {by}", f"{short} IAT {{}}"),
        *(_whole(f"{way}_{flag.lower()}", "packets", f"packets {by} with {flag}", f"{short} {flag} Flags") for flag in ("PSH", "URG", "RST")),
        _whole(f"{way}_header_bytes", "bytes", f"transport headers {by}", f"{short} Header Length", f"{short} Header Len"),
        _whole(f"{way}_header_min", "bytes", f"smallest transport header {by}", f"{short} Seg Size Min", f"min_seg_size_{long.lower()}"),
        _real(f"{way}_packets_per_s", "packets/s", f"packets {by} over the duration", f"{short} Packets/s", f"{short} Pkts/s"),
        _whole(f"{way}_data_packets", "packets", f"packets {by} with payload", f"{short} Act Data Pkts", f"act_data_pkt_{way}"),
        _whole(f"{way}_init_window", "bytes", f"first non-zero TCP window {by}, unscaled", fork_window, f"Init_Win_bytes_{long.lower()}", f"Init {short} Win Byts"),
        _whole(f"{way}_retransmissions", "packets", f"repeated TCP segments {by}", f"{short} TCP Retrans. Count"),
        _real(f"{way}_bulk_bytes", "bytes", f"payload per bulk {by}", f"{short} Bytes/Bulk Avg", f"{short} Avg Bytes/Bulk", f"{short} Byts/b Avg"),
        _real(f"{way}_bulk_packets", "packets", f"packets per bulk {by}", f"{short} Packet/Bulk Avg", f"{short} Avg Packets/Bulk", f"{short} Pkts/b Avg"),
        _real(f"{way}_bulk_rate", "bytes/s", f"payload rate within bulks {by}", f"{short} Bulk Rate Avg", f"{short} Avg Bulk Rate", f"{short} Blk Rate Avg"),
        _real(f"{way}_subflow_packets", "packets", f"packets {by} per pause of over 1 s", f"Subflow {short} Packets", f"Subflow {short} Pkts"),
        _real(f"{way}_subflow_bytes", "bytes", f"payload {by} per pause of over 1 s", f"Subflow {short} Bytes", f"Subflow {short} Byts"),
    ]  # fmt: skip


IDENTITY = (
    Column("start", pl.Datetime("us", "UTC"), "time", "first packet", ("Timestamp",)),
    Column("end", pl.Datetime("us", "UTC"), "time", "last packet"),
    Column("src_ip", pl.String, "address", "the side that opened the connection", ("Src IP", "Source IP")),
    Column("src_port", pl.UInt16, "port", "its port; 0 in a protocol without ports", ("Src Port", "Source Port")),
    Column("dst_ip", pl.String, "address", "the other side", ("Dst IP", "Destination IP")),
    Column("dst_port", pl.UInt16, "port", "its port; 0 in a protocol without ports", ("Dst Port", "Destination Port")),
    Column("protocol", pl.UInt8, "number", "IP protocol number", ("Protocol",)),
)

MEASURES = (
    _whole("duration", "µs", "time from the first to the last packet", "Flow Duration"),
    *_one_way("fwd"),
    *_one_way("bwd"),
    _real("bytes_per_s", "bytes/s", "payload both ways over the duration", "Flow Bytes/s", "Flow Byts/s"),
    _real("packets_per_s", "packets/s", "packets both ways over the duration", "Flow Packets/s", "Flow Pkts/s"),
    *_spread("iat", "µs", "gap between packets", "Flow IAT {}"),
    *_spread("length", "bytes", "payload of a packet", "Packet Length {}", "{} Packet Length", "Pkt Len {}"),
    _real("length_variance", "bytes²", "sample variance of the payloads", "Packet Length Variance", "Pkt Len Var"),
    *(
        _whole(f"{flag.lower()}_count", "packets", f"packets with {flag}", f"{flag} Flag Count", f"{flag} Flag Cnt")
        for flag in ("FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE")
    ),
    _whole("cwr_count", "packets", "packets with CWR", "CWR Flag Count", "CWE Flag Count"),
    _real("down_up_ratio", "ratio", "packets from dst per packet from src", "Down/Up Ratio"),
    *_spread("active", "µs", "stretch of activity before a pause of over 5 s", "Active {}"),
    *_spread("idle", "µs", "pause of over 5 s", "Idle {}"),
    Column("icmp_type", pl.UInt8, "number", "type of the first ICMP message", ("ICMP Type",)),
    Column("icmp_code", pl.UInt8, "number", "code of the first ICMP message", ("ICMP Code",)),
    _whole("connection_time", "µs", "age of the TCP connection, earlier parts included", "Total Connection Flow Time", "Total TCP Flow Time"),
)  # fmt: skip

OUTCOME = (
    Column("state", STATE, "word", "how far the connection got"),
    Column("continued", pl.Boolean, "flag", "whether it goes on from a flow that was cut"),
    Column("end_reason", END_REASON, "word", "why the flow ended"),
)

ORIGIN = (
    Column("file", pl.String, "name", "the input that holds it"),
    _whole("row", "number", "its line in a table or log, or its first packet in a capture, from 1"),
    Column("dialect", DIALECT, "word", "the tool whose definitions its numbers follow"),
    Column("uid", pl.String, "name", "the sensor's own identifier for it"),
)

COLUMNS = {column.name: column for column in (*IDENTITY, *MEASURES, *OUTCOME, *ORIGIN)}


def connection_state(
    *, opened: pl.Expr, accepted: pl.Expr, completed: pl.Expr, finished: pl.Expr, reset: pl.Expr
) -> pl.Expr:
    """The `state` column from what a source knows of TCP's flags.

    The arguments say whether src sent a SYN, dst answered with one, src acknowledged that, a FIN was seen, and a RST.
    Protocols other than TCP are `answered` or `unanswered`.
    """
    silent = pl.col("bwd_packets") == 0
    cases = (
        ((pl.col("protocol") != TCP) & ~silent, "answered"),
        (pl.col("protocol") != TCP, "unanswered"),
        (~opened, "midstream"),
        (silent & ~completed, "unanswered"),
        (~accepted & ~completed, "refused"),
        (~completed, "half-open"),
        (finished, "closed"),
        (reset, "reset"),
    )
    state = pl.lit("open", STATE)
    for applies, name in reversed(cases):
        state = pl.when(applies).then(pl.lit(name, STATE)).otherwise(state)
    return state.alias("state")

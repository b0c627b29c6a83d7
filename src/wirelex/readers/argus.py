"""Argus's flows as `ra` prints them, which the CTU data sets call binetflow."""

import socket
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from wirelex.readers import sensors
from wirelex.readers.flags import ACK, FIN, RST, SYN, flags_in
from wirelex.readers.format import Format, Part, Request
from wirelex.readers.lines import warn_once
from wirelex.readers.sensors import ETHERNET_HEADER, IS_ICMP, amount, declared
from wirelex.readers.table import table_of
from wirelex.readers.times import Clock
from wirelex.readers.values import number
from wirelex.schema.flows import ICMP
from wirelex.schema.ledger import InputRecord
from wirelex.schema.source import Source

_FIELDS = {
    **declared(pl.String, start="StartTime stime", end="LastTime ltime", protocol="Proto", state="State", way="Dir"),
    **declared(pl.String, src_ip="SrcAddr saddr", dst_ip="DstAddr daddr", src_port="Sport", dst_port="Dport"),
    **declared(pl.Float64, duration="Dur", packets="TotPkts pkts", frame_bytes="TotBytes bytes"),
    **declared(pl.Float64, fwd_packets="SrcPkts spkts", fwd_ip_bytes="SrcBytes sbytes", fwd_bytes="SAppBytes"),
    **declared(pl.Float64, bwd_packets="DstPkts dpkts", bwd_ip_bytes="DstBytes dbytes", bwd_bytes="DAppBytes"),
}
_COUNTS = [name for name, (dtype, _) in _FIELDS.items() if dtype == pl.Float64 and name != "duration"]
_NOT_IP = r"(?i)^(r?arp|man|llc|lldp|stp|ipx/spx|decnet|pppoe|isis|loop|eapol|unkn\w*)$"
_OVER_UDP = r"(?i)^(rtp|rtcp|udt)$"
_LARGEST_FRAME = 1514
# Without `-Z b`, one word stands for the flags of both sides.
_STATE_FLAGS = {
    **{"REQ": (SYN, 0), "ACC": (SYN, SYN | ACK), "CON": (ACK, ACK), "EST": (ACK, ACK)},
    **{"FIN": (ACK | FIN, ACK), "CLO": (ACK | FIN, ACK | FIN), "RST": (ACK | RST, ACK)},
}


def _recognises(source: Source) -> bool:
    table = table_of(source)
    needed = ("start", "protocol", "src_ip", "dst_ip", "src_port", "dst_port")
    return bool(table and all(table.find(*_FIELDS[name][1]) for name in needed))


def _read(source: Source, request: Request) -> Iterator[Part]:
    table, record, clock, header = table_of(source), source.record, Clock(source.record), None
    assert table is not None
    record.dialect = "argus"
    for rows in sensors.read_fields(source, table, _FIELDS, request.label):
        is_link_layer = pl.col("protocol").str.contains(_NOT_IP) | pl.col("src_ip").str.contains(r"^(\w\w:){5}\w\w$")
        rows = sensors.without(rows, is_link_layer, "not IP", record)
        rows = sensors.with_times(rows, clock).with_columns(
            *(amount(pl.col(name)) for name in _COUNTS),
            *(_port_numbers(rows[name]) for name in ("src_port", "dst_port")),
            pl.col("protocol").str.replace(_OVER_UDP, "udp"),
        )
        rows = _each_way(sensors.located(rows, record), record)
        if header is None and rows.height:
            header = ETHERNET_HEADER if sensors.least_slack(rows) >= ETHERNET_HEADER else 0
        rows = rows.with_columns(*sensors.less_per_packet(header or 0), *sensors.ports(), *_icmp(), *_progress(rows))
        yield Part("records", rows.drop("state", "way", "packets", "frame_bytes").with_columns(two_way=True))


def _port_numbers(text: pl.Series) -> pl.Series:
    """In decimal, in hexadecimal for ICMP, or as the service's name where `ra` ran without `-n`."""
    services = {}
    for name in text.filter(text.str.contains("^[a-z][a-z0-9-]{1,20}$")).unique().head(10_000):
        with suppress(OSError):
            services[name] = str(socket.getservbyname(name))
    return sensors.looked_up(text.replace(services) if services else text, number(pl.first()), pl.Int64)


def _each_way(rows: pl.DataFrame, record: InputRecord) -> pl.DataFrame:
    """Work out the counts that `ra` was not asked to print from those that it was."""
    total, sent, received = pl.col("packets"), pl.col("fwd_ip_bytes"), pl.col("bwd_ip_bytes")
    rows = rows.with_columns(
        sent.fill_null(amount(pl.col("frame_bytes") - received)),
        received.fill_null(amount(pl.col("frame_bytes") - sent)),
    )
    certain = pl.when(received == 0).then(total).when(sent == 0).then(0).when((total == 2) & (sent > 0)).then(1)
    rows = rows.with_columns(pl.coalesce("fwd_packets", amount(total - pl.col("bwd_packets")), certain))
    # Half each way, as far as the bytes allow.
    fewest = {name: -(-size // _LARGEST_FRAME) for name, size in (("sent", sent), ("received", received))}
    share = pl.max_horizontal(-(-total // 2), fewest["sent"]).clip(1, (total - fewest["received"]).clip(1))
    guessed = rows.with_columns(pl.col("fwd_packets").fill_null(pl.when((sent + received + total) > 0).then(share)))
    if guessed["fwd_packets"].null_count() < rows["fwd_packets"].null_count():
        warn_once(record, "lacks SrcPkts", "packets each way are estimated from their total. Add spkts to ra's fields.")
    return guessed.with_columns(pl.col("bwd_packets").fill_null(amount(total - pl.col("fwd_packets"))))


def _icmp() -> list[pl.Expr]:
    """ICMP has its code and type in the source port, and ICMPv6 one in each port."""
    port, is_ipv4 = pl.col("src_port"), pl.col("protocol") == ICMP
    return [
        pl.when(IS_ICMP).then(port % 256).alias("icmp_type"),
        pl.when(is_ipv4).then(port // 256).when(IS_ICMP).then("dst_port").alias("icmp_code"),
    ]


def _progress(rows: pl.DataFrame) -> list[pl.Expr]:
    """A question mark in the direction means that Argus saw no handshake, in this record or an earlier one."""
    sent, received = (pl.lit(sensors.looked_up(rows["state"], _flags(side), pl.UInt8)) for side in (0, 1))
    state, knows_opener = pl.col("state"), ~pl.col("way").str.contains("?", literal=True)
    packets = pl.col("fwd_packets")
    is_refusal = (state == "RST") & knows_opener & (packets == pl.col("bwd_packets")) & (packets <= 3)
    is_status = state.str.contains("^[^S]*A[^S]*_[^S]*A[^S]*$") & knows_opener
    return [
        pl.when(is_refusal).then(SYN).otherwise(sent).alias("fwd_flags"),
        pl.when(is_refusal).then(RST | ACK).otherwise(received).alias("bwd_flags"),
        (is_status | (knows_opener & state.is_in(list(_STATE_FLAGS)))).alias("opened"),
        is_status.alias("continued"),
    ]


def _flags(side: int) -> pl.Expr:
    state = pl.first()
    by_word = {word: flags[side] for word, flags in _STATE_FLAGS.items()}
    # With `-z`: s for the SYN, S for its answer, E for established, f and F for the FINs, and R.
    steps = flags_in(state.str.replace("Ss"[side], "").str.to_uppercase().str.replace("E", "A"))
    return pl.coalesce(
        flags_in(state.str.extract("^(.*)_(.*)$", side + 1)),
        state.replace_strict(by_word, default=None, return_dtype=pl.UInt8),
        pl.when(state.str.contains("^[sSEfFR]+$")).then(steps),
    )


ARGUS = Format("Argus table", _recognises, _read)

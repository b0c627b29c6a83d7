"""Zeek's logs."""

import re
from collections.abc import Iterator

import polars as pl

from wirelex.readers.delimited import Layout, distinct
from wirelex.readers.fields import protocol_number, with_addresses
from wirelex.readers.format import Format, Part, Request, Unused
from wirelex.readers.lines import head_lines
from wirelex.readers.measures import with_measures
from wirelex.readers.table import Table, delimited_table, table_of
from wirelex.readers.values import LINE
from wirelex.schema.flows import ICMP, ICMPV6, SECOND, TCP, UDP, connection_state
from wirelex.schema.source import Source

_TEXT = {"uid": "uid", "id.orig_h": "src_ip", "id.resp_h": "dst_ip", "proto": "protocol", "history": "history"}
_NUMBERS = {
    **{"ts": "start", "duration": "duration", "id.orig_p": "src_port", "id.resp_p": "dst_port"},
    **{"orig_pkts": "fwd_packets", "resp_pkts": "bwd_packets", "orig_bytes": "fwd_bytes", "resp_bytes": "bwd_bytes"},
    **{"orig_ip_bytes": "fwd_ip_bytes", "resp_ip_bytes": "bwd_ip_bytes"},
}


def _table(source: Source) -> Table | None:
    for line in head_lines(source.head[:4096]):
        if line.startswith("#fields\t"):
            columns = distinct(line.split("\t")[1:])
            return delimited_table(
                Layout("\t", columns, has_header=False, quoted=False, comment="#", nulls=("-", "(empty)"))
            )
    table = table_of(source)
    return table if table and table.find("id.orig_h") else None


def _read(source: Source, request: Request) -> Iterator[Part]:
    table = _table(source)
    assert table is not None
    if not table.find("conn_state"):
        raise Unused("is a Zeek log of a kind that wirelex does not use.")
    source.record.dialect = "zeek"
    labels = [name for name in table.columns if "label" in name]
    dtypes = dict.fromkeys([*_TEXT, *labels], pl.String) | dict.fromkeys(_NUMBERS, pl.Float64)
    for frame in table.read(source, dtypes):
        flows = with_addresses(frame.rename(_TEXT | _NUMBERS), source.record)
        start, protocol, seen = (
            (pl.col("start") * SECOND).round(),
            pl.col("protocol"),
            pl.col("history").fill_null("").str.contains,
        )
        is_ipv6 = (pl.col("src_hi") != 0) | (pl.col("dst_hi") != 0)
        flows = flows.with_columns(
            protocol_number(protocol), start, end=start + (pl.col("duration").fill_null(0) * SECOND).round()
        )
        is_icmp, completed = protocol == ICMP, seen("[AD]|h.*F")
        flows = flows.with_columns(
            *(_payload(way, letter, is_ipv6) for way, letter in (("fwd", "D"), ("bwd", "d"))),
            connection_state(
                opened=seen("S") | (seen("h") & completed),
                accepted=seen("h"),
                completed=completed,
                finished=seen("[Ff]"),
                reset=seen("[Rr]"),
            ),
            *(pl.when(is_icmp).then(0).otherwise(port).alias(port) for port in ("src_port", "dst_port")),
            protocol=pl.when(is_icmp & is_ipv6).then(ICMPV6).otherwise(protocol),
            icmp_type=pl.when(is_icmp).then("src_port"),
            icmp_code=pl.when(is_icmp).then("dst_port"),
            continued=False,
        )
        if labels:
            words = pl.concat_str(labels, separator="   ", ignore_nulls=True)
            if re.search(r"\s", labels[0]):
                words = words.str.replace(r"^\S+\s+", "")
            verdict, detail = (
                words.str.extract(r"^(\S+)"),
                words.str.replace_all(r"\s+(-|\(empty\))?$", "").str.extract(r"^\S+\s+(.+)"),
            )
            flows = flows.with_columns(
                label=pl.when(verdict == "Malicious").then(detail.str.replace_all(r"\s+", "-")).fill_null(verdict)
            )
        flows = flows.drop("history", "duration", *(name for name in labels if name != "label")).rename({LINE: "row"})
        yield Part("flows", with_measures(flows, request.columns))


def _payload(way: str, letter: str, is_ipv6: pl.Expr) -> pl.Expr:
    payload, packets, ip_bytes = (pl.col(f"{way}_{name}") for name in ("bytes", "packets", "ip_bytes"))
    return (
        pl.when(payload <= ip_bytes).then(payload)
        .when(pl.col("protocol").is_in([UDP, ICMP])).then((ip_bytes - packets * (28 + 20 * is_ipv6)).clip(0))
        .when((pl.col("protocol") == TCP) & ~pl.col("history").str.contains(letter)).then(0)
    )  # fmt: skip


ZEEK = Format("Zeek log", lambda source: _table(source) is not None, _read)

"""What `nfdump -o csv` prints: the long form up to version 1.7.4, and the short one since."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from wirelex.readers import sensors
from wirelex.readers.delimited import read_blocks
from wirelex.readers.flags import flags_in
from wirelex.readers.format import Format, Part, Request, Unused
from wirelex.readers.lines import line_blocks
from wirelex.readers.sensors import IS_ICMP, amount, declared
from wirelex.readers.table import Table, Types, table_of
from wirelex.readers.times import Clock
from wirelex.readers.values import number
from wirelex.schema.source import Source

_FIELDS = {
    **declared(pl.String, start="ts firstSeen", end="te lastSeen", protocol="pr proto", flags="flg flags"),
    **declared(pl.String, src_ip="sa srcAddr", dst_ip="da dstAddr", dst_port="dp dstPort", router="ra routerIP"),
    **declared(pl.Float64, duration="td duration", src_port="sp srcPort"),
    **declared(pl.Float64, fwd_packets="ipkt inPackets packets", fwd_ip_bytes="ibyt inBytes bytes"),
    **declared(pl.Float64, bwd_packets="opkt outPackets", bwd_ip_bytes="obyt outBytes"),
}
_COUNTS = ("fwd_packets", "bwd_packets", "fwd_ip_bytes", "bwd_ip_bytes")
# The totals that end the output, and what stands in place of rows when there are none.
_FOOTER = re.compile(rb"\n(Summary\W*\n\W*flows\W+bytes.*\n.*|Summary: .*|No matching flows.*|No matched flows.*)")
_FILE_MAGIC = (b"\x0c\xa5\x01\x00", b"\x0c\xa5\x02\x00")


def _recognises(source: Source) -> bool:
    table = table_of(source)
    needed = ("start", "protocol", "src_ip", "dst_ip", "fwd_packets", "fwd_ip_bytes")
    return source.head.startswith(_FILE_MAGIC) or bool(table and all(table.find(*_FIELDS[name][1]) for name in needed))


def _without_footers(table: Table) -> Table:
    if not (layout := table.layout):
        return table

    def read(source: Source, dtypes: Types) -> Iterator[pl.DataFrame]:
        blocks = (_FOOTER.sub(lambda found: b"\n" * found[0].count(b"\n"), block) for block in line_blocks(source))
        return read_blocks(blocks, source.record, layout, dtypes)

    return replace(table, read=read)


def _read(source: Source, request: Request) -> Iterator[Part]:
    table, record, clock = table_of(source), source.record, Clock(source.record)
    if table is None:
        raise Unused("is in nfdump's own format. Convert it: nfdump -r FILE -o csv > flows.csv")
    record.dialect = "netflow"
    for rows in sensors.read_fields(source, _without_footers(table), _FIELDS, request.label):
        rows = sensors.located(sensors.with_times(rows, clock), record)
        # ICMP's type and code are the destination port's two bytes, or stand there as TYPE.CODE.
        port, dotted = pl.col("dst_port"), pl.col("dst_port").str.extract_groups(r"^(\d+)\.(\d+)$").struct
        icmp = [dotted[at].cast(pl.Int64, strict=False) for at in (0, 1)]
        icmp_port = pl.when(icmp[0] < 256).then(icmp[0] * 256 + icmp[1]).fill_null(number(port))
        rows = rows.with_columns(
            *(amount(pl.col(name)) for name in _COUNTS),
            dst_port=sensors.looked_up(rows["dst_port"], number(port), pl.Int64),
            icmp=sensors.looked_up(rows["dst_port"], icmp_port, pl.Int64),
            fwd_flags=sensors.looked_up(rows["flags"], _flags(pl.first()), pl.UInt8),
        )
        rows = rows.with_columns(
            *sensors.ports(),
            icmp_type=pl.when(IS_ICMP).then(pl.col("icmp") // 256),
            icmp_code=pl.when(IS_ICMP).then(pl.col("icmp") % 256),
            two_way=pl.col("bwd_packets") > 0,
            observer=pl.col("router").hash().reinterpret(signed=True),
        )
        yield Part("records", rows.drop("flags", "router", "icmp"))


def _flags(text: pl.Expr) -> pl.Expr:
    """Letters among dots; old versions give a number where CWR or ECE is set."""
    return number(text).fill_null(flags_in(text))


NFDUMP = Format("nfdump table", _recognises, _read)

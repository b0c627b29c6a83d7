"""The tables that `wirelex flows` writes."""

from collections.abc import Iterator

import polars as pl

from wirelex.readers.extras import Extras
from wirelex.readers.fields import label_text, with_addresses
from wirelex.readers.format import Format, Part, Request
from wirelex.readers.table import table_of
from wirelex.readers.times import Clock
from wirelex.readers.values import LINE
from wirelex.schema.batch import CORE
from wirelex.schema.flows import COLUMNS, DIALECT
from wirelex.schema.source import Source

_TELLING = ("start", "src_ip", "dst_ip", "protocol", "fwd_packets", "bwd_packets")


def _recognises(source: Source) -> bool:
    table = table_of(source)
    return table is not None and all(table.find(name) for name in _TELLING)


def _read(source: Source, request: Request) -> Iterator[Part]:
    table, record = table_of(source), source.record
    assert table is not None
    names = {ours: name for ours in COLUMNS if (name := table.find(ours))}
    label = table.label_column(request.label)
    others = {*table.columns} - {*names.values(), label}
    if request.columns is not None:
        wanted = {*request.columns, *CORE, *_TELLING}
        names = {ours: name for ours, name in names.items() if ours in wanted}
        others &= wanted
    extras = Extras(table, others, record, {*CORE, *COLUMNS})
    names = {ours: name for ours, name in names.items() if ours not in ("file", "row")}
    dtypes = {name: pl.Float64 if COLUMNS[ours].dtype.is_numeric() else pl.String for ours, name in names.items()}
    dtypes |= extras.dtypes
    if label:
        dtypes.setdefault(label, pl.String)
    clock = Clock(record)
    for frame in table.read(source, dtypes):
        if table.layout:
            # Take off the apostrophe that keeps a spreadsheet from running text as a formula.
            frame = frame.with_columns(pl.col(pl.String).str.replace(r"^'('*[-=+@\t\r])", "$1"))
        flows = frame.select(
            LINE,
            *(pl.col(name).alias(ours) for ours, name in names.items()),
            *([label_text(pl.col(label))] if label else []),
        )
        flows = with_addresses(flows, record).hstack(extras.columns(frame))
        flows = flows.with_columns(
            clock.read(flows[name], flows[LINE]).alias(name) for name in ("start", "end") if name in names
        )
        if "continued" in names:
            truth = {"true": True, "false": False, "1": True, "0": False}
            flows = flows.with_columns(
                pl.col("continued").str.to_lowercase().replace_strict(truth, default=None, return_dtype=pl.Boolean)
            )
        if "dialect" in names:
            flows = flows.with_columns(pl.col("dialect").cast(DIALECT, strict=False).fill_null("other"))
        record.dialect = record.dialect or (flows["dialect"][0] if "dialect" in names and flows.height else "wirelex")
        yield Part("flows", flows.rename({LINE: "row"}))


WIRELEX_FLOWS = Format("wirelex flow table", _recognises, _read)

"""CICFlowMeter's tables, in every spelling of their header."""

import re
from collections.abc import Iterator

import polars as pl

from wirelex.readers.cic_dialects import DIALECTS_OWN_COLUMNS, Spelling, Version, version_of
from wirelex.readers.extras import Extras
from wirelex.readers.fields import label_text, protocol_number, with_addresses
from wirelex.readers.format import Format, Part, Request
from wirelex.readers.lines import Fault, note_unreadable, warn_of_lost, warn_once
from wirelex.readers.table import Table, key, table_of
from wirelex.readers.times import Clock
from wirelex.readers.values import LINE
from wirelex.schema.batch import CORE
from wirelex.schema.flows import COLUMNS
from wirelex.schema.ledger import InputRecord
from wirelex.schema.source import Source

_OUR_NAMES = {key(spelt): column.name for column in COLUMNS.values() for spelt in column.cic_names}
_TEXT = ("start", "src_ip", "dst_ip", "protocol")
# Identifiers, and copies or sums of other columns.
_REDUNDANT = re.compile(
    r"id|index|flowid|externalip|averagepacketsize|pktsizeavg|(avg)?[fb]wdseg(ment)?size(avg)?|fwdheaderlength\d"
    r"|totaltcpretranscount|attemptedcategory|simillarhttp"
)
# What the dialect, the state and the mended columns are worked out from.
_ALWAYS_READ = {
    *CORE,
    *_TEXT,
    *("duration", "packets_per_s", "connection_time", "syn_count", "ack_count", "psh_count", "fin_count", "rst_count"),
    *("bwd_rst", "fwd_init_window", "bwd_init_window"),
    *(f"{way}_length_{statistic}" for way in ("fwd", "bwd") for statistic in ("max", "mean", "std")),
}
_CIC_IDS2017_WEEK = ("2017-07-03", "2017-07-07")
# The public sets of 2017 and 2018 were recorded in working hours. Other times need AM or PM, or a 24-hour clock.
_KNOWN_HOURS = r"(?i)201[78]|[/.-]1[78]\s|[ap]m|\s(1[3-9]|2\d):"
_LEAST_COLUMNS = 10


def _our_names(table: Table) -> dict[str, str]:
    """For each of our columns that the table has, its name there."""
    return {_OUR_NAMES[spelt]: name for spelt, name in table.by_key.items() if spelt in _OUR_NAMES}


def _recognises(source: Source) -> bool:
    table = table_of(source)
    names = _our_names(table) if table else {}
    return len(names) >= _LEAST_COLUMNS and {"duration", "fwd_packets", "bwd_packets"} <= set(names)


def _spelling(table: Table) -> Spelling:
    rate, packets = table.find("Flow Byts/s"), table.find("Tot Fwd Pkts")
    if table.find("Total Connection Flow Time", "Bwd Act Data Pkts", "Fwd TCP Retrans. Count"):
        return "fork"
    if table.find("Total TCP Flow Time", "Fwd RST Flags", "Attempted Category"):
        return "corrected"
    if table.find("SimillarHTTP", "Inbound"):
        return "2019"
    if rate and packets and rate == "flow_byts_s" and table.columns.index(rate) < table.columns.index(packets):
        return "python"
    return "2018" if packets else "java" if table.find("Total Fwd Packet") else "2017"


def _read(source: Source, request: Request) -> Iterator[Part]:
    table, record = table_of(source), source.record
    assert table is not None
    names, spelling = _our_names(table), _spelling(table)
    label, attempted = table.label_column(request.label), table.find("Attempted Category")
    redundant = {name for name in table.columns if _REDUNDANT.fullmatch(key(name)) or key(name) in _OUR_NAMES}
    extras = Extras(table, {*table.columns} - {*redundant, label}, record, {*COLUMNS, *CORE, *DIALECTS_OWN_COLUMNS})
    if request.columns is not None and DIALECTS_OWN_COLUMNS.isdisjoint(request.columns):
        names = {ours: name for ours, name in names.items() if ours in _ALWAYS_READ or ours in request.columns}
    dtypes = {name: pl.String if ours in _TEXT else pl.Float64 for ours, name in names.items()}
    dtypes |= extras.dtypes
    if label:
        dtypes |= {label: dtypes.get(label, pl.String)} | ({attempted: pl.Float64} if attempted else {})
    # The sentinel -1 and the tool's overflows are negative; no true measure is.
    measures = [
        pl.when(pl.col(name) >= 0).then(pl.col(name)).alias(ours) for ours, name in names.items() if ours not in _TEXT
    ]
    columns = [LINE, *measures, *(pl.col(name).alias(ours) for ours, name in names.items() if ours in _TEXT)]
    columns += [_label(label, None if request.label and key(label) != "label" else attempted)] if label else []
    version: Version | None = None
    for frame in table.read(source, dtypes):
        flows = frame.select(columns).hstack(extras.columns(frame))
        flows = _without_totals(flows, record)
        if "protocol" in names:
            text, flows = flows["protocol"], flows.with_columns(protocol_number(pl.col("protocol")))
            warn_of_lost(record, "protocols", text, flows["protocol"], flows[LINE], lambda _: "which names none.")
        if version is None:
            version = version_of(spelling, flows)
            record.dialect = version.dialect
            day_first = True if version.dialect in ("cic-2017", "cic-java") else None
            working_day = version.dialect == "cic-2017" and spelling in ("2017", "2018")
            clock = Clock(record, day_first, working_day, _CIC_IDS2017_WEEK)
        flows = version.interpret(with_addresses(flows, record))
        if "start" in names:
            if clock.working_day and not flows["start"].cast(pl.String).str.contains(_KNOWN_HOURS).any():
                warn_once(record, "times lack AM and PM", "hours of 1 to 7 are taken as the afternoon.")
            flows = flows.with_columns(clock.read(flows["start"], flows[LINE]).alias("start"))
            flows = flows.with_columns(end=pl.col("start") + pl.col("duration").round().cast(pl.Int64, strict=False))
        yield Part("flows", flows.rename({LINE: "row"}))


def _without_totals(flows: pl.DataFrame, record: InputRecord) -> pl.DataFrame:
    """Among flows with addresses, a row with no time and no address is a sum or a note that someone added."""
    if (
        "src_ip" not in flows.columns
        or flows["src_ip"].null_count() * 2 > flows.height
        or not flows["src_ip"].has_nulls()
    ):
        return flows
    nameless = pl.all_horizontal(pl.col(name).is_null() for name in ("start", "src_ip", "dst_ip") if name in flows)
    if (lines := flows.filter(nameless)[LINE]).len():
        note_unreadable(record, Fault(lines[0], lines.len(), "", "it has no time and no addresses"))
    return flows.filter(~nameless)


def _label(column: str, attempted: str | None) -> pl.Expr:
    # The web attacks' dash is one Windows byte, which each copy of the files has garbled in its own way.
    label = label_text(pl.col(column)).str.replace(r"\s*(\x{FFFD}+|ï¿½|Â?\x{96}|–|â€“)\s*", " - ")  # noqa: RUF001
    # An attempt that carried no attack is benign, as the corrected release's authors advise.
    failed = label.str.contains("(?i)attempted$") | (pl.col(attempted).fill_null(-1) >= 0 if attempted else False)
    unlabelled = label.is_in(["NeedManualLabel", "No Label"])
    return pl.when(failed).then(pl.lit("BENIGN")).when(~unlabelled).then(label).alias("label")


CICFLOWMETER = Format("CICFlowMeter table", _recognises, _read)

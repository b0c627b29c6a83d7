"""The list of formats, and which of them each source is in."""

import codecs
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import polars as pl

from wirelex.errors import InputError
from wirelex.readers.archives import is_office_file
from wirelex.readers.argus import ARGUS
from wirelex.readers.captures import CAPTURE
from wirelex.readers.cic import CICFLOWMETER
from wirelex.readers.datasets import ANY_TABLE, KDD, UNSW_NB15
from wirelex.readers.format import Format, Part, Request, Unused
from wirelex.readers.json_lines import is_json_document
from wirelex.readers.lines import UNREADABLE
from wirelex.readers.netflow import CAPTURED_EXPORTS, IPFIX_FILE
from wirelex.readers.nfdump import NFDUMP
from wirelex.readers.nfstream import NFSTREAM
from wirelex.readers.own import WIRELEX_FLOWS
from wirelex.readers.sources import Finder, Found, Inputs, with_whole_head
from wirelex.readers.suricata import SURICATA
from wirelex.readers.table import table_of
from wirelex.readers.zeek import ZEEK
from wirelex.schema.batch import CORE, NAME
from wirelex.schema.flows import COLUMNS, DIALECT
from wirelex.schema.ledger import InputRecord, Ledger
from wirelex.schema.source import Source

# The first that recognises a source reads it. Captures come last, so that tables do not wait for the meter's import.
FORMATS: tuple[Format, ...] = (
    ZEEK,
    SURICATA,
    WIRELEX_FLOWS,
    CICFLOWMETER,
    ARGUS,
    NFDUMP,
    NFSTREAM,
    KDD,
    UNSW_NB15,
    ANY_TABLE,
    IPFIX_FILE,
    CAPTURED_EXPORTS,
    CAPTURE,
)

_FLOW_TYPES = {name: column.dtype for name, column in COLUMNS.items()} | dict(CORE)


@dataclass(frozen=True)
class Recognised:
    source: Source
    format: Format
    named: bool

    def parts(self, request: Request) -> Iterator[Part]:
        """Its parts, with `file`, `dialect` and the declared types. A failure goes into its record."""
        record = self.source.record
        with _failure_recorded(record, named=self.named):
            for part in self.format.read(with_whole_head(self.source), request):
                if part.frame.height:
                    yield Part(part.kind, _conformed(part, record))
            if record.read and record.skipped[UNREADABLE] == record.read:
                raise InputError(f"has no row that can be read as a {record.format}.")


@contextmanager
def recognised(inputs: Inputs, ledger: Ledger, *, traffic: bool, hashes: bool = False) -> Iterator[list[Recognised]]:
    """The sources that can be read, in the order of the inputs; with `traffic`, only those that hold some."""
    with ExitStack() as stack:
        groups = Finder(ledger, stack, hashes=hashes).find(inputs)
        chosen = [_choose(found, traffic=traffic) for _, found, _ in groups]
        yield [each for group in chosen for each in group]
        for name, found, elsewhere in groups:
            if not elsewhere and all(each.source.record.ignored for each in found):
                ledger.inputs.append(InputRecord(name, error=_nothing_inside(found)))


def _choose(group: list[Found], *, traffic: bool) -> list[Recognised]:
    known = []
    for found in group:
        with _failure_recorded(found.source.record, named=found.named):
            format_ = _format_of(with_whole_head(found.source))
            found.source.record.format = format_.name
            if traffic and not format_.traffic:
                raise Unused(
                    "is a table, but not of flows that wirelex knows. "
                    "It serves 'train' and 'compare', and 'score' with a model trained on it."
                )
            known.append(Recognised(found.source, format_, found.named))
    _pass_over_stray_tables(known)
    return [each for each in known if not each.source.record.ignored]


def _pass_over_stray_tables(group: list[Recognised]) -> None:
    """Beside files of a known format, or a wider table with other columns, a table is a list of files or features."""
    tables = [each.source for each in group if each.format is ANY_TABLE]
    columns = [set(table.by_key) if (table := table_of(with_whole_head(each))) else set() for each in tables]
    widest = max(columns, key=len, default=set()) if len(tables) == len(group) else set()
    for source, own in zip(tables, columns, strict=True):
        if len(own & widest) * 2 < len(own):
            source.record.ignored = "is a table of another kind than the files beside it."


def _format_of(source: Source) -> Format:
    if not source.head.removeprefix(codecs.BOM_UTF8).strip():
        raise Unused("is empty.")
    if format_ := next((each for each in FORMATS if each.recognises(source)), None):
        return format_
    if is_office_file(source.head) or source.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unused("is a workbook or document. Save the table as CSV.")
    if source.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Unused("is UTF-16 text. Save it as UTF-8.")
    if is_json_document(source.head):
        raise Unused("is one JSON document. Save it with one object a line, as `jq -c '.[]'` does.")
    raise Unused("is of no known format: not a capture, a sensor's log or a table.")


@contextmanager
def _failure_recorded(record: InputRecord, *, named: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if isinstance(error, Unused) and not named:
            record.ignored = str(error)
        else:
            record.error = str(error)


def _nothing_inside(found: list[Found]) -> str:
    if not found:
        return "holds no files."
    first = found[0].source.record
    return f"holds nothing that can be read. Its first file, {first.name}, {first.ignored}"


def _conformed(part: Part, record: InputRecord) -> pl.DataFrame:
    frame = part.frame.with_columns(file=pl.lit(record.name))
    if part.kind != "names" and "dialect" not in frame.columns:
        frame = frame.with_columns(dialect=pl.lit(record.dialect, DIALECT))
    if part.kind == "rows":
        return frame
    needed, types = (NAME, dict(NAME)) if part.kind == "names" else (CORE, _FLOW_TYPES)
    stored = frame.schema
    changes = [pl.lit(None, dtype).alias(name) for name, dtype in needed.items() if name not in stored]
    for name, dtype in stored.items():
        if name in types and dtype != types[name]:
            column = pl.col(name).round() if dtype.is_float() and types[name].is_integer() else pl.col(name)
            changes.append(column.cast(types[name], strict=False))
    return frame.with_columns(changes)

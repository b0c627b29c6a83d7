"""Zeek's logs as they are stored: its own tab-separated form, JSON lines, or a copy saved as a plain table."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, groupby
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import polars as pl

from wirelex.readers.delimited import Layout, distinct, read_blocks
from wirelex.readers.format import Format, Part, Request, Unused
from wirelex.readers.json_lines import head_objects
from wirelex.readers.lines import head_lines, line_blocks
from wirelex.readers.sensors import microseconds, without
from wirelex.readers.table import Table, delimited_table, key, table_of
from wirelex.readers.times import Clock
from wirelex.readers.values import LINE
from wirelex.readers.zeek_rows import LOGS, Log, labelled
from wirelex.schema.source import Source

_UNSET = ("-", "(empty)")
_OTHER_LOG = "of other Zeek logs"
_HEADER = re.compile(rb"(?m)(?:^|(?<=[\r\xbf]))#fields(?P<separator>[\t,;|])(?P<names>[^\r\n]*)")
_PATH = re.compile(rb"#path[\t,;|]([\w-]{1,40})")
# Logs of connections that are still open, which the ordinary logs repeat when they end.
_INTERIM = re.compile(r"(^|[_-])(open|long)([_-]|$)")
_MILLISECONDS_FROM = 1e11
_LINES_IN_HEAD = 4096  # bytes that hold a header and a first row


class _Header(NamedTuple):
    layout: Layout
    path: str  # the log's name, or empty
    log: Log | None


@lru_cache(maxsize=64)
def _log_with(columns: tuple[str, ...]) -> Log | None:
    keys = set(map(key, columns))
    return next((log for log in LOGS if log.fits(keys)), None)


def _header(text: bytes, at: int) -> _Header | None:
    """The header whose list of fields starts at this place."""
    if not (found := _HEADER.match(text, at)):
        return None
    paths = _PATH.findall(text, max(0, at - 200), at)
    return _parsed_header(found["separator"].decode(), found["names"], paths[-1].decode() if paths else "")


@lru_cache(maxsize=16)
def _parsed_header(separator: str, names: bytes, path: str) -> _Header:
    columns = distinct(names.decode(errors="replace").rstrip(separator).split(separator))
    layout = Layout(separator, columns, has_header=False, quoted=separator != "\t", comment="#", nulls=_UNSET)
    return _Header(layout, path, None if _INTERIM.search(path) else _log_with(columns))


def _first_header(source: Source) -> _Header | None:
    found = _HEADER.search(source.head, 0, _LINES_IN_HEAD)
    header = found and _header(source.head, found.start())
    return header if header and (header.path or "ts" in header.layout.columns) else None


def _recognises(source: Source) -> bool:
    if _first_header(source):
        return True
    table = table_of(source)
    return bool(table and table.find("ts") and table.find("id.orig_h", "_path"))


def _shape(source: Source) -> Hashable:
    if header := _first_header(source):
        return header if header.log else None
    first = head_objects(source.head[:_LINES_IN_HEAD])[:1]
    log = _log_with(tuple(first[0])) if first else None
    return log and (log.name, isinstance(first[0].get("ts"), str), "id.orig_h" in first[0], "label" in first[0])


def _read(source: Source, request: Request) -> Iterator[Part]:
    record, clock = source.record, Clock(source.record)
    seen: dict[str, None] = {}
    record.dialect = "zeek"
    if header := _first_header(source):
        frames = _tab_separated(source, header, request)
    else:
        table = table_of(source)
        assert table is not None
        is_json = table.layout is None and bool(head_objects(source.head))
        frames = _json(source, table, request) if is_json else _table(source, table, request)
    for log, rows in frames:
        seen[log.name] = None
        record.format = f"Zeek {' and '.join(seen)} log"
        if log.gives == "flows" or request.names:
            yield Part(log.gives, log.interpret(_timed(rows, clock), record, request))
    if not seen and record.skipped[_OTHER_LOG]:
        raise _unused(source, header.path if header else "")


def _unused(source: Source, path: str) -> Unused:
    name = path or PurePath(source.record.name).name.split(".")[0]
    known = ", ".join(log.name for log in LOGS)
    if name in (log.name for log in LOGS):
        return Unused(f"is a Zeek {name} log without the fields that wirelex needs. Give the log as Zeek wrote it.")
    return Unused(f"is a Zeek log of a kind that wirelex does not use ({name}). It reads these: {known}.")


def _timed(rows: pl.DataFrame, clock: Clock) -> pl.DataFrame:
    """Zeek writes seconds, milliseconds or ISO dates. A capture from a machine without a clock starts at 0."""
    if not rows["ts"].dtype.is_numeric():
        return rows.with_columns(start=clock.read(rows["ts"], rows[LINE]))
    time = pl.col("ts")
    return rows.with_columns(start=microseconds(pl.when(time < _MILLISECONDS_FROM).then(time).otherwise(time / 1000)))


def _selection(log: Log, table: Table, request: Request) -> tuple[dict[str, pl.DataType], list[pl.Expr]]:
    """What to read of a table, and how to bring it to the log's own names."""
    stamps = table.values(table.find("ts") or "") if table.find("ts") else []
    are_dates = sum(":" in stamp for stamp in stamps) * 2 > len(stamps)
    fields = {"ts": pl.String() if are_dates else pl.Float64(), **log.fields}
    found = {name: table.find(name) for name in fields}
    dtypes = {spelt: fields[name] for name, spelt in found.items() if spelt}
    columns = [(pl.col(spelt) if spelt else pl.lit(None, fields[name])).alias(name) for name, spelt in found.items()]
    if log.gives == "flows" and (label := labelled(table, request.label)) is not None:
        dtypes, columns = dict.fromkeys(label.meta.root_names(), pl.String()) | dtypes, [*columns, label]
    return dtypes, [pl.col(LINE), *columns]


def _table(source: Source, table: Table, request: Request) -> Iterator[tuple[Log, pl.DataFrame]]:
    if not (log := _log_with(table.columns)):
        raise _unused(source, "")
    if table.layout:
        table = delimited_table(replace(table.layout, nulls=_UNSET))
    dtypes, columns = _selection(log, table, request)
    return ((log, frame.select(columns)) for frame in table.read(source, dtypes))


def _json(source: Source, table: Table, request: Request) -> Iterator[tuple[Log, pl.DataFrame]]:
    """Zeek leaves unset fields out, and logs may be mixed, so each row's own keys say which log it is of."""
    if not any(_log_with(tuple(row)) for row in head_objects(source.head)) and not source.once:
        raise _unused(source, next(iter(table.values("_path")), "") if "_path" in table.columns else "")
    scope = (table.find("id.orig_h") or "id.orig_h")[2]
    every = {name.replace(".", scope): None for log in LOGS for name in (*log.fields, *log.marks, *log.not_marks)}
    absent = tuple(name for name in ("_path", *every) if not table.find(name))
    table = replace(
        table, columns=table.columns + absent, sample=tuple(row + ("",) * len(absent) for row in table.sample)
    )
    selections = {log.name: _selection(log, table, request) for log in LOGS}
    dtypes: dict[str, pl.DataType] = {table.find(name) or name: pl.String() for name in ("_path", *every)}
    dtypes |= {name: dtype for own, _ in selections.values() for name, dtype in own.items()}
    for rows in table.read(source, dtypes):
        if rows["_path"].count():
            rows = without(rows, pl.col("_path").str.contains(_INTERIM.pattern), _OTHER_LOG, source.record)
        for log in LOGS:
            has = [
                pl.any_horizontal(False, *(pl.col(table.find(name) or name).is_not_null() for name in names))
                for names in (log.marks, log.not_marks)
            ]
            is_its = rows.select(has[0] & ~has[1]).to_series()
            if is_its.any():
                yield log, rows.filter(is_its).select(selections[log.name][1])
                rows = rows.filter(~is_its)
        without(rows, pl.lit(True), _OTHER_LOG, source.record)


def _tab_separated(source: Source, first: _Header, request: Request) -> Iterator[tuple[Log, pl.DataFrame]]:
    record = source.record
    # A file that bears its log's name is not several logs joined, and need not be read to its end.
    if not first.log and first.path and PurePath(record.name).name.startswith(first.path):
        raise _unused(source, first.path)
    for header, pieces in groupby(_pieces(source, first), key=lambda piece: piece[0]):
        _, line, text = next(pieces)
        blocks = chain([text], (block for _, _, block in pieces))  # noqa: B031
        layout = replace(header.layout, first_line=_first_row(source.head) if line == 1 else line)
        if log := header.log:
            layout = _as_saved(layout, head_lines(text[:_LINES_IN_HEAD])[layout.first_line - line :])
            dtypes, columns = _selection(log, delimited_table(layout), request)
            yield from ((log, rows.select(columns)) for rows in read_blocks(blocks, record, layout, dtypes, line))
        else:
            for rows in read_blocks(blocks, record, layout, {layout.columns[0]: pl.String}, line):
                record.skipped[_OTHER_LOG] += rows.height


def _as_saved(layout: Layout, lines: list[str]) -> Layout:
    """With a sample of its rows, which show whether a spreadsheet has added quotes or decimal commas."""
    rows = [line.split(layout.separator) for line in lines if not line.startswith("#")]
    sample = tuple(tuple(row) for row in rows if len(row) == len(layout.columns))
    stamps = [row[layout.columns.index("ts")] for row in sample] if "ts" in layout.columns else []
    quoted = layout.quoted or any(stamp.startswith('"') for stamp in stamps)
    decimal_comma = sum(stamp.rfind(",") > stamp.rfind(".") for stamp in stamps) * 2 > len(stamps)
    return replace(layout, sample=sample, quoted=quoted, decimal_comma=decimal_comma)


def _first_row(head: bytes) -> int:
    """The line after the first list of fields. What stands above that, such as a title, is no row."""
    found = _HEADER.search(head)
    return len(head[: found.end()].splitlines()) + 1 if found else 1


def _pieces(source: Source, header: _Header) -> Iterator[tuple[_Header, int, bytes]]:
    """The text, cut where joined logs change their fields. Each piece has its header and its first line's number."""
    line = 1
    for block in line_blocks(source):
        start, at = 0, block.find(b"#")
        while at >= 0:
            following = _header(block, at)
            if following and (following.layout, following.log) != (header.layout, header.log):
                yield header, line, block[start:at]
                header, line, start = following, line + block.count(b"\n", start, at), at
            at = block.find(b"\n", at)
            at = at if at < 0 else block.find(b"#", at)
        yield header, line, block[start:]
        line += int(np.count_nonzero(np.frombuffer(block, np.uint8)[start:] == ord("\n")))


ZEEK = Format("Zeek log", _recognises, _read, shape=_shape)

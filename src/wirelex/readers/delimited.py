"""Delimited text as people save it: find its layout from the first bytes, then stream its rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import polars as pl
from polars._typing import PolarsDataType

from wirelex.readers.lines import Fault, head_lines, line_blocks, note_unreadable
from wirelex.readers.values import LINE, finite, is_number, typed
from wirelex.schema.ledger import InputRecord
from wirelex.schema.source import Source

_SEPARATORS = ",;\t|"
_LINES_FOR_LAYOUT = 40
_COMMA_FRACTION = re.compile(r"-?(\d+|\d{1,3}([. \u00a0\u202f]\d{3})+),\d+([eE][-+]?\d+)?")
_POINT_FRACTION = re.compile(r"-?[\d,]*\.\d+([eE][-+]?\d+)?")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,]\d{3})+")


@dataclass(frozen=True)
class Layout:
    separator: str
    columns: tuple[str, ...]  # distinct, and none called LINE
    first_line: int = 1  # where the rows begin
    has_header: bool = True  # if so, its repetitions are passed over
    quoted: bool = True  # whether a field may be in double quotes
    comment: str | None = None  # the character that starts a line to pass over
    decimal_comma: bool = False
    nulls: tuple[str, ...] = ()  # what stands for no value, in text columns too
    optional: int = 0  # how many of the last columns a row may lack; they cannot be read
    sample: tuple[tuple[str, ...], ...] = ()  # the first rows


def sniff(head: bytes) -> Layout | None:
    """The layout of a table with these first bytes, or None. Without a header, the columns are "1", "2"..."""
    lines = head_lines(head)
    first_lines = list(filter(None, lines))[:_LINES_FOR_LAYOUT]
    _, width, separator = max((*_usual_width(first_lines, separator), separator) for separator in _SEPARATORS)
    if width < 2:
        return None
    records = _records(lines, separator)
    # A title that a spreadsheet saved is as wide as the table, but mostly empty.
    start = next((at for at, (_, fields) in enumerate(records) if _could_be_header(fields, width)), 0)
    header_end, header = records[start]
    has_header = _is_header(header)
    rows = [fields for _, fields in records[start + has_header :] if len(fields) >= width and fields != header]
    rows = rows if has_header else [header, *rows]
    if not head.endswith((b"\n", b"\r")) and len(rows) > 1:
        rows.pop()
    named = len(header) - next(at for at, name in enumerate(reversed(header)) if name)
    width = max(named, *(at + 1 for row in rows for at, field in enumerate(row[: len(header)]) if field), 1)
    names = (
        [*header, *[""] * width][:width] if has_header else [str(at + 1) for at in range(max(width, len(header) - 1))]
    )
    sample = tuple(tuple([*row, *[""] * len(names)][: len(names)]) for row in rows)
    return Layout(
        separator,
        distinct(names),
        first_line=header_end + has_header,
        has_header=has_header,
        decimal_comma=_has_decimal_commas(sample, separator),
        sample=sample,
    )


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    """Number the repeats of a name, and name the unnamed, as pandas does."""
    seen: Counter[str] = Counter({LINE: 1})
    result = []
    for at, given in enumerate(names):
        # Polars would take a name between ^ and $ for a pattern.
        name = base = given.strip().removeprefix("^") or f"Unnamed: {at}"
        while seen[name]:
            name = f"{base}.{seen[base]}"
            seen[base] += seen[name] > 0
        seen[name] += 1
        result.append(name)
    return tuple(result)


def read_delimited(source: Source, layout: Layout, dtypes: Mapping[str, PolarsDataType]) -> Iterator[pl.DataFrame]:
    """The named columns as String, Int64 or Float64, with each row's LINE. It keeps the source's record.

    Empty rows and repeated headers are passed over. A row of another width, or with text for a number, is unreadable.
    """
    return read_blocks(line_blocks(source), source.record, layout, dtypes)


def read_blocks(
    blocks: Iterable[bytes], record: InputRecord, layout: Layout, dtypes: Mapping[str, PolarsDataType], line: int = 1
) -> Iterator[pl.DataFrame]:
    """`read_delimited` for a part of a source, which starts at `line`."""
    from wirelex.readers import splitting  # Numba is slow to import

    schema = {name: dtypes[name] for name in layout.columns if name in dtypes}
    wanted = np.array([name in dtypes for name in layout.columns])
    least = len(layout.columns) - layout.optional
    quote, comment = (ord(mark) if mark else splitting.NONE for mark in (layout.quoted and '"', layout.comment))
    rest = b""
    for block in chain(blocks, [b""]):
        text = np.frombuffer(joined := rest + block, np.uint8)
        out, lines = np.empty(len(text), np.uint8), np.empty(len(text) // least + 1, np.int64)
        used, line, size, count, broken, broken_line, broken_at = splitting.split_records(
            text, line, layout.first_line, not block, ord(layout.separator), quote, comment, wanted, least, out, lines
        )
        rest = joined[used:]
        problems = []
        if broken:
            shown = head_lines(joined[broken_at : broken_at + 200])[0]
            problems.append(Fault(broken_line, broken, shown, f"it does not have {len(layout.columns)} fields"))
        frame = None
        if count:
            frame, bad_values = _parse(out[:size].tobytes(), pl.Series(LINE, lines[:count].copy()), schema, layout)
            problems += bad_values
            record.read += frame.height
        for fault in sorted(problems):
            record.read += fault.lines
            note_unreadable(record, fault)
        if frame is not None and frame.height:
            yield finite(frame, record)


def _parse(
    records: bytes, lines: pl.Series, schema: dict[str, PolarsDataType], layout: Layout
) -> tuple[pl.DataFrame, list[Fault]]:
    def parse_as(types: Mapping[str, PolarsDataType]) -> pl.DataFrame:
        # A first line that Polars skips keeps it from taking the data for compressed, or its start for a mark.
        return pl.read_csv(
            b"-\x1e" + records,
            skip_lines=1,
            has_header=False,
            separator="\x1f",
            eol_char="\x1e",
            quote_char=None,
            schema=dict(types),
            null_values=list(layout.nulls) or None,
            encoding="utf8-lossy",
        ).with_columns(lines)

    if not layout.decimal_comma and any(dtype != pl.String for dtype in schema.values()):
        try:
            return parse_as(schema), []
        except pl.exceptions.ComputeError:
            pass  # some value is no plain number: the slow way finds which
    text = parse_as(dict.fromkeys(schema, pl.String))
    if layout.has_header:
        repeats = [pl.nth(at).str.to_lowercase() == name.lower() for at, name in enumerate(schema)]
        text = text.filter(pl.sum_horizontal(repeats) * 2 <= len(repeats))
    return typed(text, schema, decimal_comma=layout.decimal_comma)


def _records(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """The filled records, each with its last line."""
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    records = [(reader.line_num, [field.strip() for field in fields]) for fields in reader]
    return [(line, fields) for line, fields in records if any(fields)]


def _usual_width(lines: list[str], separator: str) -> tuple[int, int]:
    """How many of the first records agree on a width of two fields or more, and that width."""
    widths = Counter(len(fields) for _, fields in _records(lines, separator))
    usual = [(count, width) for width, count in widths.items() if width > 1]
    return max(usual, key=lambda pair: (pair[0] * pair[1], pair), default=(0, 0))


def _could_be_header(fields: list[str], width: int) -> bool:
    return len(fields) >= width - 1 and sum(map(bool, fields)) * 2 > width


def _is_header(fields: list[str]) -> bool:
    numbers = [field for field in fields if is_number(field)]
    counts_up = len(numbers) > 2 and all(a.isdecimal() and b == str(int(a[:9]) + 1) for a, b in pairwise(numbers))
    return len(numbers) * 3 < len(fields) or counts_up


def _has_decimal_commas(sample: tuple[tuple[str, ...], ...], separator: str) -> bool:
    fields = {field for row in sample for field in row if "," in field or "." in field}
    telling = [field for field in fields if not _GROUPED.fullmatch(field)]
    commas, points = (
        sum(bool(kind.fullmatch(field)) for field in telling) for kind in (_COMMA_FRACTION, _POINT_FRACTION)
    )
    if commas or points:
        return commas > points
    return separator == ";" and any(_COMMA_FRACTION.fullmatch(field) for field in fields)

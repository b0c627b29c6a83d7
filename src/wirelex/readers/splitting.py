"""The kernel that splits delimited text into records.

Polars parses values fast, but it neither numbers lines nor goes on past a broken one. So this pass keeps the records
of the right width, notes their lines, and rewrites their wanted fields without quotes or padding, between two control
characters that Polars cannot mistake.
"""

import numpy as np
from numpy.typing import NDArray

from wirelex.kernels import inline, kernel

Bytes = NDArray[np.uint8]

FIELD_END, RECORD_END = 0x1F, 0x1E
NONE = -1  # for a quote or comment character that the format lacks
MAX_QUOTED_BYTES = 1 << 18  # a record that spans lines is broken if it runs on for longer
_LINE_FEED, _RETURN, _SPACE = 10, 13, 32
_GOOD, _BLANK, _BROKEN, _UNFINISHED = range(4)


@inline
def _is_line_end(byte: int) -> bool:
    return (byte == _LINE_FEED) | (byte == _RETURN)


@inline
def _next_line(text: Bytes, at: int) -> int:
    while not _is_line_end(text[at]):
        at += 1
    return at + 2 if text[at] == _RETURN and at + 1 < len(text) and text[at + 1] == _LINE_FEED else at + 1


@inline
def _harmless(byte: int) -> int:
    return _SPACE if (byte == FIELD_END) | (byte == RECORD_END) else byte


@inline
def _copy_quoted(text: Bytes, at: int, limit: int, quote: int, out: Bytes, to: int) -> tuple[int, int, int]:
    """From after the opening quote. Returns the places after the closing one (`limit` if none), and lines passed."""
    lines = 0
    while at < limit:
        if text[at] == quote:
            at += 1
            if text[at] != quote:
                return at, to, lines
        lines += text[at] == _LINE_FEED
        out[to] = _harmless(text[at])
        at, to = at + 1, to + 1
    return limit, to, lines


@inline
def _copy_record(
    text: Bytes, at: int, separator: int, quote: int, wanted: NDArray[np.bool_], least: int, out: Bytes, to: int
) -> tuple[int, int, int, int]:
    """Returns the record's verdict, the place of its line end, the end of its copy, and the line ends inside it."""
    limit, field, inner_lines, filled = min(len(text), at + MAX_QUOTED_BYTES), 0, 0, False
    while True:
        start = to
        while text[at] == _SPACE and separator != _SPACE:
            at += 1
        if text[at] == quote and at < limit:
            at, to, lines = _copy_quoted(text, at + 1, limit, quote, out, to)
            if at >= limit:
                return _UNFINISHED if limit == len(text) else _BROKEN, 0, 0, 0
            inner_lines += lines
            while text[at] == _SPACE:
                at += 1
            if text[at] != separator and not _is_line_end(text[at]):
                return _BROKEN, 0, 0, 0
        else:
            while True:
                byte = text[np.uint64(at)]
                if byte == separator:
                    break
                if byte < _SPACE:
                    if _is_line_end(byte):
                        break
                    byte = _harmless(byte)
                out[np.uint64(to)] = byte
                at, to = at + 1, to + 1
            while to > start and out[to - 1] == _SPACE:
                to -= 1
        if to > start:
            filled = True
            if field >= len(wanted):
                return _BROKEN, 0, 0, 0
        if field < len(wanted) and wanted[field]:
            out[to] = FIELD_END
            to += 1
        else:
            to = start
        field += 1
        if text[at] != separator:
            return _BLANK if not filled else _GOOD if field >= least else _BROKEN, at, to, inner_lines
        at += 1


@kernel
def split_records(
    text: Bytes,
    line: int,
    skip_to_line: int,
    is_last: bool,
    separator: int,
    quote: int,
    comment: int,
    wanted: NDArray[np.bool_],
    least: int,
    out: Bytes,
    lines: NDArray[np.int64],
) -> tuple[int, int, int, int, int, int, int]:
    """Copy the good records of `text`, which starts at `line` and ends with a line end.

    A record needs `least` fields, which include all wanted ones, and none filled past `len(wanted)`. `out` is as long
    as `text`, and `lines` has room for every record. Returns the bytes consumed, the next line, the bytes and records
    written, and the number of broken lines with the line and place of the first.
    """
    at = to = records = broken = broken_line = broken_at = 0
    while at < len(text):
        verdict, end, copied, inner_lines = _BLANK, at, to, 0
        if line >= skip_to_line and text[at] != comment:
            verdict, end, copied, inner_lines = _copy_record(text, at, separator, quote, wanted, least, out, to)
        if verdict == _UNFINISHED and not is_last:
            break
        if verdict == _GOOD:
            out[copied - 1] = RECORD_END
            lines[records] = line
            to, records = copied, records + 1
        elif verdict != _BLANK:
            if broken == 0:
                broken_line, broken_at = line, at
            broken, end, inner_lines = broken + 1, at, 0
        at, line = _next_line(text, end), line + 1 + inner_lines
    return at, line, to, records, broken, broken_line, broken_at

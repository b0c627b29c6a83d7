"""One JSON object a line, streamed."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import polars as pl
from polars._typing import PolarsDataType

from wirelex.readers.lines import Fault, head_lines, line_blocks, note_unreadable
from wirelex.readers.values import LINE
from wirelex.schema.source import Source


def is_json_document(head: bytes) -> bool:
    """Whether it starts as an array of objects, or as an object that is spread over lines."""
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*(\[\s*\{|\{[ \t]*[\r\n])", head))


def head_objects(head: bytes) -> list[dict[str, Any]]:
    """The objects among a source's first lines."""
    objects = []
    for line in head_lines(head):
        if line.lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                objects.append(json.loads(line))
    return objects


def read_json_lines(source: Source, dtypes: Mapping[str, PolarsDataType]) -> Iterator[pl.DataFrame]:
    """The named keys, null where absent or of another type, with each row's LINE. It keeps the source's record."""
    record, line, text = source.record, 1, pl.col("line")
    for block in line_blocks(source):
        lines = pl.read_lines(b"\n" + _as_utf8_lines(block), name="line").slice(1)
        lines, line = lines.with_columns(pl.int_range(line, line + pl.len()).alias(LINE)), line + lines.height
        lines = lines.with_columns(text.str.strip_chars()).filter(text != "")
        record.read += lines.height
        readable = text.str.starts_with("{") & text.str.ends_with("}")
        frame = _decode(lines.filter(readable), dtypes)
        if frame is None:
            readable &= text.str.json_path_match("$").is_not_null()
            frame = _decode_by_halves(lines.filter(readable), dtypes)
        if frame.height < lines.height:
            first = lines.join(frame.select(LINE), on=LINE, how="anti", maintain_order="left").row(0, named=True)
            fault = Fault(first[LINE], lines.height - frame.height, first["line"], "it is not a JSON object")
            note_unreadable(record, fault)
        if frame.height:
            yield frame


def _as_utf8_lines(block: bytes) -> bytes:
    block = block if block.isascii() else block.decode(errors="replace").encode()
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _decode(lines: pl.DataFrame, dtypes: Mapping[str, PolarsDataType]) -> pl.DataFrame | None:
    if lines.is_empty():
        return pl.DataFrame(schema={**dtypes, LINE: pl.Int64})
    try:
        frame = pl.read_ndjson(
            lines["line"].str.join("\n").cast(pl.Binary).item(), schema=dict(dtypes), ignore_errors=True
        )
    except pl.exceptions.PolarsError:
        return None
    return frame.with_columns(lines[LINE]) if frame.height == lines.height else None


def _decode_by_halves(lines: pl.DataFrame, dtypes: Mapping[str, PolarsDataType]) -> pl.DataFrame:
    """Leave out the rare line that is JSON and that Polars still refuses."""
    frame = _decode(lines, dtypes)
    if frame is not None:
        return frame
    halves = [lines.clear()] if lines.height == 1 else [lines[: lines.height // 2], lines[lines.height // 2 :]]
    return pl.concat(_decode_by_halves(half, dtypes) for half in halves)

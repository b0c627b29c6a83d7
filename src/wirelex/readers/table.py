"""A table with named columns, whether it is stored as delimited text, JSON lines or Parquet."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache, partial
from pathlib import Path

import polars as pl
from polars._typing import PolarsDataType

from wirelex.errors import InputError
from wirelex.readers.delimited import Layout, distinct, read_delimited, sniff
from wirelex.readers.json_lines import head_objects, is_json_document, read_json_lines
from wirelex.readers.lines import note_unreadable
from wirelex.readers.sources import PARQUET_MAGIC
from wirelex.readers.values import LINE, finite, typed
from wirelex.schema.source import Source

Types = Mapping[str, PolarsDataType]

_SAMPLE_ROWS, _PARQUET_ROWS = 100, 1 << 16
_UNUSABLE = re.compile(rf"(?s){LINE}|\*|\^.*\$")  # ours, or what Polars takes for a pattern of columns


def key(name: str) -> str:
    """What is left of a column's name without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    # The named columns as String, Int64 or Float64, with LINE. A stored datetime stays one.
    read: Callable[[Source, Types], Iterator[pl.DataFrame]]
    sample: tuple[tuple[str, ...], ...]  # the first rows as text
    layout: Layout | None = None  # where it is delimited text
    numeric: frozenset[str] = frozenset()  # the columns that are stored as numbers

    @cached_property
    def by_key(self) -> dict[str, str]:
        """The first column of each key."""
        return {key(name): name for name in reversed(self.columns)}

    def find(self, *names: str) -> str | None:
        """The column that goes by the first of these names that the table has, however it is spelt."""
        return next((self.by_key[key(name)] for name in names if key(name) in self.by_key), None)

    def values(self, name: str) -> list[str]:
        at = self.columns.index(name)
        return [row[at] for row in self.sample]

    def label_column(self, asked: str | None, *usual: str) -> str | None:
        if asked is None:
            return self.find(*usual, "label", "class", "labels")
        found = asked if asked in self.columns else self.find(asked)
        if found is None:
            close = get_close_matches(asked, self.columns, 3) or self.columns[-3:]
            raise InputError(f"has no column {asked!r} to take labels from. Among its columns: {', '.join(close)}.")
        return found


def table_of(source: Source) -> Table | None:
    """The table in a source, from its first bytes, or None."""
    if source.head.startswith(PARQUET_MAGIC) and source.path:
        return _parquet_table(source.path, source.head, source.path.stat().st_mtime_ns)
    return _text_table(source.head)


def delimited_table(layout: Layout, columns: tuple[str, ...] | None = None) -> Table:
    """The table of a layout, under other column names if they are given."""
    layout = replace(layout, columns=columns or layout.columns)
    return Table(layout.columns, lambda source, dtypes: read_delimited(source, layout, dtypes), layout.sample, layout)


@lru_cache(maxsize=4)
def _text_table(head: bytes) -> Table | None:
    if b"\0" in head[:1024] or is_json_document(head):
        return None
    if objects := head_objects(head):
        columns = tuple(dict.fromkeys(name for each in objects for name in each if not _UNUSABLE.fullmatch(name)))
        sample = tuple(tuple("" if each.get(name) is None else str(each[name]) for name in columns) for each in objects)
        return Table(columns, _read_json, sample)
    layout = sniff(head)
    return delimited_table(layout) if layout else None


def _read_json(source: Source, dtypes: Types) -> Iterator[pl.DataFrame]:
    for frame in read_json_lines(source, dict.fromkeys(dtypes, pl.String)):
        yield _converted(source, frame, dtypes)


@lru_cache(maxsize=4)
def _parquet_table(path: Path, *_version: object) -> Table:
    try:
        first = _flat(pl.scan_parquet(path, glob=False, hive_partitioning=False)).head(_SAMPLE_ROWS).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise _damaged(error) from error
    sample = tuple(first.cast(pl.String).fill_null("").rows())
    numeric = frozenset(name for name, dtype in first.schema.items() if dtype.is_numeric())
    return Table(tuple(first.columns), partial(_read_parquet, path), sample, numeric=numeric)


def _flat(scan: pl.LazyFrame) -> pl.LazyFrame:
    """Without nested and binary columns, and with durations as microseconds."""
    scan = scan.drop(pl.selectors.nested() | pl.selectors.binary())
    names = scan.collect_schema().names()
    scan = scan.rename(dict(zip(names, distinct(names), strict=True)))
    return scan.with_columns(pl.selectors.duration().as_expr().dt.total_microseconds())


def _read_parquet(path: Path, source: Source, dtypes: Types) -> Iterator[pl.DataFrame]:
    scan = _flat(pl.scan_parquet(path, glob=False, hive_partitioning=False)).select(pl.selectors.by_name(*dtypes))
    line = 1
    try:
        for frame in scan.collect_batches(chunk_size=_PARQUET_ROWS):
            source.record.read += frame.height
            numbered = frame.with_columns(pl.int_range(line, line + pl.len()).alias(LINE))
            line += frame.height
            yield _converted(source, numbered, dtypes)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise _damaged(error) from error


def _converted(source: Source, frame: pl.DataFrame, dtypes: Types) -> pl.DataFrame:
    """Bring stored columns to the types asked for. A datetime that is asked for as text stays a datetime."""
    stored = frame.schema
    numbers = {name for name in dtypes if stored[name].is_numeric() and dtypes[name] != pl.String}
    frame = frame.with_columns(
        frame[name].cast(dtypes[name] if name in numbers else pl.String, strict=False)
        for name in dtypes
        if not isinstance(stored[name], pl.Datetime)
    )
    frame, faults = typed(frame, {name: dtypes[name] for name in dtypes if name not in numbers})
    for fault in faults:
        note_unreadable(source.record, fault)
    return finite(frame, source.record)


def _damaged(error: BaseException) -> InputError:
    return InputError(f"is a damaged Parquet file: {str(error).splitlines()[0]}")

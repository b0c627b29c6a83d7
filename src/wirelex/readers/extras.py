"""A table's columns that no format declares. They keep their names, and their first values say if they are numbers."""

import re
from collections.abc import Collection

import polars as pl

from wirelex.readers.delimited import distinct
from wirelex.readers.lines import shortened, warn_once
from wirelex.readers.table import Table
from wirelex.readers.values import LINE, finite, numbers_in
from wirelex.schema.ledger import InputRecord

# A column of the user's own must not be taken for one of these, nor for a working column, which starts with #.
_OURS = ("file", "row", "dialect", "day", "label", "start", "end", "*")
_SAVED_INDEX = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__")
_PROBE_ROWS = 1000


class Extras:
    def __init__(
        self, table: Table, names: Collection[str], record: InputRecord, reserved: Collection[str] = ()
    ) -> None:
        names = [name for name in table.columns if name in names and not _SAVED_INDEX.fullmatch(name)]
        safe = [
            f"table_{name}" if name in _OURS or name in reserved or name.startswith("#") else name for name in names
        ]
        self._new_names = dict(zip(names, distinct(safe), strict=True))
        self._record, self._decimal_comma = record, bool(table.layout and table.layout.decimal_comma)
        self._is_numeric: dict[str, bool] = {}
        self.dtypes = {name: pl.Float64 if name in table.numeric else pl.String for name in names}

    def columns(self, frame: pl.DataFrame) -> list[pl.Series]:
        """From a frame that was read with `dtypes`: each as Float64 or String."""
        return [self._typed(frame[name], frame[LINE]).alias(new) for name, new in self._new_names.items()]

    def _typed(self, column: pl.Series, lines: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
            return column if column.dtype == pl.Float64 else column.cast(pl.String)
        if column.name not in self._is_numeric:
            values, wrong = numbers_in(column.drop_nulls().head(_PROBE_ROWS), decimal_comma=self._decimal_comma)
            if values.is_empty():
                return column.cast(pl.Float64)
            self._is_numeric[column.name] = wrong.len() * 4 <= values.count()
        if not self._is_numeric[column.name]:
            return column
        values, wrong = numbers_in(column, decimal_comma=self._decimal_comma)
        if wrong.len():
            detail = f"line {lines[wrong[0]]} has {shortened(column[wrong[0]])} among numbers."
            warn_once(self._record, f"text is left out of the column {column.name!r}", detail)
        return finite(values.to_frame(), self._record).to_series()

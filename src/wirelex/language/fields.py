"""A field: one column cut into bins. Bin 0 is for a value that the source does not give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

ABSENT = 0
MAX_BINS = 256
PORT_RANGES = (0, 1024, 49152)  # the first port of the system's, the registered and the dynamic range
_CODES = 1 << 16


@dataclass(frozen=True)
class Field:
    """Numbers are cut at `edges`. Ports and categories have a bin for each of `values`, then bins for the rest."""

    column: str
    kind: str  # "number", "port" or "category"
    labels: tuple[str, ...]  # how each bin reads
    edges: tuple[float, ...] = ()
    values: tuple[str, ...] = ()
    stands_in_for: str | None = None  # it is read only in rows that lack this column

    def __post_init__(self) -> None:
        bins = {"number": len(self.edges) + 1, "port": len(self.values) + 3, "category": len(self.values) + 1}
        if not len(self.labels) == 1 + bins[self.kind] <= MAX_BINS or len(set(self.values)) < len(self.values):
            raise ValueError(f"the bins of {self.column} do not match their labels")
        if not all(isinstance(text, str) for text in (self.column, *self.labels, *self.values)):
            raise ValueError("a field's label is not text")
        if not isinstance(self.stands_in_for, str | None) or np.array(self.edges, float).shape != (len(self.edges),):
            raise ValueError(f"the field {self.column} is malformed")
        if self.kind == "port" and not all(0 <= int(port) < _CODES for port in self.values):
            raise ValueError("a port is out of range")

    def bins(self, column: pl.Series) -> np.ndarray:
        if self.kind == "category":
            if isinstance(column.dtype, pl.Enum):  # its few values are binned once, not in every row
                table = self._categories(column.dtype.categories.extend_constant(None, 1))
                return table.take(column.to_physical().cast(pl.UInt32).fill_null(len(table) - 1).to_numpy())
            if column.dtype == pl.UInt8:
                return self._by_byte.take(column.cast(pl.UInt16).fill_null(256).to_numpy())
            return self._categories(column)
        numbers = as_numbers(column)
        if self.kind == "port":
            return self._by_port[np.nan_to_num(numbers, nan=-1).clip(-1, _CODES - 1).astype(np.int32)]
        return self._by_code.take(numbers.view(np.uint32) >> 16, mode="wrap")

    @cached_property
    def _by_code(self) -> np.ndarray:
        # A float's upper half keeps its sign, its octave and 128 steps within that, so one look-up replaces a search.
        numbers = (np.arange(_CODES, dtype=np.uint32) << 16).view(np.float32)
        table = 1 + np.searchsorted(np.array(self.edges, np.float32), numbers, side="right").astype(np.uint8)
        table[np.isnan(numbers)] = ABSENT
        return table

    @cached_property
    def _by_port(self) -> np.ndarray:
        table = len(self.values) + np.searchsorted(PORT_RANGES, np.arange(_CODES + 1), side="right")
        table[[int(port) for port in self.values]] = np.arange(1, len(self.values) + 1)
        table[-1] = ABSENT
        return table.astype(np.uint8)

    @cached_property
    def _by_byte(self) -> np.ndarray:
        return self._categories(pl.Series([*range(256), None]))

    def _categories(self, column: pl.Series) -> np.ndarray:
        text, other = as_text(column), len(self.values) + 1
        known = text.replace_strict(self.values, range(1, other), default=other, return_dtype=pl.UInt8)
        return known.to_numpy() * text.is_not_null().to_numpy()


def as_numbers(column: pl.Series) -> np.ndarray:
    """Float32, with NaN for whatever is missing or no number."""
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        column = column.cast(pl.String)
    return column.cast(pl.Float32, strict=False).to_numpy()


def as_text(column: pl.Series) -> pl.Series:
    """The spelling of a category, the same whether a table holds 6 or 6.0, "TCP" or "tcp"."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String).str.strip_chars().str.to_lowercase()

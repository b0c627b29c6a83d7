"""From an array of records to a frame."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import polars as pl

from wirelex.kernels import kernel

_ROWS_IN_CACHE = 64


class Projection:
    """Columns that are computed from the fields of records. An expression names a nested field as "outer.inner"."""

    def __init__(self, dtype: np.dtype, columns: Mapping[str, pl.Expr]) -> None:
        self._columns = columns
        self._fields = sorted({name for column in columns.values() for name in column.meta.root_names()})
        self._places = np.array([_places(dtype)[name] for name in self._fields], np.uint64)

    def __call__(self, records: np.ndarray) -> pl.DataFrame:
        words = records.view(np.uint64).reshape(len(records), records.itemsize // 8)
        # Polars takes a lone row for a constant, and dividing by a constant rounds differently.
        values = np.empty((len(self._fields), max(len(records), 2)), np.uint64)
        values[:, len(records) :] = 0
        _transpose(words, self._places, values)
        fields = pl.DataFrame(dict(zip(self._fields, values.view(np.int64), strict=True)))
        columns = fields.lazy().select(**self._columns).collect(engine="in-memory")  # shared terms are computed once
        return columns.head(len(records))


def endpoints(prefix: str) -> dict[str, pl.Expr]:
    """The columns of the ENDS record at `prefix`."""
    halves = ("src_hi", "src_lo", "dst_hi", "dst_lo")
    return {half: pl.col(f"{prefix}.{half}").reinterpret(signed=False) for half in halves} | {
        name: pl.col(f"{prefix}.{name}") for name in ("src_port", "dst_port", "protocol")
    }


def looked_up(values: Sequence[str] | pl.Series, index: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    return pl.lit(pl.Series(values, dtype=dtype)).gather(index)


@cache
def _places(dtype: np.dtype, start: int = 0) -> dict[str, tuple[int, int, int]]:
    """For each field: the 64-bit word of the record that holds it, its shift there and its mask."""
    places: dict[str, tuple[int, int, int]] = {}
    for name, (inner, offset, *_) in (dtype.fields or {}).items():
        if inner.fields:
            places |= {f"{name}.{field}": place for field, place in _places(inner, start + offset).items()}
        else:
            word, byte = divmod(start + offset, 8)
            places[name] = (word, 8 * byte, (1 << 8 * inner.itemsize) - 1)
    return places


@kernel
def _transpose(words: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    # A few rows at a time: NumPy would fetch every record from memory once for each field.
    for first in range(0, len(words), _ROWS_IN_CACHE):
        for field in range(len(places)):
            word, shift, mask = places[field, 0], places[field, 1], places[field, 2]
            for row in range(first, min(first + _ROWS_IN_CACHE, len(words))):
                values[field, np.uint64(row)] = words[np.uint64(row), word] >> shift & mask

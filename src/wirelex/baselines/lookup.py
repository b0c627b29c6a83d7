"""A table that batch after batch is looked up in, at a cost that does not grow with its size."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from wirelex.kernels import kernel
from wirelex.language.history import fingerprint


class Lookup:
    def __init__(self, table: pl.DataFrame, key: Sequence[str], *values: str, **renamed: str) -> None:
        self._key = fingerprint(*key).alias("key")
        rows = table.select(self._key, *values, **renamed).sort("key")
        self._keys = rows["key"].to_numpy(writable=True)
        # The last row is all nulls, for the keys that are not there.
        self._values = pl.concat([rows, rows.clear(1)], rechunk=True).drop("key")
        # The keys are hashes, so their first bits share them out evenly among about as many buckets.
        bits = max(len(rows).bit_length(), 1)
        self._shift = np.uint64(64 - bits)
        sizes = np.bincount((self._keys >> self._shift).astype(np.int64), minlength=1 << bits)
        self._starts = np.concatenate([[0], sizes.cumsum()]).astype(np.int32)

    def added_to(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with the table's values, which are null where it lacks the key."""
        wanted = rows.select(self._key).to_series().to_numpy(writable=True)
        return rows.with_columns(self._values[pl.Series(_places(self._keys, self._starts, self._shift, wanted))])


@kernel
def _places(keys: np.ndarray, starts: np.ndarray, shift: np.uint64, wanted: np.ndarray) -> np.ndarray:
    places = np.full(len(wanted), len(keys), np.uint32)
    for row, key in enumerate(wanted):
        bucket = np.int64(key >> shift)
        for place in range(starts[bucket], starts[bucket + 1]):
            if keys[place] == key:
                places[row] = place
    return places

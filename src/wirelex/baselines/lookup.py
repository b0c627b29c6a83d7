"""A table that batch after batch is looked up in, at a cost that hardly grows with its size."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from wirelex.language.history import fingerprint


class Lookup:
    def __init__(self, table: pl.DataFrame, key: Sequence[str], *values: str, **renamed: str) -> None:
        self._key = fingerprint(*key).alias("key")
        rows = table.select(self._key, *values, **renamed).sort("key")
        self._keys = rows["key"].to_numpy()
        self._values = rows.drop("key").clear(1) if rows.is_empty() else rows.drop("key").rechunk()

    def added_to(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with the table's values, which are null where it lacks the key."""
        keys = rows.select(self._key).to_series().to_numpy()
        places = np.searchsorted(self._keys[:-1], keys)
        is_found = self._keys[places] == keys if len(self._keys) else np.zeros(len(keys), bool)
        found = pl.select(pl.when(pl.Series(is_found)).then(pl.Series(places.astype(np.uint32)))).to_series()
        return rows.with_columns(self._values.select(pl.all().gather(found)))

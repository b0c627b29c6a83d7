"""Turns flows into sentences, and sentences into text. A sentence is one byte, a bin, for each field."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import polars as pl

from wirelex.language.fields import ABSENT, Field

ABSENT_WORD = "absent"
_CHUNK = 1 << 15


class Tokenizer:
    def __init__(self, words: Mapping[str, Sequence[Field]]) -> None:
        if not words or not all(isinstance(name, str) and fields for name, fields in words.items()):
            raise ValueError("a word has no fields")
        self.words = dict(words)
        self.fields = [field for fields in words.values() for field in fields]
        if len(set(self.columns)) < len(self.fields):
            raise ValueError("a column is in two fields")
        self.sizes = np.array([len(field.labels) for field in self.fields])
        ends = np.cumsum([len(fields) for fields in words.values()]).tolist()
        self.spans = [slice(first, end) for first, end in zip([0, *ends], ends, strict=False)]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(field.column for field in self.fields)

    def to_json(self) -> list[dict[str, Any]]:
        return [{"name": name, "fields": [asdict(field) for field in fields]} for name, fields in self.words.items()]

    @classmethod
    def from_json(cls, words: list[dict[str, Any]]) -> Self:
        return cls({word["name"]: [Field(**field) for field in word["fields"]] for word in words})

    def encode(self, flows: pl.DataFrame) -> np.ndarray:
        """(rows, fields). A column that the rows lack is absent."""
        sentences = np.empty((flows.height, len(self.fields)), np.uint8)
        for first in range(0, flows.height, _CHUNK):
            sentences[first : first + _CHUNK] = self._bins(flows.slice(first, _CHUNK)).T
        return sentences

    def _bins(self, flows: pl.DataFrame) -> np.ndarray:
        # Rows of a power of two bytes would share cache lines, and be slow to transpose.
        bins = np.zeros((len(self.fields), flows.height + 64), np.uint8)[:, : flows.height]
        given = {column.name: column for column in flows.get_columns() if column.null_count() < flows.height}
        for row, field in zip(bins, self.fields, strict=True):
            preferred = given.get(field.stands_in_for or "")
            if field.column in given and (preferred is None or preferred.has_nulls()):
                row[:] = field.bins(given[field.column])
                if preferred is not None:
                    row[preferred.is_not_null().to_numpy()] = ABSENT
        return bins

    def present(self, sentences: np.ndarray) -> np.ndarray:
        """(rows, words): whether any field of the word is given."""
        return np.column_stack([sentences[:, span].any(axis=1) for span in self.spans])

    def text(self, sentences: np.ndarray) -> pl.DataFrame:
        """One column a word, such as `sent`: "12-15 pkts, 1-2 KB"."""
        words = {}
        for name, span in zip(self.words, self.spans, strict=True):
            parts = [
                pl.lit(pl.Series([None, *field.labels[1:]], dtype=pl.String).gather(bins))
                for field, bins in zip(self.fields[span], sentences[:, span].T, strict=True)
            ]
            words[name] = pl.concat_str(parts, separator=", ", ignore_nulls=True).replace("", ABSENT_WORD)
        return pl.select(word.alias(name) for name, word in words.items())

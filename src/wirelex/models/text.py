"""Runs a text encoder on flows written as text."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from tokenizers import Tokenizer

from wirelex.language.fields import as_numbers, as_text
from wirelex.models.graph import Graph
from wirelex.models.manifest import Manifest
from wirelex.models.model import Model

GRAPH = "encoder.onnx"
TOKENIZER = "tokenizer.json"

_LEVELS_AN_OCTAVE = 4
_LONGEST_VALUE = 40
_TOKENS_A_RUN = 4096
_ROWS_A_PASS = 8192


def as_sentences(flows: pl.DataFrame, columns: Sequence[str], named: Sequence[str], *, raw: bool) -> pl.Series:
    """Such as "32 6 ? 25 dst port 53 protocol 17".

    Each measure is its level on a log scale, which takes one token and so keeps its place, or with `raw` the number
    itself. The `named` columns (ports and categories) follow as they are. Naming every column would take more tokens
    than BERT reads.
    """
    words = []
    for name in columns:
        if name not in named:
            numbers = as_numbers(flows[name])
            levels = np.sign(numbers) * np.ceil(_LEVELS_AN_OCTAVE * np.log2(1 + np.abs(numbers)))
            values = pl.Series(numbers).round(2) if raw else pl.Series(levels).cast(pl.Int16, strict=False)
            words.append(pl.lit(as_text(values).replace(["inf", "-inf"], None).fill_null("?")))
    for name in named:
        value = as_text(flows[name]).str.head(_LONGEST_VALUE).fill_null("?")
        words.append(pl.lit(name.replace("_", " ") + " " + value))
    return pl.select(pl.concat_str(words, separator=" ")).to_series()


class TextEncoder(Model):
    def __init__(self, manifest: Manifest, files: Mapping[str, bytes]) -> None:
        super().__init__(manifest, files)
        self._graph = Graph(files[GRAPH], threads=pl.thread_pool_size())
        description = files[TOKENIZER]
        try:
            self._tokenizer = Tokenizer.from_buffer(description)
        except Exception as error:  # the library raises nothing narrower
            raise ValueError(f"its tokenizer does not load: {error}") from error
        self._tokenizer.no_padding()

    def probabilities(self, flows: pl.DataFrame) -> np.ndarray:
        settings = self.manifest.settings
        sentences = as_sentences(flows, self.columns, settings["named"], raw=settings["raw"])
        distinct = sentences.unique().sort()
        passes = [
            self._logits(distinct[first : first + _ROWS_A_PASS]) for first in range(0, len(distinct), _ROWS_A_PASS)
        ]
        logits = np.concatenate(passes)[sentences.rank("dense").to_numpy() - 1]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def _logits(self, sentences: pl.Series) -> np.ndarray:
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(sentences.to_list())]
        lengths = np.array([len(ids) for ids in tokens])
        logits = np.empty((len(tokens), len(self.manifest.classes)))
        # Sentences of one length run together, so none is padded and none affects another.
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            for some in np.array_split(rows, min(len(rows), 1 + len(rows) * length // _TOKENS_A_RUN)):
                logits[some] = self._graph.run(tokens=np.array([tokens[row] for row in some], np.int64))[0]
        return logits

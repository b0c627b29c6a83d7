"""Runs the BERT on ONNX Runtime: classes, surprise, and the words that gave a flow away."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
import safetensors.numpy

from wirelex.language.context import CONTEXT_COLUMNS
from wirelex.language.fields import ABSENT
from wirelex.language.tokenizer import Tokenizer
from wirelex.models.distinct import Memory, distinct
from wirelex.models.graph import Graph
from wirelex.models.manifest import Manifest
from wirelex.models.model import Model
from wirelex.models.neighbours import Neighbours
from wirelex.models.screen import Screen
from wirelex.schema.incidents import Word

NETWORK, SCREEN, NEIGHBOURS = "network.onnx", "screen.safetensors", "neighbours.safetensors"

_MOST_PASSES = 16  # a longer sentence has several words masked in each pass
_CHUNK = 128  # rows a call: their states stay in the processor's cache
_TELLING_WORDS = 3


class Reader:
    """The network, on arrays of sentences."""

    def __init__(self, graph: bytes, tokenizer: Tokenizer) -> None:
        self._graph, self._tokenizer = Graph(graph), tokenizer

    def probabilities(self, sentences: np.ndarray) -> np.ndarray:
        return self._run(sentences, np.empty(0, np.int64))[0]

    def masked_words(self, sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Masks each word in turn. Gives its loss in nats (rows, words), and the expected bins (rows, fields)."""
        present, spans = self._tokenizer.present(sentences), self._tokenizer.spans
        losses, expected = np.zeros(present.shape, np.float32), np.zeros_like(sentences)
        for first in range(min(len(spans), _MOST_PASSES)):
            words = np.arange(first, len(spans), _MOST_PASSES)
            if len(rows := np.flatnonzero(present[:, words].any(axis=1))):
                _, loss, guess = self._run(sentences[rows], words)
                losses[np.ix_(rows, words)] = loss
                for at, span in enumerate(spans[word] for word in words):
                    expected[rows, span] = guess[:, at, : span.stop - span.start]
        return losses, np.where(sentences == ABSENT, ABSENT, np.minimum(expected, self._tokenizer.sizes - 1))

    def _run(self, sentences: np.ndarray, masked: np.ndarray) -> list[np.ndarray]:
        # Matrix kernels round the odd rows at the end differently, which would tie a row's result to its batch.
        padded = np.pad(sentences, ((0, -len(sentences) % 8), (0, 0)))
        chunks = [
            self._graph.run(sentences=padded[first : first + _CHUNK].astype(np.int64), masked=masked)
            for first in range(0, len(padded), _CHUNK)
        ]
        return [np.concatenate(output)[: len(sentences)] for output in zip(*chunks, strict=True)]


class Bert(Model):
    def __init__(self, manifest: Manifest, files: Mapping[str, bytes]) -> None:
        super().__init__(manifest, files)
        self.tokenizer = Tokenizer.from_json(manifest.settings["words"])
        self._reader = Reader(files[NETWORK], self.tokenizer)
        self._screen, self.neighbours = Screen(**arrays_of(files[SCREEN])), Neighbours(**arrays_of(files[NEIGHBOURS]))
        for part in (self._screen, self.neighbours):
            part.check(len(self.tokenizer.fields), self.tokenizer.sizes.max())
        self.knows_words = bool(manifest.settings["pretrain"])
        self._without_context = [str(dialect) for dialect in manifest.settings.get("without_context", ())]
        self._context = np.flatnonzero(np.isin(self.tokenizer.columns, CONTEXT_COLUMNS))
        self._classes = Memory(self._reader.probabilities)

    def probabilities(self, flows: pl.DataFrame) -> np.ndarray:
        return self._classes(self.encode(flows))

    def suspects(self, flows: pl.DataFrame) -> np.ndarray:
        return np.flatnonzero(self._screen.passes(self.encode(flows)))

    def novelty(self, flows: pl.DataFrame) -> np.ndarray:
        """The masked-word loss, the two measures of distance, and each word's own loss."""
        sentences = self.encode(flows)
        first, which = distinct(sentences)
        losses = np.zeros((len(first), len(self.tokenizer.words)))
        if self.knows_words:
            losses[:] = self._reader.masked_words(sentences[first])[0]
        return np.column_stack([losses.sum(axis=1), self.neighbours.measures(sentences[first]), losses])[which]

    def combine(self, rarities: np.ndarray) -> np.ndarray:
        # One odd word gives an attack away, and would be lost in the sum of all.
        log_odds, _, distance, nearer_attack, *words = rarities.T
        return log_odds + distance + nearer_attack + np.max(words, axis=0)

    def check(self) -> None:
        # Without the kernels, whose shapes are checked already, and which take a while to load.
        lowest = np.ones((1, len(self.tokenizer.fields)), np.uint8)
        self._reader.masked_words(lowest)
        self.check_outputs(self._reader.probabilities(lowest), novelties=3 + len(self.tokenizer.words))

    def sentences(self, flows: pl.DataFrame) -> pl.DataFrame:
        return self.tokenizer.text(self.encode(flows))

    def explain(self, flows: pl.DataFrame) -> list[tuple[Word, ...]]:
        """Each flow's words, but the absent ones. Those that surprise the model most are telling."""
        if not self.knows_words:
            return super().explain(flows)
        sentences = self.encode(flows)
        losses, expected = self._reader.masked_words(sentences)
        present = self.tokenizer.present(sentences)
        # Per field, or the longest word would always win.
        given = np.column_stack([(sentences[:, span] != ABSENT).sum(axis=1) for span in self.tokenizer.spans])
        oddness = losses / given.clip(1) * self.tokenizer.present(sentences != expected)
        telling = ((-oddness).argsort(axis=1).argsort(axis=1) < _TELLING_WORDS) & (
            oddness > oddness.max(axis=1, keepdims=True) / 2
        )
        texts = zip(self.tokenizer.text(sentences).rows(), self.tokenizer.text(expected).rows(), strict=True)
        return [
            tuple(
                Word(aspect, seen[word], usual[word], round(float(losses[row, word]), 2), bool(telling[row, word]))
                for word, aspect in enumerate(self.tokenizer.words)
                if present[row, word]
            )
            for row, (seen, usual) in enumerate(texts)
        ]

    def encode(self, flows: pl.DataFrame) -> np.ndarray:
        """A dialect that was learned and calibrated without context is read without it."""
        sentences = self.tokenizer.encode(flows)
        if self._without_context and "dialect" in flows.columns:
            rows = flows["dialect"].cast(pl.String).is_in(self._without_context).arg_true()
            sentences[np.ix_(rows.to_numpy(), self._context)] = ABSENT
        return sentences


def arrays_of(content: bytes) -> dict[str, Any]:
    try:
        return safetensors.numpy.load(content)
    except safetensors.SafetensorError as error:
        raise ValueError(f"its arrays do not load: {error}") from error

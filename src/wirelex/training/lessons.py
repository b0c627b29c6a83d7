"""What the network trains on: the distinct sentences, drawn by weight, with words hidden."""

from typing import Self

import numpy as np

from wirelex.language.tokenizer import Tokenizer
from wirelex.language.words import SOURCE_COLUMNS
from wirelex.models.distinct import distinct
from wirelex.training.method import Task


class Lessons:
    def __init__(
        self,
        tokenizer: Tokenizer,
        sentences: np.ndarray,
        labels: np.ndarray,
        normal: np.ndarray,
        weights: np.ndarray,
        seed: int,
    ) -> None:
        self.tokenizer, self.random = tokenizer, np.random.default_rng(seed)
        self.sentences, self.labels, self.normal, self._weights = sentences, labels, normal, weights
        self._word_of = np.repeat(np.arange(len(tokenizer.spans)), [span.stop - span.start for span in tokenizer.spans])
        patterns = [np.isin(tokenizer.columns, columns) for columns in SOURCE_COLUMNS.values()]
        self._patterns = np.array([kept for kept in patterns if kept.sum() > 3]).reshape(-1, len(tokenizer.fields))

    @classmethod
    def of_task(cls, task: Task, tokenizer: Tokenizer, *, repetition: float) -> Self:
        """Each class keeps its weight. Within it, a sentence that came n times counts as n ** `repetition`."""
        sentences, each_label = tokenizer.encode(task.train.rows), task.train.labels.astype(np.int32)
        first, which = distinct(np.column_stack([sentences, each_label.view(np.uint8).reshape(-1, 4)]))
        labels, given = each_label[first].astype(np.int64), np.bincount(which, task.train.weights)
        damped = given * np.bincount(which) ** (repetition - 1)
        weights = damped * np.bincount(labels, given)[labels] / np.bincount(labels, damped)[labels].clip(1e-30)
        return cls(tokenizer, sentences[first], labels, task.benign(task.train)[first], weights, task.seed)

    def draw(self, shape: int | tuple[int, ...], *, normal: bool = False) -> np.ndarray:
        """Numbers of sentences, by weight."""
        weights = self._weights * self.normal if normal else self._weights
        return self.random.choice(len(weights), shape, p=weights / weights.sum())

    def some(self, most: int, among: np.ndarray, random: np.random.Generator | None = None) -> np.ndarray:
        """Numbers of distinct sentences, by weight, from those that a mask allows."""
        weights = self._weights * among
        return (random or self.random).choice(
            len(weights), min(most, int((weights > 0).sum())), False, weights / weights.sum()
        )

    def some_words(self, rows: int, share: float) -> np.ndarray:
        """(rows, fields): a random choice of whole words."""
        return (self.random.random((rows, len(self.tokenizer.words)), np.float32) < share)[:, self._word_of]

    def hidden(self, chosen: np.ndarray, share: float) -> np.ndarray:
        """The sentences with this share of their words and fields absent, and a few as poorer sources give them."""
        sentences = self.sentences[chosen]
        kept = ~self.some_words(len(chosen), share) & (self.random.random(sentences.shape, np.float32) >= share)
        if len(self._patterns):
            poorer = np.flatnonzero(self.random.random(len(chosen)) < share / 2)
            kept[poorer] = self._patterns[self.random.integers(len(self._patterns), size=len(poorer))]
        return sentences * kept

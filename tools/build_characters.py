"""Builds the character models of names and requests from the benign public data and from a grammar of attacks.

python -m tools.build_characters DATA
"""

import argparse
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

import numba
import numpy as np
import polars as pl
from safetensors.numpy import save

from tools.folds import fold_of
from tools.request_grammar import ATTACKS, Grammar
from wirelex.files import written_whole
from wirelex.models import characters, domains, requests
from wirelex.models.characters import Weights
from wirelex.readers.traffic import read_traffic
from wirelex.schema.ledger import Ledger

# Everyday traffic. The logs are one desktop's browsing.
_BENIGN = (
    "captures/benign/**/*.*cap*",
    "captures/formats/*.*cap*",
    "captures/golden/pcaps/*",
    "logs/zeek/rita/proxy_rolling",
)

_CONTEXT = 5  # a run of this many characters counts once, however many names share it
_DISCOUNT = 2.0  # taken off each count, so three characters that one or two names have get no cost of their own
_NOISE = 0.01  # the chance of any character at all

_COMPOSED = 40_000  # requests of each class
_REAL_REPEATS = 5
_EPOCHS, _LEARNING_RATE = 6, 0.1
_ATTACK_MARGIN, _HARMLESS_MARGIN = 6.0, 4.0  # in log odds


def characters_without(fold: int, data: Path) -> AbstractContextManager[object]:
    """In this context the detectors use character models that never saw the fold's networks."""
    return patch.object(characters, "weights", return_value=build(data, fold))


@cache
def build(data: Path, without_fold: int | None = None) -> Weights:
    rows = benign_rows(data).filter(pl.col("fold").ne_missing(without_fold))
    lines = rows["request"].drop_nulls().unique().sort().to_list()
    return Weights(learn_names(rows["name"].drop_nulls().unique()), learn_requests(lines))


@cache
def benign_rows(data: Path) -> pl.DataFrame:
    """The `name`, `request` and `fold` of each row of the benign inputs."""
    return pl.concat(
        batch.names.select("name", "request", fold=pl.lit(fold_of(path)))
        for pattern in _BENIGN
        for path in sorted(data.glob(pattern))
        for batch in read_traffic([path], Ledger(), columns=())
    ).unique()


def learn_names(names: Iterable[str]) -> np.ndarray:
    """Costs of a trigram model with absolute discounting, backed off to pairs and to single characters."""
    counts = np.zeros((domains.SYMBOLS,) * 3)
    for run in {label[max(end - _CONTEXT, 0) : end] for label in _labels(names) for end in range(4, len(label) + 1)}:
        counts[*(domains.ALPHABET.index(character) for character in run[-3:])] += 1
    chances = np.full(domains.SYMBOLS, 1 / domains.SYMBOLS)
    for order in (counts.sum((0, 1)), counts.sum(0), counts):
        kept = np.maximum(order - _DISCOUNT, 0)
        spare = order.sum(-1, keepdims=True) - kept.sum(-1, keepdims=True) + _DISCOUNT
        chances = (kept + spare * chances) / (kept.sum(-1, keepdims=True) + spare)
    chances = (1 - _NOISE) * chances + _NOISE / domains.SYMBOLS
    return np.round(-np.log2(chances) * domains.COST_PER_BIT).astype(np.uint8)


def _labels(names: Iterable[str]) -> Iterator[str]:
    """The labels that people chose. How they begin is not learnt: most come from the start of a sorted list."""
    for name in names:
        for label in name.split(".")[:-1]:
            if re.fullmatch("[a-z0-9-]{4,24}", label) and len(re.findall("[0-9]+", label)) <= 2:
                yield label


def learn_requests(real: list[str]) -> np.ndarray:
    grammar = Grammar(seed=0)
    harmless = [*real * _REAL_REPEATS, *(grammar.harmless() for _ in range(_COMPOSED))]
    # Real requests carry attacks too, or all that is real would be learnt as harmless.
    frames = cycle([frame for line in real for frame in (line, None, None, None, None)] or [None])
    attacks = [grammar.attack(*drawn) for drawn in islice(zip(cycle(ATTACKS), frames), _COMPOSED)]
    data, ends = characters.as_bytes(pl.Series([*harmless, *attacks]))
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(len(ends)) for _ in range(_EPOCHS)])
    weights = np.zeros(1 << requests.SLOT_BITS)
    _descend(data, ends, len(harmless), order, weights)
    return np.round(weights * requests.WEIGHT_PER_UNIT).clip(-127, 127).astype(np.int8)


@numba.njit
def _descend(data: np.ndarray, ends: np.ndarray, first_attack: int, order: np.ndarray, weights: np.ndarray) -> None:
    """Logistic regression with a margin, on each request's heaviest stretch."""
    text = np.empty(len(data), np.uint8)
    for step, row in enumerate(order):
        size = requests.decode(data, ends[row - 1] if row else 0, ends[row], text)
        weight, start, end = requests.heaviest_stretch(text, size, weights)
        sign = 1 if row >= first_attack else -1
        fading = requests.FADING
        if sign > 0 and weight < 1:
            start, end, fading = 0, size, 1.0  # nothing stands out yet
        shortfall = (_ATTACK_MARGIN if sign > 0 else _HARMLESS_MARGIN) - sign * (requests.PRIOR + weight)
        change = sign * _LEARNING_RATE * (1 - step / len(order)) / (1 + np.exp(-shortfall))
        latest = np.uint64(0)
        for at in range(end):
            latest = latest << np.uint64(8) | np.uint64(text[at])
            if at >= start:
                faded = change * fading ** (end - 1 - at)
                for run in requests.RUNS:
                    weights[requests.slot_of(latest, run)] += faded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data, with SOURCES.tsv")
    with written_whole(characters.PACKAGED) as path:
        path.write_bytes(save(asdict(build(parser.parse_args().data))))


if __name__ == "__main__":
    main()

"""Learns a tokenizer from training rows: each column's bins and, for columns that no word declares, the words."""

import math
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
import polars as pl

from wirelex.errors import UsageError, WirelexError
from wirelex.language.fields import Field, as_numbers, as_text
from wirelex.language.tokenizer import Tokenizer
from wirelex.language.words import CATEGORIES, CONTEXT_EDGES, CONTEXT_UNITS, PROTOCOLS, SERVICE_PORTS, STAND_INS, WORDS
from wirelex.schema.flows import COLUMNS

STRATEGIES = ("words", "features", "quantile")

_READINGS = {column: reading for word in WORDS.values() for column, reading in word.items()}
_REDUNDANT = COLUMNS.keys() - _READINGS.keys()
_LEARNED_WORDS = 10
_FLOW_WORD_FIELDS = 6
_SAMPLE_ROWS = 200_000
_HEADROOM = 4  # bins reach this many times the largest value seen, so that a larger one can be a surprise
_TINY = 2.0**-100  # as an edge, it gives zero a bin of its own
_SCALES = {
    "bytes": ((2**30, " GB"), (2**20, " MB"), (2**10, " KB"), (1, " B")),
    "µs": ((1e6, " s"), (1e3, " ms"), (1, " µs")),
    "s": ((1, " s"), (1e-3, " ms")),
    "share": ((0.01, "%"),),
}


def learn_tokenizer(rows: pl.DataFrame, columns: Sequence[str], strategy: str, max_bins: int) -> Tokenizer:
    if strategy not in STRATEGIES:
        raise UsageError(f"There is no tokenizer {strategy!r}. Choose from {', '.join(STRATEGIES)}.")
    rows = rows.select(columns)
    if rows.height > _SAMPLE_ROWS:
        rows = rows.sample(_SAMPLE_ROWS, seed=0)
    given = [name for name in columns if rows[name].null_count() < rows.height]
    others = [name for name in given if name not in _READINGS and name.removeprefix("cic_") not in _REDUNDANT]
    if is_flow_table := sum(name in _READINGS for name in given) > len(others):
        groups = {word: found for word, parts in WORDS.items() if (found := [name for name in parts if name in given])}
    else:
        groups, others = {}, given
    fields = {
        name: _field(rows[name], max_bins, by_quantile=strategy == "quantile", declared=name not in others)
        for name in (*others, *chain(*groups.values()))
    }
    size = max(math.ceil(len(others) / _LEARNED_WORDS), _FLOW_WORD_FIELDS if is_flow_table else 1)
    for parts in _grouped(rows, [fields[name] for name in others], size):
        groups[parts[0] + (f" +{len(parts) - 1}" if len(parts) > 1 or parts[0] in groups else "")] = parts
    if not groups:
        raise WirelexError("No column has any value to learn from. Check the table, and what --drop leaves of it.")
    if strategy == "features":
        groups = {name: [name] for parts in groups.values() for name in parts}
    return Tokenizer({word: [fields[name] for name in parts] for word, parts in groups.items()})


def _grouped(rows: pl.DataFrame, fields: list[Field], size: int) -> list[list[str]]:
    """Groups of columns that move together."""
    if not fields:
        return []
    bins = np.array([field.bins(rows[field.column][:20_000]) for field in fields], np.float32)
    bins -= bins.mean(axis=1, keepdims=True)
    bins /= np.linalg.norm(bins, axis=1, keepdims=True) + 1e-9
    likeness = np.abs(bins @ bins.T)
    left, groups = list(range(len(fields))), []
    while left:
        among = likeness[np.ix_(left, left)]
        centre = np.sort(among, axis=1)[:, -size:].sum(axis=1).argmax()
        group = sorted(left[i] for i in np.argsort(-among[centre], kind="stable")[:size])
        groups.append([fields[i].column for i in group])
        left = [i for i in left if i not in group]
    return groups


def _field(column: pl.Series, max_bins: int, *, by_quantile: bool, declared: bool) -> Field:
    name = column.name

    def labels(texts: Sequence[str]) -> tuple[str, ...]:
        return ("", *(_READINGS.get(name, "{}").format(text) if declared else f"{name} {text}" for text in texts))

    if name == "dst_port":
        ports = dict.fromkeys([*map(str, SERVICE_PORTS), *commonest(column.cast(pl.UInt16, strict=False))])
        values = tuple(ports)[: max_bins - 4]
        return Field(name, "port", labels([*values, "under 1024", "1024-49151", "49152 or above"]), values=values)
    if name in CATEGORIES or not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        values = tuple(commonest(column)[: max_bins - 2])
        names = [PROTOCOLS.get(value, value) for value in values] if name == "protocol" else values
        return Field(name, "category", labels([*names, "other"]), values=values)
    numbers = as_numbers(column)
    numbers = numbers[np.isfinite(numbers)].astype(np.float64)
    whole = bool((numbers == numbers.round()).all())
    if declared and name in CONTEXT_EDGES:
        edges, whole = list(CONTEXT_EDGES[name]), name not in CONTEXT_UNITS
    else:
        edges = _quantile_edges(numbers, max_bins - 2) if by_quantile else _log_edges(numbers, max_bins - 2, whole)
    unit = (COLUMNS[name].unit if name in COLUMNS else CONTEXT_UNITS.get(name, "")) if declared else ""
    bounds = [-math.inf, *(np.ceil(edges) if whole else edges), math.inf]
    texts = [_range_text(low, high, unit, whole) for low, high in pairwise(bounds)]
    return Field(name, "number", labels(texts), edges=tuple(edges), stands_in_for=STAND_INS.get(name))


def commonest(column: pl.Series) -> list[str]:
    counts = as_text(column).drop_nulls().alias("value").value_counts()
    return counts.sort("count", "value", descending=[True, False])["value"].to_list()


def _quantile_edges(numbers: np.ndarray, most: int) -> list[float]:
    if not len(numbers):
        return [0.0]
    # An edge above each quantile too, where there is room, keeps a common value apart from those beyond it.
    codes = np.quantile(numbers, np.linspace(0, 1, most - 1), method="lower").astype(np.float32).view(np.uint32) >> 16
    distinct, repeats = np.unique(codes, return_counts=True)
    codes = np.concatenate([distinct, distinct[repeats > 1] + 1])
    edges = np.unique((codes << 16).view(np.float32))
    return edges[np.isfinite(edges)].tolist()


def _log_edges(numbers: np.ndarray, most: int, whole: bool) -> list[float]:
    """The finest grid of equal steps an octave that spans the numbers in `most` edges."""
    positive, negative = numbers[numbers > 0], -numbers[numbers < 0]
    for per_octave in (8, 4, 2, 1, *(0.5**n for n in range(1, 9))):
        edges = [*(-_grid(negative, per_octave, whole))[::-1], 0.0, _TINY, *_grid(positive, per_octave, whole)]
        if whole:
            edges = sorted({1.0 if edge == _TINY else edge for edge in edges})
        if len(edges) <= most:
            break
    return [float(edge) for edge in edges]


def _grid(sizes: np.ndarray, per_octave: float, whole: bool) -> np.ndarray:
    low, high = (np.quantile(sizes, 0.002), sizes.max() * _HEADROOM) if len(sizes) else (1, 1)
    first, last = (int(np.clip(np.log2(end) // 1, -90, 120)) for end in (1 if whole else low, high))
    octaves = 2.0 ** np.arange(first, last + 1, max(1, round(1 / per_octave)))
    grid = np.outer(octaves, 1 + np.arange(0, 1, 1 / per_octave)).ravel()
    return np.unique(np.ceil(grid)) if whole and len(sizes) else grid[: len(grid) if len(sizes) else 0]


def _range_text(low: float, high: float, unit: str, whole: bool) -> str:
    """How the bin from `low` up to `high` reads, such as "3", "12-15" or "1-2 KB"."""
    exact = (low == 0 and high <= _TINY) or (whole and high - low <= 1)
    size = abs(low if exact or high == math.inf else high)
    scales = _SCALES.get(unit, ((1, ""),))
    scale, suffix = next((step for step in scales if size > step[0]), scales[-1])

    def shown(number: float) -> str:
        digits = 9 if scale == 1 and (whole or number >= 100) else 2 if unit in ("µs", "s") else 3
        return np.format_float_positional(number / scale, digits, fractional=False, trim="-")

    if exact:
        return shown(low) + suffix
    if low == -math.inf or 0 < low <= _TINY:
        return f"under {shown(high)}{suffix}"
    if high == math.inf:
        return f"{shown(low)}{suffix} or more"
    return f"{shown(low)}{' to ' if low < 0 else '-'}{shown(high - 1 if whole and scale == 1 else high)}{suffix}"

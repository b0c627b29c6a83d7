"""The weights of the two character models, and the way from a column of text to their kernels.

`domains.py` reads DNS names and `requests.py` reads HTTP request lines. tools/build_characters.py learns the weights.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from safetensors.numpy import load_file

from wirelex.models.distinct import distinct

PACKAGED = Path(__file__).with_name("characters.safetensors")


@dataclass(frozen=True, eq=False)
class Weights:
    names: NDArray[np.uint8]  # the cost of a symbol after two others
    requests: NDArray[np.int8]  # the weight of each hashed run of bytes


@cache
def weights() -> Weights:
    return Weights(**load_file(PACKAGED))


def as_bytes(texts: pl.Series) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """All texts end to end, and where each ends. A null is an empty text."""
    joined = texts.str.join("").cast(pl.Binary).item()
    return np.frombuffer(joined, np.uint8), np.cumsum(texts.str.len_bytes().fill_null(0).to_numpy(), dtype=np.int64)


def distinct_texts(texts: pl.Series) -> tuple[pl.Series, NDArray[np.int32]]:
    """Each text once, and for every row which of those it is. Traffic repeats itself."""
    first, which = distinct(texts.hash().to_numpy().view(np.uint8).reshape(-1, 8))
    return texts.gather(first), which

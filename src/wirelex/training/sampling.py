"""Seeded ways to keep fewer rows. Each returns row numbers, in order."""

import numpy as np
import numpy.typing as npt
import polars as pl

Rows = npt.NDArray[np.int64]

_SMALL_CLASS = 200


def proportional(classes: pl.Series, limit: int, seed: int = 0) -> Rows:
    """At most `limit` rows in the classes' own proportions, except that small classes are not thinned away."""
    if len(classes) <= limit:
        return np.arange(len(classes))
    sizes = _sizes(classes)
    floors = np.minimum(sizes, min(_SMALL_CLASS, limit // (2 * len(sizes))))
    rest = sizes - floors
    return _draw(classes, floors + rest * (limit - floors.sum()) // rest.sum(), seed)


def levelled(classes: pl.Series, limit: int, seed: int = 0) -> Rows:
    """At most `limit` rows, taken from the largest classes alone."""
    sizes = np.sort(_sizes(classes))
    # The level at which the classes from each one upward would share what the smaller ones leave.
    levels = (limit - (np.cumsum(sizes) - sizes)) // np.arange(len(sizes), 0, -1)
    return capped(classes, int(levels.max()), seed)


def capped(classes: pl.Series, most: int, seed: int = 0) -> Rows:
    """At most `most` rows of each class."""
    return _draw(classes, np.minimum(_sizes(classes), most), seed)


def codes(classes: pl.Series) -> Rows:
    """Each row's class as a number from 0, in the order of the names."""
    return classes.rank("dense").to_numpy().astype(np.int64) - 1


def _sizes(classes: pl.Series) -> Rows:
    return np.bincount(codes(classes))


def _draw(classes: pl.Series, quotas: Rows, seed: int) -> Rows:
    code, random = codes(classes), np.random.default_rng(seed)
    drawn = [random.permutation(np.flatnonzero(code == number))[:quota] for number, quota in enumerate(quotas)]
    return np.sort(np.concatenate(drawn))

"""Ways to even out the classes of a training part. Nothing here is ever given validation or test rows."""

import numpy as np
import polars as pl

from wirelex.training.method import Part
from wirelex.training.sampling import Rows, capped

BALANCES = {
    "weights": "each class weighs the same in all",
    "none": "the classes stay as they are",
    "over": "rows of the smaller classes are repeated until all match the largest",
    "under": "rows of the larger classes are left out until all match the smallest",
    "smote": "the smaller classes gain new rows, each between two neighbours",
}

_NEIGHBOURS = 5
_MOST_PARENTS = 5_000  # bounds the search for neighbours, which is quadratic


def balanced(rows: pl.DataFrame, labels: Rows, how: str, seed: int) -> Part:
    sizes, random = np.bincount(labels), np.random.default_rng(seed)
    if how == "weights":
        return Part(rows, labels, len(labels) / (len(sizes) * sizes[labels]))
    if how == "under":
        kept = capped(pl.Series(labels), sizes.min(), seed)
        rows, labels = rows[kept], labels[kept]
    elif how in ("over", "smote"):
        grow, wanted = _between_neighbours if how == "smote" else _repeated, sizes.max() - sizes
        added = [grow(rows.filter(labels == label), count, random) for label, count in enumerate(wanted) if count]
        rows, labels = pl.concat([rows, *added]), np.concatenate([labels, np.repeat(np.arange(len(sizes)), wanted)])
    return Part(rows, labels, np.ones(len(labels)))


def _repeated(rows: pl.DataFrame, count: int, random: np.random.Generator) -> pl.DataFrame:
    return rows[random.integers(len(rows), size=count)]


def _between_neighbours(rows: pl.DataFrame, count: int, random: np.random.Generator) -> pl.DataFrame:
    """SMOTE for tables with gaps: measures are interpolated; ports, words and missing values come from one parent."""
    from sklearn.neighbors import NearestNeighbors

    rows = rows[random.permutation(len(rows))[:_MOST_PARENTS]]
    measures = rows.select(pl.selectors.float())
    if len(rows) < 2 or not measures.width:
        return _repeated(rows, count, random)
    values = measures.to_numpy()
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(rows) - 1)).fit(np.arcsinh(np.nan_to_num(values)))
    neighbours = search.kneighbors(return_distance=False)
    parents = random.integers(len(rows), size=count)
    partners = neighbours[parents, random.integers(neighbours.shape[1], size=count)]
    steps = np.nan_to_num(values[partners] - values[parents]) * random.random((count, 1), np.float32)
    return rows[parents].with_columns(
        pl.from_numpy(values[parents] + steps, measures.schema, orient="row").fill_nan(None)
    )

"""Runs a random forest or boosted trees from plain arrays, with or without a distance to normal traffic."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from safetensors import SafetensorError
from safetensors.numpy import load

from wirelex.kernels import kernel
from wirelex.language.fields import as_numbers, as_text
from wirelex.models.manifest import Manifest
from wirelex.models.model import Model

WEIGHTS = "trees.safetensors"
LEAF = -1

# A split sends a row to `left` or `right`, which lie after it. A leaf's votes run from `left` up to `right`.
NODE = np.dtype(
    [("column", np.int32), ("threshold", np.float32), ("left", np.int32), ("right", np.int32), ("missing_left", bool)],
    align=True,
)
_BLOCK = 512  # rows that stay in the cache while every tree passes over them


def as_matrix(flows: pl.DataFrame, columns: Sequence[str], categories: Mapping[str, Sequence[str]]) -> np.ndarray:
    """Float32, with NaN for what is missing. A text column becomes one flag for each of its `categories`."""
    parts = []
    for name in columns:
        if name in categories:
            text = as_text(flows[name])
            parts += [text.eq_missing(value).to_numpy() for value in categories[name]]
        else:
            parts.append(as_numbers(flows[name]))
    matrix = np.array(parts, np.float32).T.copy()
    matrix[np.isinf(matrix)] = np.nan
    return matrix


def on_log_scale(matrix: np.ndarray) -> np.ndarray:
    """A missing value lies one step below zero."""
    return np.nan_to_num(np.sign(matrix) * np.log1p(np.abs(matrix)), nan=-1)


class Trees(Model):
    def __init__(self, manifest: Manifest, files: Mapping[str, bytes]) -> None:
        super().__init__(manifest, files)
        try:
            arrays = load(files[WEIGHTS])
        except SafetensorError as error:
            raise ValueError(f"its trees do not load: {error}") from error
        self._categories = manifest.settings["categories"]
        self._nodes = np.empty(len(arrays["column"]), NODE)
        for name in NODE.names or ():
            self._nodes[name] = arrays[name]
        self._roots, self._voted = (arrays[name].astype(np.int32).ravel() for name in ("roots", "voted"))
        self._votes = arrays["votes"].astype(np.float64).reshape(self._voted.shape)
        self._normal, self._scale = arrays.get("normal"), arrays.get("scale")
        self._check_bounds(sum(len(self._categories.get(name, [name])) for name in self.columns))

    def probabilities(self, flows: pl.DataFrame) -> np.ndarray:
        totals = np.zeros((flows.height, len(self.manifest.classes)))
        matrix = as_matrix(flows, self.columns, self._categories)
        _add_votes(matrix, self._nodes, self._roots, self._voted, self._votes, totals)
        if self.manifest.settings["boosted"]:
            totals = np.exp(totals - totals.max(axis=1, keepdims=True))
        return totals / totals.sum(axis=1, keepdims=True)

    def novelty(self, flows: pl.DataFrame) -> np.ndarray:
        """The distance to the nearest of the normal rows that the model keeps."""
        if self._normal is None or self._scale is None:
            return super().novelty(flows)
        points = on_log_scale(as_matrix(flows, self.columns, self._categories)) * self._scale
        # Double precision keeps the choice of neighbour from depending on the shape of the batch.
        normal = self._normal.astype(np.float64)
        half_norms = np.square(normal).sum(axis=1) / 2
        nearest = np.empty(len(points), np.int64)
        for first in range(0, len(points), _BLOCK):
            closeness = points[first : first + _BLOCK] @ normal.T
            closeness -= half_norms
            nearest[first : first + _BLOCK] = closeness.argmax(axis=1)
        return np.linalg.norm(points - self._normal[nearest], axis=1, keepdims=True)

    def _check_bounds(self, width: int) -> None:
        """The kernel checks nothing, and a model file may come from anyone."""
        nodes = self._nodes
        leaf = nodes["column"] == LEAF
        first = np.where(leaf, 0, np.arange(len(nodes)) + 1)
        last = np.where(leaf, len(self._votes), len(nodes) - 1)
        within = (
            (nodes["left"], first, last),
            (nodes["right"], first, last),
            (nodes["column"], LEAF, width - 1),
            (self._roots, 0, len(nodes) - 1),
            (self._voted, 0, len(self.manifest.classes) - 1),
        )
        if not all(((low <= values) & (values <= high)).all() for values, low, high in within):
            raise ValueError("a tree points outside itself")


@kernel
def _add_votes(
    matrix: np.ndarray, nodes: np.ndarray, roots: np.ndarray, voted: np.ndarray, votes: np.ndarray, totals: np.ndarray
) -> None:
    for first in range(0, len(matrix), _BLOCK):
        for root in roots:
            for row in range(first, min(first + _BLOCK, len(matrix))):
                node = nodes[root]
                while node.column != LEAF:
                    value = matrix[row, node.column]
                    goes_left = value <= node.threshold or (node.missing_left and np.isnan(value))
                    node = nodes[node.left if goes_left else node.right]
                for vote in range(node.left, node.right):
                    totals[row, voted[vote]] += votes[vote]

"""The random forest and LightGBM, each turned into the plain arrays that `models.trees` runs."""

import os
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import polars as pl
from safetensors.numpy import save

from wirelex.models.model import Model
from wirelex.models.trees import LEAF, NODE, WEIGHTS, Trees, as_matrix, on_log_scale
from wirelex.training.method import Method, Settings, Task
from wirelex.training.vocabulary import commonest

_MOST_CATEGORIES = 100
_MOST_NORMAL_ROWS = 5_000

# A tree's nodes, and for each vote of its leaves the class and the amount.
Tree = tuple[np.ndarray, np.ndarray, np.ndarray]


class TreeMethod(Method):
    family: ClassVar[str]
    boosted: ClassVar[bool]

    def __init__(self, *, distance: bool = False) -> None:
        self.distance = distance
        self.name = self.family + ("-distance" if distance else "")

    @abstractmethod
    def grow(self, matrix: np.ndarray, task: Task, settings: Settings) -> list[Tree]: ...

    def learn(self, task: Task, settings: Settings) -> Model:
        categories = _categories(task.train.rows.select(task.columns))
        matrix = as_matrix(task.train.rows, task.columns, categories)
        arrays = joined(self.grow(matrix, task, settings))
        if self.distance:
            arrays |= _normal_rows(matrix[task.benign(task.train)], task.seed)
        stored = {**settings, "categories": categories, "boosted": self.boosted}
        return Trees(task.manifest(self.name, "trees", stored), {WEIGHTS: save(arrays)})


class Forest(TreeMethod):
    family, boosted = "forest", False
    candidates = (
        {"n_estimators": 100},
        {"n_estimators": 100, "max_features": 0.3},
        {"n_estimators": 100, "min_samples_leaf": 3},
        {"n_estimators": 300, "criterion": "entropy"},
    )

    def grow(self, matrix: np.ndarray, task: Task, settings: Settings) -> list[Tree]:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(**settings, random_state=task.seed, n_jobs=_threads())
        forest.fit(matrix, task.train.labels, sample_weight=task.train.weights)
        return [from_sklearn(estimator.tree_) for estimator in forest.estimators_]


class LightGbm(TreeMethod):
    family, boosted = "lightgbm", True
    # Without the penalty, the leaves of rare classes grow without bound and the fit diverges.
    candidates = (
        {"rounds": 100, "lambda_l2": 1},
        {"rounds": 200, "lambda_l2": 1, "learning_rate": 0.05, "feature_fraction": 0.5},
        {"rounds": 200, "lambda_l2": 10, "num_leaves": 8},
        {"rounds": 100, "lambda_l2": 1, "num_leaves": 63, "min_data_in_leaf": 5, "extra_trees": True},
    )

    def grow(self, matrix: np.ndarray, task: Task, settings: Settings) -> list[Tree]:
        import lightgbm

        parameters = {
            **{name: value for name, value in settings.items() if name != "rounds"},
            **{"objective": "multiclass", "num_class": len(task.classes), "seed": task.seed, "verbosity": -1},
            **{"deterministic": True, "force_col_wise": True, "num_threads": _threads()},
        }
        data = lightgbm.Dataset(matrix, task.train.labels, weight=task.train.weights, params=parameters)
        return from_lightgbm(lightgbm.train(parameters, data, settings["rounds"]))


def from_sklearn(tree: Any) -> Tree:
    leaf = tree.children_left < 0
    shares = tree.value[:, 0] * leaf[:, None]
    at, voted = np.nonzero(shares)
    starts = np.searchsorted(at, np.arange(tree.node_count + 1))
    nodes = np.empty(tree.node_count, NODE)
    nodes["column"] = np.where(leaf, LEAF, tree.feature)
    nodes["threshold"] = _rounded_down(tree.threshold)
    nodes["left"] = np.where(leaf, starts[:-1], tree.children_left)
    nodes["right"] = np.where(leaf, starts[1:], tree.children_right)
    nodes["missing_left"] = tree.missing_go_to_left
    return nodes, voted, shares[at, voted]


def from_lightgbm(booster: Any) -> list[Tree]:
    dump = booster.dump_model()
    return [_boosted(tree["tree_structure"], tree["tree_index"] % dump["num_class"]) for tree in dump["tree_info"]]


def _boosted(root: dict[str, Any], voted: int) -> Tree:
    waiting = [root]
    votes: list[float] = []
    records: list[tuple[int, float, int, int, bool]] = []
    for node in waiting:
        if "leaf_value" in node:
            records.append((LEAF, 0, len(votes), len(votes) + 1, False))
            votes.append(node["leaf_value"])
            continue
        # In a column that had no gaps in training, LightGBM reads a gap as zero.
        missing_left = node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0
        records.append((node["split_feature"], node["threshold"], len(waiting), len(waiting) + 1, missing_left))
        waiting += [node["left_child"], node["right_child"]]
    thresholds = _rounded_down(np.array([record[1] for record in records], np.float64))
    nodes = np.array([(column, low, *rest) for (column, _, *rest), low in zip(records, thresholds, strict=True)], NODE)
    return nodes, np.full(len(votes), voted), np.array(votes)


def joined(trees: list[Tree]) -> dict[str, np.ndarray]:
    """One set of arrays for all the trees."""
    nodes, voted, votes = (np.concatenate(parts) for parts in zip(*trees, strict=True))
    sizes = np.array([(len(tree[0]), len(tree[1])) for tree in trees])
    roots, first_votes = (np.cumsum(sizes, axis=0) - sizes).T.astype(np.int32)
    shift = np.where(nodes["column"] == LEAF, first_votes.repeat(sizes[:, 0]), roots.repeat(sizes[:, 0]))
    nodes["left"] += shift
    nodes["right"] += shift
    arrays = {name: nodes[name].copy() for name in NODE.names or ()}
    return arrays | {"roots": roots.copy(), "voted": voted.astype(np.int32), "votes": votes.astype(np.float32)}


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """The Float32 thresholds that part Float32 values exactly as these do."""
    largest = np.finfo(np.float32).max
    nearest = thresholds.clip(-largest, largest).astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -largest), nearest)


def _categories(rows: pl.DataFrame) -> dict[str, list[str]]:
    words = rows.select(~pl.selectors.numeric() & ~pl.selectors.boolean())
    return {column.name: commonest(column)[:_MOST_CATEGORIES] for column in words}


def _normal_rows(matrix: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(seed)
    points = on_log_scale(matrix[random.permutation(len(matrix))[: 10 * _MOST_NORMAL_ROWS]])
    scale = 1 / np.maximum(points.std(axis=0), 1)  # a column that hardly varies must not drown the others
    return {"normal": random.permutation(np.unique(points * scale, axis=0))[:_MOST_NORMAL_ROWS], "scale": scale}


def _threads() -> int:
    from joblib import cpu_count

    return int(os.environ.get("OMP_NUM_THREADS") or cpu_count())

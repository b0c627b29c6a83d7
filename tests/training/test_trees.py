import contextlib

import lightgbm
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load, save
from sklearn.ensemble import RandomForestClassifier

from tests.labelled import examples, table
from wirelex import models
from wirelex.models.manifest import Manifest
from wirelex.models.trees import WEIGHTS, Trees
from wirelex.study.splits import for_training
from wirelex.training.tasks import make_task, tuned
from wirelex.training.trees import Forest, LightGbm, from_lightgbm, from_sklearn, joined

METHODS = [method(distance=distance) for method in (Forest, LightGbm) for distance in (False, True)]


@pytest.fixture(scope="module")
def task():
    found = examples(table())
    fold = for_training(found)
    return make_task(found, fold.training, fold.validation)


def noisy(seed, columns_with_gaps):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(400, 4)).round(1).astype(np.float32)
    labels = (matrix[:, 0] + matrix[:, 3] > 0).astype(int) + (random.random(400) < 0.3)
    matrix[:, :columns_with_gaps][random.random((400, columns_with_gaps)) < 0.2] = np.nan
    return matrix, labels


def ours(trees, matrix, *, boosted):
    settings = {"categories": {}, "boosted": boosted}
    manifest = Manifest("trees", "trees", tuple("abcd"), tuple("xyz"), ("benign", "scan", "scan"), settings)
    return Trees(manifest, {WEIGHTS: save(joined(trees))}).probabilities(pl.DataFrame(matrix, list("abcd")))


def test_the_saved_forest_agrees_with_scikit_learn():
    forest = RandomForestClassifier(20, min_samples_leaf=2, random_state=0).fit(*noisy(0, 2))
    matrix, _ = noisy(1, 4)
    trees = [from_sklearn(estimator.tree_) for estimator in forest.estimators_]
    assert ours(trees, matrix, boosted=False) == pytest.approx(forest.predict_proba(matrix), abs=1e-6)


def test_the_saved_boosted_trees_agree_with_lightgbm():
    parameters = {"objective": "multiclass", "num_class": 3, "verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(parameters, lightgbm.Dataset(*noisy(0, 2)), 20)
    matrix, _ = noisy(1, 4)
    assert ours(from_lightgbm(booster), matrix, boosted=True) == pytest.approx(booster.predict(matrix), abs=1e-6)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_a_model_learns_and_scores_alike_after_loading_and_in_any_batch(method, task, tmp_path):
    model, rows = method.fit(task), task.validation.rows
    scores = model.score(rows)
    assert scores["predicted"].to_list() == [task.classes[label] for label in task.validation.labels]
    model.save(tmp_path / "model.wlx")
    loaded = models.load(tmp_path / "model.wlx")
    assert loaded.score(rows.select(reversed(rows.columns))).equals(scores)
    assert pl.concat(loaded.score(rows[first : first + 7]) for first in range(0, len(rows), 7)).equals(scores)
    assert loaded.score(rows.drop("size"))["score"].is_finite().all()
    assert method.fit(task).files == model.files


def test_the_distance_notices_what_the_forest_calls_normal(task):
    odd = task.validation.rows.filter(task.benign(task.validation)).with_columns(size=0, noise=-1e6)
    plain, distant = (Forest(distance=distance).fit(task) for distance in (False, True))
    assert set(plain.score(odd)["predicted"]) == {"benign"}
    usual = distant.score(task.validation.rows.filter(task.benign(task.validation)))
    assert distant.score(odd)["surprise"].min() > 10 * usual["surprise"].max()


def test_tuning_keeps_the_best_on_the_validation_part(task):
    method = Forest()
    method.candidates = ({"n_estimators": 3, "min_samples_leaf": 500}, {"n_estimators": 9})
    assert [tuned(method, task, trials)[1] for trials in (1, 2)] == list(method.candidates)


@pytest.fixture(scope="module")
def small(task):
    return Forest(distance=True).fit(task, {"n_estimators": 2})


@given(st.data())
def test_damaged_trees_are_refused_or_stay_in_bounds(small, task, data):
    arrays = {name: array.copy() for name, array in load(small.files[WEIGHTS]).items()}
    name = data.draw(st.sampled_from(["column", "left", "right", "roots", "voted"]))
    arrays[name][data.draw(st.integers(0, len(arrays[name]) - 1))] = data.draw(st.integers(-3, 40) | st.just(2**31 - 1))
    with contextlib.suppress(ValueError), np.errstate(invalid="ignore"):
        assert Trees(small.manifest, {WEIGHTS: save(arrays)}).probabilities(task.validation.rows).shape[1] == 3


def test_a_tree_that_loops_is_refused(small):
    arrays = {name: array.copy() for name, array in load(small.files[WEIGHTS]).items()}
    arrays["left"][0] = 0
    with pytest.raises(ValueError, match="outside itself"):
        Trees(small.manifest, {WEIGHTS: save(arrays)})

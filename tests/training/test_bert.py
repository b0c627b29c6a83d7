from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch

import wirelex
from wirelex import models
from wirelex.errors import WirelexError
from wirelex.training.bert import BertMethod, Recipe, train_network
from wirelex.training.lessons import Lessons
from wirelex.training.method import Part, Task
from wirelex.training.vocabulary import learn_tokenizer

TINY = {"width": 16, "steps": 120, "bins": 24, "learning_rate": 0.02}


def part(seed):
    """Normal rows get back what they send. The attack sends little, by another service."""
    random = np.random.default_rng(seed)
    labels = (np.arange(600) % 3 == 0).astype(np.int64)
    asked = np.where(labels, 2, random.choice([100, 10_000], 600))
    rows = pl.DataFrame({"asked": asked, "got": asked * 2, "by": np.where(labels, "telnet", "web"), "dialect": "other"})
    return Part(rows, labels, np.ones(600))


TASK = Task(
    part(0), part(1), ("asked", "got", "by"), ("fine", "Probe"), ("benign", "scan"), data={"dialects": ["other"]}
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("bert") / "tiny.wlx"
    BertMethod().fit(TASK, TINY).save(path)
    return path


def test_it_names_the_attack_and_the_cascade_agrees(saved):
    model, test = models.load(saved), part(2)
    assert model.score(test.rows)["predicted"].to_list() == [TASK.classes[label] for label in test.labels]
    verdicts = model.verdicts(test.rows)
    assert verdicts["index"].to_list() == np.flatnonzero(test.labels).tolist()
    assert verdicts.select("kind", "calibrated").unique().rows() == [("scan", True)]


def test_usual_words_in_an_unusual_pair_surprise_it(saved):
    model, rows = models.load(saved), pl.DataFrame({"asked": 100, "got": [200, 20_000], "by": "web"})
    usual, odd = model.score(rows).rows(named=True)
    assert odd["surprise"] > usual["surprise"] + 2
    assert odd["score"] > usual["score"]
    (plain, explained) = ({word.aspect: word for word in words} for words in model.explain(rows))
    assert not any(word.telling for word in plain.values())
    assert explained["got"].expected == plain["got"].seen
    assert not explained["by"].telling


def test_the_file_holds_no_local_path(saved):
    graph = models.load(saved).files["network.onnx"]
    assert b".py" not in graph
    assert str(Path(wirelex.__file__).parent).encode() not in graph


def test_a_table_of_other_columns_is_refused(saved):
    assert wirelex.score(part(2).rows.drop("dialect"), model=saved).height == 600
    with pytest.raises(WirelexError, match=r"lacks columns .*\(got\)"):
        wirelex.score(part(2).rows.drop("got", "dialect"), model=saved)


@pytest.mark.parametrize(("strategy", "pretrain"), [("words", True), ("features", False), ("quantile", True)])
def test_the_seed_settles_the_weights(strategy, pretrain):
    def weights(seed):
        task = Task(TASK.train, TASK.validation, TASK.columns, TASK.classes, TASK.kinds, seed)
        lessons = Lessons.of_task(task, learn_tokenizer(task.train.rows, task.columns, strategy, 24), repetition=0.5)
        return train_network(task, lessons, Recipe(width=8), 8, pretrain=pretrain).classify.weight

    assert torch.equal(weights(1), weights(1))
    assert not torch.equal(weights(1), weights(2))


def test_lessons_keep_each_class_s_weight():
    weighted = Part(TASK.train.rows, TASK.train.labels, np.where(TASK.train.labels, 8.0, 1.0))
    task = Task(weighted, TASK.validation, TASK.columns, TASK.classes, TASK.kinds)
    lessons = Lessons.of_task(task, learn_tokenizer(weighted.rows, task.columns, "words", 24), repetition=0.5)
    assert len(lessons.sentences) == 3
    assert lessons.labels[lessons.draw(10_000)].mean() == pytest.approx(0.8, abs=0.02)
    assert not lessons.labels[lessons.draw(100, normal=True)].any()

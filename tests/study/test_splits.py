import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.labelled import examples, flows, table
from wirelex.errors import WirelexError
from wirelex.study.splits import make_folds


@settings(max_examples=15)
@given(st.sampled_from(["class-time", "random", "folds", "unseen"]), st.integers(5, 40), st.integers(0, 9))
def test_the_parts_never_share_a_row(split, rows, seed):
    found = examples(table({"benign": 40, "portscan": rows, "ddos": 12}, seed))
    for fold in make_folds(found, split, seed):
        together = np.r_[fold.training, fold.validation, fold.test]
        assert len(set(together)) == len(together)
        assert split == "unseen" or len(together) == len(found)
        assert min(map(len, (fold.training, fold.validation, fold.test))) > 0


def test_class_time_goes_by_the_clock_and_not_the_file():
    found = examples(flows().reverse())
    (fold,) = make_folds(found, "class-time")
    for label, tested in (("benign", 45), ("portscan", 18), ("ssh-patator", 12)):
        first, middle, last = (
            found.about[rows].filter(label=label)["start"] for rows in (fold.training, fold.validation, fold.test)
        )
        assert first.max() < middle.min() < middle.max() < last.min()
        assert len(last) == tested


@pytest.mark.parametrize("split", ["random", "folds"])
def test_twins_stay_on_one_side(split):
    found = examples(pl.concat([table()] * 3))
    folds = make_folds(found, split)
    for fold in folds:
        sides = [set(found.features[rows].rows()) for rows in (fold.training, fold.validation, fold.test)]
        assert sum(map(len, sides)) == len(set.union(*sides)) == 250
        assert (~found.is_attack[fold.test]).mean() == pytest.approx(0.6, abs=0.01)
    assert sum(len(fold.test) for fold in folds) == (750 if split == "folds" else 225)


def test_an_unseen_family_is_in_the_test_alone():
    found = examples(table({"benign": 50, "ftp-patator": 20, "ssh-patator": 20, "ddos": 20}))
    folds = make_folds(found, "unseen")
    assert [fold.name for fold in folds] == ["brute force", "flood DoS"]
    for fold in folds:
        assert fold.name not in found.about["family"].gather(np.r_[fold.training, fold.validation])
        assert set(found.about["family"].gather(fold.test)) == {"normal", fold.name}


@pytest.mark.parametrize("split", ["class-time", "random"])
def test_a_class_of_two_rows_has_one_on_each_side(split):
    found = examples(table({"benign": 30, "spy": 2}))
    (fold,) = make_folds(found, split)
    assert [found.is_attack[rows].sum() for rows in (fold.training, fold.validation, fold.test)] == [1, 0, 1]


def test_day_tests_on_the_last_days():
    found = examples(flows())
    (fold,) = make_folds(found, "day")
    assert set(found.about["day"].gather(fold.test)) == {"2017-07-06", "2017-07-07"}
    assert found.about["day"].gather(np.r_[fold.training, fold.validation]).max() == "2017-07-05"


def test_file_leaves_each_file_out():
    found = examples([table(seed=seed) for seed in range(3)])
    for fold in make_folds(found, "file"):
        assert set(found.about["file"].gather(fold.test)) == {fold.name}
        assert fold.name not in found.about["file"].gather(np.r_[fold.training, fold.validation])


@pytest.mark.parametrize(
    ("rows", "split", "cause"),
    [
        (table({"benign": 30, "ddos": 1}), "class-time", "Too small to split, with only one row: ddos"),
        (pl.concat([table({"benign": 30, "ddos": 1})] * 9), "random", "one distinct row: ddos"),
        (table({"benign": 30, "ddos": 9}), "unseen", "two families"),
        (table(), "day", "no day in its name"),
        (table(), "file", "two files"),
        ([table({"benign": 30}), table({"ddos": 30}, seed=1)], "file", "would hold no normal traffic"),
    ],
)
def test_what_cannot_be_split_says_why(rows, split, cause):
    with pytest.raises(WirelexError, match=cause):
        make_folds(examples(rows), split)

import numpy as np
import polars as pl
import pytest

from tests.labelled import examples, flows
from wirelex.study.splits import make_folds
from wirelex.training.balance import BALANCES, balanced
from wirelex.training.tasks import make_task


@pytest.mark.parametrize("how", [how for how in BALANCES if how != "none"])
def test_classes_come_out_even_and_the_validation_part_untouched(how):
    found = examples(flows())
    (fold,) = make_folds(found, "class-time")
    task = make_task(found, fold.training, fold.validation, balance=how)
    totals = np.bincount(task.train.labels, task.train.weights)
    assert totals == pytest.approx([totals[0]] * 3)
    assert len(task.train.rows) == len(task.train.labels)
    assert task.validation.rows.equals(found.take(fold.validation).rows)
    assert (task.validation.weights == 1).all()


def test_smote_makes_rows_between_neighbours_and_keeps_ports_and_gaps():
    rows = pl.DataFrame(
        {"size": [1.0, 2, 3, *[50] * 30], "gap": None, "dst_port": [22, 80, 22, *[53] * 30]},
        {"size": pl.Float32, "gap": pl.Float32, "dst_port": pl.UInt16},
    )
    part = balanced(rows, np.array([1] * 3 + [0] * 30), "smote", 0)
    grown = part.rows.filter(part.labels == 1)
    assert grown["size"].is_between(1, 3).all()
    assert grown["size"].n_unique() == 30
    assert set(grown["dst_port"]) == {22, 80}
    assert grown["gap"].null_count() == 30

import numpy as np
import pytest

from wirelex.study.evaluation import Evaluation
from wirelex.study.verdict import judge

SHARED_LUCK = np.r_[0, np.linspace(-0.05, 0.05, 1000)]


def verdict(**figures):
    empty = np.empty(0)
    return judge(
        "macro_f1",
        {
            name: Evaluation({"macro_f1": one, "macro_f1_large": one}, {}, {}, *[empty] * 3)
            for name, one in figures.items()
        },
    )


@pytest.mark.parametrize(
    ("bert", "opening"),
    [
        (
            0.91 + SHARED_LUCK,
            "bert beats forest: macro-F1 0.910 against 0.900",
        ),  # the intervals overlap, yet it is clear
        (0.89 + SHARED_LUCK, "bert loses to forest"),
        (0.91 - SHARED_LUCK, "No clear difference between bert and forest"),
        (0.90 + SHARED_LUCK, "No clear difference"),
    ],
)
def test_the_verdict_rests_on_paired_differences(bert, opening):
    assert verdict(bert=bert, forest=0.9 + SHARED_LUCK).sentence.startswith(opening)


def test_a_third_method_that_does_best_is_named():
    found = verdict(forest=0.8 + SHARED_LUCK, lightgbm=0.9 + SHARED_LUCK, bert=0.85 + SHARED_LUCK)
    assert found.sentence.startswith("bert beats forest")
    assert "bert loses to lightgbm" in found.remarks[0]
    assert len(found.differences) == 3

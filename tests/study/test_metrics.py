import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from wirelex.study import metrics


def blocks_of(truth):
    return metrics.Blocks.cut(pl.DataFrame({"label": truth, "order": np.arange(len(truth))}))


def made_up(seed, digits):
    random = np.random.default_rng(seed)
    truth = random.choice(3, 400, p=[0.6, 0.3, 0.1])
    named = np.where(random.random(400) < 0.7, truth, random.integers(4, size=400))
    return truth, named, (random.normal(size=400) + (truth > 0)).round(digits)


@settings(max_examples=10)
@given(st.integers(0, 99), st.integers(0, 3))
def test_the_test_and_a_resample_agree_with_scikit_learn(seed, digits):
    truth, named, score = made_up(seed, digits)
    blocks = blocks_of(truth)
    ours = metrics.naming_figures(blocks, truth, named, 4, score > 0) | metrics.ranking_figures(
        blocks, truth > 0, score
    )
    for at, binned in ((0, 1e-12), (7, 0.01)):
        weights = {"sample_weight": blocks.draws[at][blocks.of_row]}
        macro = {"labels": [0, 1, 2], "average": "macro", "zero_division": 0}
        false, found, _ = reference.roc_curve(truth > 0, score, drop_intermediate=False, **weights)
        expected = {
            "accuracy": reference.accuracy_score(truth, named, **weights),
            "macro_precision": reference.precision_score(truth, named, **macro, **weights),
            "macro_recall": reference.recall_score(truth, named, **macro, **weights),
            "macro_f1": reference.f1_score(truth, named, **macro, **weights),
            "macro_f1_new": reference.f1_score(
                truth, named, **macro, sample_weight=weights["sample_weight"] * (score > 0)
            ),
            "weighted_f1": reference.f1_score(truth, named, average="weighted", **weights),
            "mcc": reference.matthews_corrcoef(truth, named, **weights),
            "false_alarm_rate": 1 - reference.recall_score(truth == 0, named == 0, **weights),
            "miss_rate": 1 - reference.recall_score(truth > 0, named > 0, **weights),
        }
        assert {name: ours[name][at] for name in expected} == pytest.approx(expected)
        ranking = {
            "roc_auc": reference.roc_auc_score(truth > 0, score, **weights),
            "pr_auc": reference.average_precision_score(truth > 0, score, **weights),
            "detection_at_3%": found[false <= 0.03].max(),
        }
        assert {name: ours[name][at] for name in ranking} == pytest.approx(ranking, abs=binned)


def test_errors_that_come_in_a_burst_widen_the_interval():
    truth = np.repeat([0, 1], 1000)

    def width(wrong):
        named = np.where(wrong, 1 - truth, truth)
        found = metrics.estimate(metrics.naming_figures(blocks_of(truth), truth, named, 2, truth >= 0)["accuracy"])
        assert found["value"] == 0.95
        return found["high"] - found["low"]

    rows = np.arange(2000)
    assert width(rows < 100) > 3 * width(np.random.default_rng(0).permutation(rows) < 100)


def test_precision_at_a_real_share_of_attacks_never_assumes_no_false_alarms():
    truth = np.repeat([0, 1], 100)
    found = metrics.naming_figures(blocks_of(truth), truth, truth, 2, truth >= 0)
    assert found["precision_at_1%_attacks"][0] == pytest.approx(0.01 / (0.01 + 0.99 * 0.01))


def test_seeds_that_differ_widen_the_interval():
    by_seed = np.array([0.5, 0.7, 0.9])[:, None] * np.ones(1 + metrics.RESAMPLES)
    assert metrics.estimate(metrics.over_seeds(by_seed)) == pytest.approx({"value": 0.7, "low": 0.5, "high": 0.9})


@given(st.lists(st.integers(0, 20), min_size=1, max_size=300), st.sampled_from([0.001, 0.01, 0.1]))
def test_a_threshold_is_the_lowest_that_keeps_its_promise(scores, share):
    scores = np.array(scores)
    threshold = metrics.threshold(scores, share)
    assert (scores > threshold).mean() <= share < (scores >= threshold).mean()

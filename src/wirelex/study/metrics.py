"""The figures of one set of predictions, each for the test as it is and for many resamples of it.

Neighbouring flows are alike, so a resample draws *blocks*: each label's test rows, in order of time, are cut into a few
runs, and each label's runs are drawn with replacement. Every figure is a function of counts, and counts add up over
blocks, so all resamples together cost one matrix product. In each array of figures, entry 0 is the test as it is.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wirelex.training.sampling import codes

RESAMPLES = 1000
BLOCKS = 20  # of each label
WELL_SUPPORTED = 100  # test rows
FALSE_ALARMS = {"0.1%": 0.001, "1%": 0.01, "3%": 0.03}
ATTACK_SHARES = {"1%": 0.01, "0.1%": 0.001}

_SCORE_BINS = 150

Figures = dict[str, np.ndarray]


@dataclass(frozen=True)
class Blocks:
    of_row: np.ndarray
    draws: np.ndarray  # (1 + RESAMPLES, blocks): how often each block is drawn

    @classmethod
    def cut(cls, about: pl.DataFrame) -> "Blocks":
        """The same rows give the same draws, which pairs the methods' resamples."""
        run = ((pl.col("order").rank("ordinal").cast(pl.Int64) - 1) * BLOCKS // pl.len()).over("label")
        keys, of_row = np.unique(
            codes(about["label"]) * BLOCKS + about.select(run).to_series().to_numpy(), return_inverse=True
        )
        random = np.random.default_rng(0)
        sizes = np.bincount(keys // BLOCKS)
        drawn = np.hstack([random.multinomial(size, np.full(size, 1 / size), RESAMPLES) for size in sizes])
        return cls(of_row, np.vstack([np.ones(len(keys)), drawn]))

    def count(self, values: np.ndarray, size: int, where: np.ndarray | None = None) -> np.ndarray:
        """(1 + RESAMPLES, size): how many rows have each value."""
        cells = np.bincount(self.of_row * size + values, where, self.draws.shape[1] * size)
        return self.draws @ cells.reshape(-1, size)


def class_figures(
    blocks: Blocks, truth: np.ndarray, named: np.ndarray, size: int, where: np.ndarray | None = None
) -> Figures:
    """Precision, recall and F1, each (1 + RESAMPLES, classes), and the counts behind them."""
    where = np.ones(len(truth), bool) if where is None else where
    support, calls = blocks.count(truth, size, where), blocks.count(named, size, where)
    right = blocks.count(truth, size, where & (truth == named))
    rates = {
        "precision": _ratio(right, calls),
        "recall": _ratio(right, support),
        "f1": _ratio(2 * right, support + calls),
    }
    return {"support": support, "calls": calls, "right": right, **rates}


def macro(classes: Figures, name: str, fewest: int = 1) -> np.ndarray:
    """The mean over the classes that have at least `fewest` test rows. NaN where none has."""
    counted = (classes["support"][0] >= fewest) & (classes["support"] > 0)
    return _ratio((classes[name] * counted).sum(axis=1), counted.sum(axis=1), np.nan)


def naming_figures(blocks: Blocks, truth: np.ndarray, named: np.ndarray, size: int, is_new: np.ndarray) -> Figures:
    """How well the classes are named. Class 0 is normal; `is_new` marks the rows without a twin in training."""
    classes = class_figures(blocks, truth, named, size)
    support, calls = classes["support"], classes["calls"]
    rows, right = support.sum(axis=1), classes["right"].sum(axis=1)
    spreads = (rows**2 - (calls**2).sum(axis=1)) * (rows**2 - (support**2).sum(axis=1))
    quiet, false, missed, found = blocks.count(2 * (truth > 0) + (named > 0), 4).T
    recall = _ratio(found, missed + found)
    # A test without a false alarm does not show that there would be none, so one is assumed.
    least_false_rate = _ratio(false.clip(1), quiet + false)
    return {
        "accuracy": right / rows,
        **{f"macro_{name}": macro(classes, name) for name in ("precision", "recall", "f1")},
        **{f"macro_{name}_large": macro(classes, name, WELL_SUPPORTED) for name in ("precision", "recall", "f1")},
        "macro_f1_new": macro(class_figures(blocks, truth, named, size, is_new), "f1"),
        "weighted_f1": (classes["f1"] * support).sum(axis=1) / rows,
        "mcc": _ratio(right * rows - (calls * support).sum(axis=1), np.sqrt(spreads)),
        "false_alarm_rate": _ratio(false, quiet + false),
        "miss_rate": 1 - recall,
        **{
            f"precision_at_{name}_attacks": _ratio(share * recall, share * recall + (1 - share) * least_false_rate)
            for name, share in ATTACK_SHARES.items()
        },
    }


def alarm_figures(blocks: Blocks, is_attack: np.ndarray, alarms: dict[str, np.ndarray]) -> Figures:
    """What the thresholds that were fixed on the validation part give."""
    figures = {}
    for name, alarm in alarms.items():
        quiet, false, missed, found = blocks.count(2 * is_attack + alarm, 4).T
        figures[f"fixed_{name}_detection"] = _ratio(found, missed + found)
        figures[f"fixed_{name}_false_alarms"] = _ratio(false, quiet + false)
        figures[f"fixed_{name}_accuracy"] = (quiet + found) / (quiet + false + missed + found)
    return figures


def ranking_figures(blocks: Blocks, is_attack: np.ndarray, score: np.ndarray) -> Figures:
    """How well the score ranks. The test's own figures are exact; the resamples vary round them by binned scores."""
    exact = _ranking(*(counts[None] for counts in histograms(is_attack, score)))
    tail = np.geomspace(1e-4, 1, _SCORE_BINS)
    shares = np.concatenate([1 - tail, tail, np.linspace(0, 1, _SCORE_BINS)])
    edges = np.unique([np.quantile(score[side], shares, method="lower") for side in (is_attack, ~is_attack)])
    # Each edge has a bin to itself, so that tied scores stay tied and others stay apart from them.
    bins = 2 * len(edges) - np.searchsorted(edges, score, "left") - np.searchsorted(edges, score, "right")
    used, bins = np.unique(bins, return_inverse=True)
    binned = _ranking(*(blocks.count(bins, len(used), side) for side in (~is_attack, is_attack)))
    return {name: (values - values[0] + exact[name]).clip(0, 1) for name, values in binned.items()}


def histograms(is_attack: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normal rows and the attack rows at each distinct score, from the highest down."""
    values, places = np.unique(-score, return_inverse=True)
    return np.bincount(places, ~is_attack, len(values)), np.bincount(places, is_attack, len(values))


def threshold(normal_scores: np.ndarray, false_alarms: float) -> float:
    """The lowest score that at most this share of the normal rows exceed."""
    if not len(normal_scores):
        return np.inf
    return float(np.sort(normal_scores)[-1 - int(false_alarms * len(normal_scores) + 1e-9)])


def _ranking(normal: np.ndarray, attack: np.ndarray) -> Figures:
    false, found = normal.cumsum(axis=1), attack.cumsum(axis=1)
    normals, attacks = false[:, -1], found[:, -1]
    return {
        "roc_auc": (normal * (found - attack / 2)).sum(axis=1) / (normals * attacks),
        "pr_auc": (attack * _ratio(found, found + false)).sum(axis=1) / attacks,
        **{
            f"detection_at_{name}": (attack * (false <= share * normals[:, None] + 1e-9)).sum(axis=1) / attacks
            for name, share in FALSE_ALARMS.items()
        },
    }


def _ratio(part: np.ndarray, whole: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    return np.divide(part, whole, out=np.full(part.shape, otherwise), where=whole > 0)


def over_seeds(by_seed: np.ndarray) -> np.ndarray:
    """The mean of (seeds, 1 + RESAMPLES, ...), with the seeds drawn again for each resample."""
    seeds = len(by_seed)
    drawn = np.random.default_rng(1).integers(seeds, size=(seeds, 1 + RESAMPLES))
    drawn[:, 0] = np.arange(seeds)
    return by_seed[drawn, np.arange(1 + RESAMPLES)].mean(axis=0)


def estimate(figures: np.ndarray) -> dict[str, float] | None:
    """A figure and its 95% interval, or None where the test has no rows for it."""
    if np.isnan(figures[0]):
        return None
    low, high = np.nanquantile(figures[1:], [0.025, 0.975])
    return {"value": float(figures[0]), "low": float(min(low, figures[0])), "high": float(max(high, figures[0]))}

"""The comparison in a sentence. A difference is clear when its paired 95% interval leaves out zero."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wirelex.study.evaluation import Evaluation
from wirelex.study.metrics import WELL_SUPPORTED, estimate
from wirelex.study.plan import Plan

HEADLINES = {
    "macro_f1": "macro-F1",
    "roc_auc": "ROC-AUC",
    "fixed_1%_detection": "mean detection of unseen families",
}
_MOSTLY_KNOWN = 0.95


@dataclass(frozen=True)
class Verdict:
    figure: str  # the one that decides
    sentence: str
    remarks: list[str]
    differences: list[dict[str, object]]


def headline(plan: Plan) -> str:
    """Naming the classes, unless the test is about attacks that training lacks: those can only be ranked."""
    if plan.options.split == "unseen":
        return "fixed_1%_detection"
    labels, is_attack = plan.examples.about["label"], plan.examples.is_attack
    known = [
        labels.gather(fold.test[is_attack[fold.test]]).is_in(labels.gather(fold.training).unique().implode()).to_numpy()
        for fold in plan.folds
    ]
    return "macro_f1" if np.concatenate(known).mean() >= _MOSTLY_KNOWN else "roc_auc"


def judge(figure: str, methods: Mapping[str, Evaluation]) -> Verdict:
    """The pair in the sentence follows from the methods' names and order, never from their results."""
    names, values = list(methods), {name: method.overall[figure] for name, method in methods.items()}
    if len(names) == 1:
        low, high = _interval(values[names[0]])
        sentence = (
            f"{names[0]} reaches {HEADLINES[figure]} {values[names[0]][0]:.3f} (95% interval {low:.3f} to {high:.3f})."
        )
        return Verdict(figure, sentence, [], [])
    baseline = next(name for name in ("forest", *names) if name in names)
    others = [name for name in names if name != baseline]
    subject = next((name for name in others if name.startswith(("bert", "hf:"))), others[0])
    remarks = []
    rival = max((name for name in (baseline, *others) if name != subject), key=lambda name: values[name][0])
    if rival != baseline:
        finding = _sentence(subject, rival, values, HEADLINES[figure], opening=False)
        remarks.append(f"Against the best of the others, {finding}")
    if figure == "macro_f1":
        large = {name: method.overall["macro_f1_large"] for name, method in methods.items()}
        # A few rows of a rare class can decide macro-F1.
        if not np.isnan(large[baseline][0]) and not np.allclose(large[baseline], values[baseline]):
            finding = _sentence(subject, baseline, large, HEADLINES[figure], opening=False)
            remarks.append(f"Over the classes of at least {WELL_SUPPORTED} test rows, {finding}")
    if figure == "fixed_1%_detection":
        false = [f"{methods[name].overall['fixed_1%_false_alarms'][0]:.1%} for {name}" for name in (subject, baseline)]
        remarks.append(f"The thresholds allow 1% false alarms on validation rows; the test has {' and '.join(false)}.")
        level = {name: method.overall["detection_at_1%"] for name, method in methods.items()}
        remarks.append(f"At 1% on the test itself, {_sentence(subject, baseline, level, 'detection', opening=False)}")
    differences: list[dict[str, object]] = [
        {"method": first, "against": second, "difference": estimate(gap), "clear": _is_clear(gap)}
        for at, second in enumerate([baseline, *others])
        for first in others[at:]
        for gap in [values[first] - values[second]]
    ]
    return Verdict(figure, _sentence(subject, baseline, values, HEADLINES[figure]), remarks, differences)


def _sentence(first: str, second: str, values: Mapping[str, np.ndarray], title: str, *, opening: bool = True) -> str:
    gap = values[first] - values[second]
    if not _is_clear(gap):
        finding = f"{'No' if opening else 'no'} clear difference between {first} and {second}"
    else:
        finding = f"{first} {'beats' if gap[0] > 0 else 'loses to'} {second}"
    low, high = _interval(gap)
    digits = 4 if 0 < abs(gap[0]) < 0.002 else 3
    return (
        f"{finding}: {title} {values[first][0]:.{digits}f} against {values[second][0]:.{digits}f} "
        f"(difference {gap[0]:+.{digits}f}, 95% interval {low:+.{digits}f} to {high:+.{digits}f})."
    )


def _is_clear(gap: np.ndarray) -> bool:
    low, high = _interval(gap)
    return low > 1e-9 or high < -1e-9


def _interval(figures: np.ndarray) -> tuple[float, float]:
    found = estimate(figures)
    assert found is not None  # every test has normal rows and attacks
    return found["low"], found["high"]

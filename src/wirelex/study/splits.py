"""Ways to part the examples into training, validation and test rows, and what each can prove."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from wirelex.errors import UsageError, WirelexError
from wirelex.schema.labels import NORMAL_FAMILY
from wirelex.training.examples import Examples
from wirelex.training.sampling import Rows

TEST_SHARE = 0.3
VALIDATION_SHARE = 0.2  # of the training side
FOLDS = 5


@dataclass(frozen=True)
class Fold:
    name: str
    training: Rows
    validation: Rows
    test: Rows


@dataclass(frozen=True)
class Split:
    divide: Callable[[Examples, int], list[Fold]]
    does: str
    proves: str
    does_not_prove: str


def check_split(split: str) -> None:
    if split not in SPLITS:
        raise UsageError(f"--split {split}: choose one of {', '.join(name for name in SPLITS if name != 'test')}.")


def make_folds(examples: Examples, split: str, seed: int = 0) -> list[Fold]:
    """Only `random` and `folds` use the seed."""
    folds = SPLITS[split].divide(examples, seed)
    for fold in folds:
        _check(examples, split, f"training part{f' without {fold.name}' if len(folds) > 1 else ''}", fold.training)
    _check(examples, split, "test part", np.concatenate([fold.test for fold in folds]))
    return folds


def for_training(examples: Examples) -> Fold:
    """All the rows, with the latest of each class kept back for validation and none for a test."""
    return _with_validation(examples, "all", np.ones(len(examples), bool), np.zeros(len(examples), bool))


def _class_time(examples: Examples, seed: int) -> list[Fold]:
    _check_sizes(examples.about["class"], "row")
    test = _latest(examples.about, TEST_SHARE)
    return [_with_validation(examples, "test", ~test, test)]


def _unseen(examples: Examples, seed: int) -> list[Fold]:
    test = _latest(examples.about, TEST_SHARE)
    family = examples.about["family"]
    families = sorted(set(family.unique()) - {NORMAL_FAMILY})
    if len(families) < 2:
        raise WirelexError(
            f"--split unseen needs two families of attack or more, and the input has only {families[0]}."
        )
    _check_sizes(family, "row")
    folds = []
    for name in families:
        hidden = (family == name).to_numpy()
        if not (test & hidden).any():
            raise WirelexError(f"The family {name} is too small to split: each of its labels has one row.")
        folds.append(_with_validation(examples, name, ~test & ~hidden, test & (hidden | ~examples.is_attack)))
    return folds


def _day(examples: Examples, seed: int) -> list[Fold]:
    about = examples.about
    if about["day"].has_nulls():
        undated = about.filter(pl.col("day").is_null())["file"][0]
        raise WirelexError(f"--split day: {undated} has rows without a time, and no day in its name.")
    days = about.select("day", "order").sort("order")["day"].unique(maintain_order=True).to_list()
    if len(days) < 2:
        raise WirelexError(f"--split day needs two days or more, and every row is of {days[0]}.")
    last = days[-math.ceil(TEST_SHARE * len(days)) :]
    test = about["day"].is_in(last).to_numpy()
    return [_with_validation(examples, "test", ~test, test)]


def _file(examples: Examples, seed: int) -> list[Fold]:
    files = examples.about["file"].unique().sort().to_list()
    if len(files) < 2:
        raise WirelexError("--split file needs two files or more, and the input is one.")
    groups = [files[first :: 2 * FOLDS] for first in range(min(len(files), 2 * FOLDS))]
    tests = {", ".join(group): examples.about["file"].is_in(group).to_numpy() for group in groups}
    return [_with_validation(examples, name, ~test, test) for name, test in tests.items()]


def _given(examples: Examples, seed: int) -> list[Fold]:
    test = examples.about["given_test"].to_numpy()
    if not test.any():
        raise UsageError("There are no test rows: give them with --test PATH.")
    return [_with_validation(examples, "test", ~test, test)]


def _random(examples: Examples, seed: int) -> list[Fold]:
    place = _shuffled_places(examples, seed)
    test = place >= 1 - TEST_SHARE
    validation = ~test & (place >= (1 - TEST_SHARE) * (1 - VALIDATION_SHARE))
    return [_fold("test", ~test & ~validation, validation, test)]


def _folds(examples: Examples, seed: int) -> list[Fold]:
    place = _shuffled_places(examples, seed)
    folds = []
    for number in range(FOLDS):
        turned = (place - number / FOLDS) % 1
        test = (place * FOLDS).astype(int) == number
        validation = ~test & (turned >= 1 - VALIDATION_SHARE * (1 - 1 / FOLDS))
        folds.append(_fold(f"fold {number + 1}", ~test & ~validation, validation, test))
    return folds


def _shuffled_places(examples: Examples, seed: int) -> np.ndarray:
    """A place in (0, 1) for each row, spread evenly over each class. Identical rows share one."""
    rows = examples.about.select("class", "label", twin=examples.features.hash_rows())
    _check_sizes(rows.unique(["class", "twin"])["class"], "distinct row")
    groups = rows.unique("twin", keep="first", maintain_order=True).sample(fraction=1, shuffle=True, seed=seed)
    places = groups.select("twin", place=((pl.int_range(pl.len()) + 0.5) / pl.len()).over("label"))
    return rows.join(places, on="twin", how="left", maintain_order="left")["place"].to_numpy()


def _latest(about: pl.DataFrame, share: float) -> np.ndarray:
    """Whether a row is among the last of its label. A label's first row never is."""
    earlier = (pl.len() * (1 - share) + 1e-9).floor().clip(lower_bound=1)
    return about.select((pl.col("order").rank("ordinal") > earlier).over("label")).to_series().to_numpy()


def _with_validation(examples: Examples, name: str, side: np.ndarray, test: np.ndarray) -> Fold:
    validation = np.zeros(len(examples), bool)
    validation[side] = _latest(examples.about.select("label", "order").filter(side), VALIDATION_SHARE)
    return _fold(name, side & ~validation, validation, test)


def _fold(name: str, *masks: np.ndarray) -> Fold:
    return Fold(name, *(np.flatnonzero(mask) for mask in masks))


def _check_sizes(classes: pl.Series, unit: str) -> None:
    if small := sorted(classes.filter(classes.is_unique())):
        raise WirelexError(
            f"Too small to split, with only one {unit}: {', '.join(small[:10])}. "
            "Leave such classes out with --classes, or merge them with --task family or --task binary."
        )


def _check(examples: Examples, split: str, part: str, rows: Rows) -> None:
    is_attack = examples.is_attack[rows]
    if is_attack.all() or not is_attack.any():
        lacks = "attack" if len(rows) and not is_attack.any() else "normal traffic"
        option = "--test" if split == "test" else f"--split {split}"
        raise WirelexError(f"{option}: the {part} would hold no {lacks}. Choose another split, or add inputs.")


_SAME_NETWORK = "anything about another network, whose normal traffic differs"

SPLITS = {
    "class-time": Split(
        _class_time,
        "The last 30% of each class, by time or else by row order, is the test.",
        "that a method recognises the later flows of attacks whose beginning it has seen",
        f"that it finds new attacks, tools or attackers, or {_SAME_NETWORK}",
    ),
    "day": Split(
        _day,
        "The last 30% of the days are the test.",
        "that a method holds on later days; an attack that occurs only then is a test on an unseen attack",
        f"that it can name classes that the earlier days lack (they count as errors), or {_SAME_NETWORK}",
    ),
    "file": Split(
        _file,
        "Each file is the test in turn (beyond ten files, each of ten groups), and the results are pooled.",
        "that a method carries over to a recording that it has not seen",
        "that it carries over to another network, unless the files come from different ones",
    ),
    "random": Split(
        _random,
        "A random 30% of each class's distinct rows is the test; identical rows stay on one side.",
        "that the classes can be told apart, and lets the figures stand beside published ones",
        "that a method generalises: neighbouring flows of one attack fall on both sides, which flatters every method",
    ),
    "folds": Split(
        _folds,
        "Each of five random, stratified parts is the test in turn; identical rows stay together.",
        "what a random split does, with every row tested once",
        "that a method generalises: neighbouring flows of one attack fall on both sides, which flatters every method",
    ),
    "unseen": Split(
        _unseen,
        "Each family of attack is left out of training and validation in turn. The test is the last 30% of that "
        "family and of the normal traffic.",
        "that a method's score rises for a kind of attack that it has never seen",
        f"that it can name that attack, or {_SAME_NETWORK}",
    ),
    "test": Split(
        _given,
        "The test rows were given apart, with --test.",
        "that a method carries over from the training input to that one",
        "more than the two inputs differ by: see the share of test rows that repeat a training row",
    ),
}

"""A study before it runs: the examples, their folds and the methods, checked and audited."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from wirelex.errors import UsageError
from wirelex.readers.sources import Inputs
from wirelex.schema.ledger import Ledger
from wirelex.study.splits import Fold, check_split, for_training, make_folds
from wirelex.text import counted, duration
from wirelex.training.audit import Audit, audit
from wirelex.training.balance import BALANCES
from wirelex.training.catalogue import Choice, choose
from wirelex.training.examples import DataOptions, Examples, load_examples
from wirelex.training.method import Task
from wirelex.training.sampling import Rows, levelled, proportional
from wirelex.training.tasks import make_task

# Unless --max-rows says how many rows to use. The limit on test rows is for all folds together.
MOST_TRAINING_ROWS, MOST_VALIDATION_ROWS, MOST_TEST_ROWS = 200_000, 50_000, 1_000_000
_LARGEST_SEED = 2**31 - 1

log = logging.getLogger("wirelex")


@dataclass(frozen=True)
class Options:
    data: DataOptions
    methods: tuple[str, ...]
    tokenizers: tuple[str, ...] = ()
    pretrain: bool = True
    balance: str = "weights"
    trials: int = 1
    seed: int = 0
    seeds: int = 1
    split: str | None = None  # None: no test part, as in `train`


@dataclass(frozen=True)
class Plan:
    options: Options
    examples: Examples
    folds: list[Fold]
    choices: list[Choice]
    audit: Audit
    thinned: list[str]  # what was subsampled, in sentences

    @property
    def seeds(self) -> range:
        return range(self.options.seed, self.options.seed + self.options.seeds)

    def task(self, fold: Fold, seed: int) -> Task:
        return make_task(self.examples, fold.training, fold.validation, balance=self.options.balance, seed=seed)

    def announce(self, fits: Sequence[tuple[Choice, Fold]]) -> None:
        """Say how long these fits should take."""
        seconds = 5 + sum(self._seconds(choice, fold) for choice, fold in fits)
        log.info("%s to do: roughly %s on two cores.", counted(len(fits), "fits"), duration(timedelta(seconds=seconds)))

    def _seconds(self, choice: Choice, fold: Fold) -> float:
        sizes = self.examples.about["class"].gather(fold.training).unique_counts().to_numpy()
        even = {"over": sizes.max(), "smote": sizes.max(), "under": sizes.min()}.get(self.options.balance)
        rows = len(fold.training) if even is None else even * len(sizes)
        fit = choice.seconds(training=rows, classes=len(sizes), scored=len(fold.validation))
        return self.options.trials * fit + choice.seconds_a_score * len(fold.test)


def make_plan(inputs: Inputs, options: Options, ledger: Ledger, test: Inputs | None = None) -> Plan:
    """Whatever is wrong with the options or the data is raised here, before any training."""
    check_options(options)
    choices = choose(options.methods, options.tokenizers, pretrain=options.pretrain, trials=options.trials)
    examples = load_examples(inputs, options.data, ledger, test)
    folds = make_folds(examples, options.split, options.seed) if options.split else [for_training(examples)]
    kept = folds if options.data.max_rows else [_thinned(examples, fold, len(folds)) for fold in folds]
    plan = Plan(options, examples, kept, choices, audit(examples, kept[0].training), list(_thinning(folds, kept)))
    log.info("Audit")
    for check, finding in plan.audit.findings():
        log.info("  %s: %s.", check, finding)
    for sentence in plan.thinned:
        log.info(sentence)
    return plan


def check_options(options: Options) -> None:
    if options.split:
        check_split(options.split)
    if options.balance not in BALANCES:
        raise UsageError(f"--balance {options.balance}: choose one of {', '.join(BALANCES)}.")
    if options.seeds < 1:
        raise UsageError(f"--seeds {options.seeds}: give the number of seeds, 1 or more.")
    if not 0 <= options.seed <= _LARGEST_SEED - options.seeds:
        raise UsageError(f"--seed {options.seed}: give a whole number from 0 to {_LARGEST_SEED - options.seeds:,}.")


def _thinned(examples: Examples, fold: Fold, folds: int) -> Fold:
    labels = examples.about["label"]

    def in_proportion(rows: Rows, limit: int) -> Rows:
        return rows[proportional(labels.gather(rows), limit)]

    return replace(
        fold,
        training=fold.training[levelled(labels.gather(fold.training), MOST_TRAINING_ROWS)],
        validation=in_proportion(fold.validation, MOST_VALIDATION_ROWS),
        test=in_proportion(fold.test, MOST_TEST_ROWS // folds),
    )


def _thinning(whole: list[Fold], kept: list[Fold]) -> Iterator[str]:
    ways = {"training": "from the largest classes only", "validation": "in proportion", "test": "in proportion"}
    for part, way in ways.items():
        before, after = (int(np.mean([len(getattr(fold, part)) for fold in folds])) for folds in (whole, kept))
        if after < before:
            yield (
                f"The {part} part was thinned at random from {before:,} to {after:,} rows, {way}, alike for every "
                "method. --max-rows with the input's number of rows uses them all."
            )

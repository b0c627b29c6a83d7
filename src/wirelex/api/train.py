"""`wirelex.train`: a classifier from labelled rows."""

import logging
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from wirelex.files import written_whole
from wirelex.models.model import Model
from wirelex.readers.sources import Inputs, files_behind, listed
from wirelex.schema.ledger import Ledger
from wirelex.study.plan import Options, make_plan
from wirelex.training.examples import DataOptions, several
from wirelex.training.tasks import tuned, validation_f1

log = logging.getLogger("wirelex")


def train(
    inputs: Inputs,
    output: str | Path | None = None,
    *,
    method: str = "bert",
    seed: int = 0,
    label: str | None = None,
    normal: str | None = None,
    task: str = "fine",
    days: Iterable[str] = (),
    classes: Iterable[str] = (),
    drop: Iterable[str] = (),
    balance: str = "weights",
    tokenizer: str | None = None,
    pretrain: bool = True,
    context: bool | None = None,
    max_rows: int | None = None,
    trials: int = 1,
    ledger: Ledger | None = None,
) -> Model:
    """Learn from the earlier four fifths of each class and calibrate on the rest. With `output`, save it there too."""
    options = Options(
        DataOptions(label, normal, task, several(days), several(classes), several(drop), context, max_rows),
        methods=(method,),
        tokenizers=(tokenizer,) if tokenizer else (),
        pretrain=pretrain,
        balance=balance,
        trials=trials,
        seed=seed,
    )
    inputs = listed(inputs)
    with nullcontext() if output is None else written_whole(Path(output), inputs=files_behind(inputs)) as partial:
        plan = make_plan(inputs, options, Ledger() if ledger is None else ledger)
        (choice,), (fold,) = plan.choices, plan.folds
        plan.announce([(choice, fold)])
        its_task = plan.task(fold, seed)
        model, _ = tuned(choice.method, its_task, trials)
        if partial:
            model.save(partial)
    if rows := len(its_task.validation.rows):
        log.info("Macro-F1 on the %s validation rows: %.3f.", f"{rows:,}", validation_f1(model, its_task))
    return model

"""`wirelex.train`: a classifier from labelled rows."""

import logging
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from wirelex.errors import UsageError
from wirelex.files import written_whole
from wirelex.models import PACKAGED
from wirelex.models.model import Model
from wirelex.readers.sources import Inputs, files_behind, listed
from wirelex.schema.ledger import Ledger
from wirelex.study.plan import Options, check_options, make_plan
from wirelex.training.examples import DataOptions, several
from wirelex.training.tasks import tuned, validation_f1

log = logging.getLogger("wirelex")


def train(
    inputs: Inputs,
    output: str | Path | None = None,
    *,
    start_from: str | Path | None = None,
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
    """Learn from the earlier four fifths of each class and calibrate on the rest. With `output`, save it there too.

    `start_from` is a bert model's file, or "packaged". It is fine-tuned on the rows, which may be few and of one class.
    """
    options = Options(
        DataOptions(label, normal, task, several(days), several(classes), several(drop), context, max_rows),
        methods=(method,),
        tokenizers=(tokenizer,) if tokenizer else (),
        pretrain=pretrain,
        balance=balance,
        trials=trials,
        seed=seed,
    )
    inputs, ledger = listed(inputs), Ledger() if ledger is None else ledger
    old = None if start_from is None else PACKAGED if start_from == "packaged" else Path(start_from)
    protected = [*files_behind(inputs), *([old] if old else ())]
    with nullcontext() if output is None else written_whole(Path(output), inputs=protected) as partial:
        model = _fine_tuned(old, inputs, options, ledger) if old else _from_scratch(inputs, options, ledger)
        if partial:
            model.save(partial)
    return model


def _fine_tuned(old: Path, inputs: Inputs, options: Options, ledger: Ledger) -> Model:
    check_options(options)
    settled = {
        "--method": options.methods != ("bert",),
        "--tokenizer": options.tokenizers,
        "--no-pretrain": not options.pretrain,
        "--drop": options.data.drop,
        "--balance": options.balance != "weights",
        "--trials": options.trials != 1,
    }
    if given := [option for option, is_given in settled.items() if is_given]:
        raise UsageError(f"--from keeps the model's own method, words and settings. Leave out {', '.join(given)}.")
    from wirelex.training.adapt import fine_tuned, labelled_for
    from wirelex.training.restore import Restored

    start = Restored.load(old)
    return fine_tuned(start, labelled_for(start.model, inputs, options.data, ledger), options.seed)


def _from_scratch(inputs: Inputs, options: Options, ledger: Ledger) -> Model:
    plan = make_plan(inputs, options, ledger)
    (choice,), (fold,) = plan.choices, plan.folds
    plan.announce([(choice, fold)])
    its_task = plan.task(fold, options.seed)
    model, _ = tuned(choice.method, its_task, options.trials)
    if rows := len(its_task.validation.rows):
        log.info("Macro-F1 on the %s validation rows: %.3f.", f"{rows:,}", validation_f1(model, its_task))
    return model

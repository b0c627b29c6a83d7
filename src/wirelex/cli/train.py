from pathlib import Path
from typing import Annotated

import typer

import wirelex
from wirelex.cli import training_options as shared
from wirelex.cli.process import finish, say
from wirelex.schema.ledger import Ledger


def train(
    inputs: shared.Labelled,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", readable=False, help="The .wlx to write.")],
    start_from: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="FILE|packaged", help="A bert model to fine-tune. Ten rows of one class will do."
        ),
    ] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="One of those that `compare --list` shows.")] = "bert",
    seed: shared.Seed = 0,
    label: shared.Label = None,
    normal: shared.Normal = None,
    task: shared.Task = "fine",
    days: shared.Days = None,
    classes: shared.Classes = None,
    drop: shared.Drop = None,
    balance: shared.Balance = "weights",
    tokenizer: Annotated[str | None, typer.Option(metavar="NAME", help="words, quantile, features or text.")] = None,
    pretrain: shared.Pretrain = True,
    context: shared.Context = None,
    max_rows: shared.MaxRows = None,
    trials: shared.Trials = 1,
) -> None:
    """Train a classifier on labelled data."""
    ledger = Ledger()
    model = wirelex.train(
        inputs,
        output,
        start_from=start_from,
        method=method,
        seed=seed,
        label=label,
        normal=normal,
        task=task,
        days=shared.parted(days),
        classes=shared.parted(classes),
        drop=shared.parted(drop),
        balance=balance,
        tokenizer=tokenizer,
        pretrain=pretrain,
        context=context,
        max_rows=max_rows,
        trials=trials,
        ledger=ledger,
    )
    say(f"Wrote {output}: {model.manifest.method}, {len(model.manifest.classes)} classes.")
    finish(ledger)

from pathlib import Path
from typing import Annotated

import typer

import wirelex
from wirelex.cli import training_options as shared
from wirelex.cli.process import finish, say, show
from wirelex.schema.ledger import Ledger
from wirelex.text import inert


def _list_choices(wanted: bool) -> None:
    if not wanted:
        return
    from wirelex.study.splits import SPLITS
    from wirelex.training.balance import BALANCES
    from wirelex.training.catalogue import DEFAULT_METHODS, METHODS, TOKENIZERS

    methods = {name: text + " (a default)" * (name in DEFAULT_METHODS) for name, text in METHODS.items()}
    splits = {name: split.does for name, split in SPLITS.items() if name != "test"}
    for option, choices in (("method", methods), ("tokenizer", TOKENIZERS), ("split", splits), ("balance", BALANCES)):
        show(f"--{option}\n" + "".join(f"  {name:<19}{text}\n" for name, text in choices.items()))
    raise typer.Exit


def compare(
    inputs: shared.Labelled,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write. The same one resumes.")
    ],
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="May be repeated. Default: the tree methods and bert.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="class-time (the default), day, file, random, folds or unseen.")
    ] = None,
    test: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Test on this input instead; may be repeated.")
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Train with N seeds, counting from --seed.")] = 1,
    seed: shared.Seed = 0,
    label: shared.Label = None,
    normal: shared.Normal = None,
    task: shared.Task = "fine",
    days: shared.Days = None,
    classes: shared.Classes = None,
    drop: shared.Drop = None,
    balance: shared.Balance = "weights",
    tokenizer: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="words, quantile, features or text; may be repeated.")
    ] = None,
    pretrain: shared.Pretrain = True,
    context: shared.Context = None,
    max_rows: shared.MaxRows = None,
    trials: shared.Trials = 1,
    list_choices: Annotated[
        bool, typer.Option("--list", is_eager=True, callback=_list_choices, help="Show the methods and splits.")
    ] = False,
) -> None:
    """Compare methods on labelled data, without leakage."""
    ledger = Ledger()
    comparison = wirelex.compare(
        inputs,
        output,
        methods=shared.parted(method),
        split=split,
        test=test or None,
        seeds=seeds,
        seed=seed,
        label=label,
        normal=normal,
        task=task,
        days=shared.parted(days),
        classes=shared.parted(classes),
        drop=shared.parted(drop),
        balance=balance,
        tokenizers=shared.parted(tokenizer),
        pretrain=pretrain,
        context=context,
        max_rows=max_rows,
        trials=trials,
        ledger=ledger,
    )
    summary = comparison.summary.drop("^.* (low|high)$")
    rows = [summary.columns, *([inert(name), *(f"{one:.4f}" for one in rest)] for name, *rest in summary.rows())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    sentences = map(inert, [comparison.verdict, *comparison.results["verdict"]["remarks"]])
    show("".join(f"{line}\n" for line in (*sentences, "", *lines)))
    say(f"Wrote {comparison.report}.")
    finish(ledger)

"""The options that `train` and `compare` share."""

from typing import Annotated

import typer

Labelled = Annotated[
    list[str], typer.Argument(metavar="INPUT...", help="Labelled tables or logs; folders or archives of them.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="The seed; the same one gives the same model.")]
Label = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of labels, if it is not called label.")]
Normal = Annotated[
    str | None, typer.Option(metavar="LABEL", help="The label of normal traffic, if it is not benign or normal.")
]
Task = Annotated[
    str, typer.Option(metavar="binary|family|fine", help="Name attack or normal, the attack's family, or its label.")
]
Days = Annotated[list[str] | None, typer.Option(metavar="DAY,...", help="Only these weekdays or dates.")]
Classes = Annotated[list[str] | None, typer.Option(metavar="NAME,...", help="Only these labels or families.")]
Drop = Annotated[list[str] | None, typer.Option(metavar="COLUMN,...", help="Columns that no method may see.")]
Balance = Annotated[
    str, typer.Option(metavar="HOW", help="Even out the training part: weights, none, over, under or smote.")
]
Pretrain = Annotated[bool, typer.Option(help="Pre-train bert, and start hf:NAME from its published weights.")]
Context = Annotated[
    bool | None, typer.Option(help="Add what each host did lately. Default: for captures and sensor logs only.")
]
MaxRows = Annotated[
    int | None, typer.Option(metavar="N", help="Use at most N rows, drawn from every class, and thin no part further.")
]
Trials = Annotated[int, typer.Option(metavar="N", help="Try N settings of each method on the validation part (1-4).")]


def parted(values: list[str] | None) -> list[str]:
    """An option may be repeated, or hold several values between commas."""
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]

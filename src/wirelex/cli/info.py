from typing import Annotated

import typer

import wirelex
from wirelex.cli.process import finish, show
from wirelex.outputs.text import inert


def info(file: Annotated[str, typer.Argument(metavar="FILE", help="Any input, or a .wlx model.")]) -> None:
    """Say what an input or a model is and holds."""
    found = wirelex.info(file)
    width = max(map(len, found.facts), default=0)
    show("".join(f"{inert(name):{width}}  {inert(fact)}\n" for name, fact in found.facts.items()))
    finish(found.ledger)

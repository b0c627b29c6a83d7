import shutil
import sys
from typing import Annotated

import typer

import wirelex
from wirelex.cli.process import finish, show
from wirelex.text import inert, wrapped


def info(file: Annotated[str, typer.Argument(metavar="FILE", help="Any input, or a .wlx model.")]) -> None:
    """Say what an input or a model is and holds."""
    found = wirelex.info(file)
    indent = max(map(len, found.facts), default=0) + 2
    # In a pipe, each fact keeps to one line, for grep.
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for name, fact in found.facts.items():
        show("\n".join([*wrapped(inert(f"{name:{indent}}{fact}"), width, indent), ""]))
    finish(found.ledger)

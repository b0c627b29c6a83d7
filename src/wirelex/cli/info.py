import shutil
import sys
from collections.abc import Mapping
from typing import Annotated

import typer

import wirelex
from wirelex.cli.process import finish, show
from wirelex.text import inert, wrapped


def info(file: Annotated[str, typer.Argument(metavar="FILE", help="Any input, or a .wlx model or baseline.")]) -> None:
    """Say what an input or a model is and holds."""
    found = wirelex.info(file)
    show_facts(found.facts)
    finish(found.ledger)


def show_facts(facts: Mapping[str, str]) -> None:
    indent = max(map(len, facts), default=0) + 2
    # In a pipe, each fact keeps to one line, for grep.
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for name, fact in facts.items():
        show("\n".join([*wrapped(inert(f"{name:{indent}}{fact}"), width, indent), ""]))

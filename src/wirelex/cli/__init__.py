"""The command line. `cli/NAME.py` holds the function `NAME`, a thin shell over `wirelex.NAME`.

Every module here is imported for `--help`, so each imports Polars, NumPy and Numba only inside its command.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from wirelex import __version__
from wirelex.cli.process import interruptible, reporting_failures

COMMANDS = ("demo", "detect", "baseline", "flows", "extract", "info", "score", "train", "compare")

# Help is plain text: importing Rich to draw it would double the time it takes.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"wirelex {__version__}")
        raise typer.Exit


@app.callback()
def _wirelex(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """An intrusion detector that reads network flows as language. Start with `wirelex demo`."""


for _name in COMMANDS:
    app.command(_name)(interruptible(getattr(import_module(f"wirelex.cli.{_name}"), _name)))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit with its status."""
    with reporting_failures():
        typer.main.get_command(app).main(arguments, prog_name="wirelex")

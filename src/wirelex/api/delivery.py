"""The end of a call that makes a table: no failed input passes in silence, and a failed run replaces no output."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl

from wirelex.errors import WirelexError
from wirelex.outputs.summary import failure_lines
from wirelex.outputs.tables import write_table
from wirelex.readers.sources import Inputs, files_behind
from wirelex.schema.ledger import Ledger


class _OnlyFailures(Exception):
    pass


def speak_for(ledger: Ledger) -> None:
    """For a caller who has no ledger to look at: log the warnings, and raise the failures."""
    for record in ledger.inputs:
        for warning in record.warnings:
            logging.getLogger("wirelex").warning("%s: %s", record.name, warning)
    if ledger.failed:
        raise WirelexError("\n".join(failure_lines(ledger)))


def deliver(
    frames: Iterable[pl.DataFrame], inputs: Inputs, output: str | Path | None, ledger: Ledger, *, ledger_is_shown: bool
) -> pl.DataFrame | int:
    """The frames, of which there is at least one, as one frame; or written to `output`, and their number of rows."""

    def checked() -> Iterator[pl.DataFrame]:
        rows = 0
        for frame in frames:
            rows += frame.height
            yield frame
        if not ledger_is_shown:
            speak_for(ledger)
        if output is not None and ledger.failed and not rows:
            raise _OnlyFailures

    if output is None:
        return pl.concat(checked())
    with suppress(_OnlyFailures):
        return write_table(checked(), Path(output), inputs=files_behind(inputs))
    return 0

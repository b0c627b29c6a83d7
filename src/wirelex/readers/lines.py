"""Text in blocks of whole lines, and the account of the lines that could not be read."""

import codecs
import re
from collections.abc import Callable, Generator
from typing import NamedTuple

import polars as pl

from wirelex.errors import InputError
from wirelex.schema.ledger import InputRecord
from wirelex.schema.source import Source

BLOCK_BYTES = 8 << 20
MAX_LINE_BYTES = 1 << 20
UNREADABLE = "unreadable"
_SHOWN = 80
_FIRST_UNREADABLE = "is the first that cannot be read"


def line_blocks(source: Source) -> Generator[bytes, None, None]:
    """The source's text without its byte order mark. Each block ends with a line end."""
    with source.open() as stream:
        rest = stream.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
        while piece := stream.read(BLOCK_BYTES):
            # A last carriage return may be half of a line end, so it waits for the next block.
            end = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
            if end:
                yield rest + memoryview(piece)[:end]
            rest = piece[end:] if end else rest + piece
            if len(rest) > MAX_LINE_BYTES:
                raise InputError(f"has a line of over {MAX_LINE_BYTES >> 20} MiB, which is past the limit.")
        if rest:
            yield rest if rest.endswith(b"\n") else rest + b"\n"


def head_lines(head: bytes) -> list[str]:
    """The lines of a source's first bytes; the last may be cut short."""
    return [line.decode(errors="replace") for line in head.removeprefix(codecs.BOM_UTF8).splitlines()]


class Fault(NamedTuple):
    """Some lines that cannot be read, and the first of them."""

    first_line: int
    lines: int
    text: str
    why: str


def note_unreadable(record: InputRecord, fault: Fault) -> None:
    """Count the lines as skipped, and show the file's first. The caller counts them in `record.read`."""
    # Each check reports its own first fault, so a later check can find an earlier line.
    told = next((warning for warning in record.warnings if re.match(rf"line \d+ {_FIRST_UNREADABLE}", warning)), None)
    if told is None or fault.first_line < int(told.split()[1]):
        shown = f": {shortened(fault.text)}" if fault.text else "."
        record.warnings[:] = [warning for warning in record.warnings if warning is not told]
        record.warnings.append(f"line {fault.first_line} {_FIRST_UNREADABLE} ({fault.why}){shown}")
    record.skipped[UNREADABLE] += fault.lines


def warn_once(record: InputRecord, subject: str, detail: str) -> None:
    if not any(warning.startswith(subject) for warning in record.warnings):
        record.warnings.append(f"{subject}: {detail}")


def warn_of_lost(
    record: InputRecord, subject: str, text: pl.Series, values: pl.Series, lines: pl.Series, why: Callable[[str], str]
) -> None:
    """Show the file's first text that became a null value."""
    if values.null_count() > text.null_count():
        at = (values.is_null() & text.is_not_null()).arg_true()[0]
        warn_once(record, f"{subject} are left out", f"line {lines[at]} has {shortened(text[at])}, {why(text[at])}")


def shortened(text: str) -> str:
    return repr(text if len(text) <= _SHOWN else text[:_SHOWN] + "…")

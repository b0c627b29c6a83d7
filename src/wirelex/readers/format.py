"""What a format module gives: a test of a source's first bytes, and a reader of its rows."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import polars as pl

from wirelex.errors import InputError
from wirelex.schema.source import Source


class Part(NamedTuple):
    """The next rows of a source, in the file's order, each with its `row`.

    Flows and names have the package's inner columns, of any numeric types; what the source lacks is left out. `file`,
    `dialect` (from the source's record) and `day` are added later. Plain rows keep the table's own columns.
    """

    kind: Literal["flows", "names", "rows"]
    frame: pl.DataFrame


@dataclass(frozen=True)
class Request:
    """What the caller will use. A reader may leave out the rest to save time, and need not."""

    columns: Collection[str] | None = None  # of flows, beyond CORE; None: all
    names: bool = True
    label: str | None = None  # the user's name for the column to give as `label`


@dataclass(frozen=True)
class Format:
    name: str  # as the summary shows it; `read` may put a more exact one in the source's record
    recognises: Callable[[Source], bool]  # from `head`, or `path` where there is one; it never opens the source
    read: Callable[[Source, Request], Iterator[Part]]  # sets the record's dialect before the first part
    traffic: bool = True  # False: its parts are plain rows


class Unused(InputError):
    """A source that holds nothing for this command: passed over in a folder or archive, an error when named."""

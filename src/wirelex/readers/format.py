"""What a format module gives: a test of a source's first bytes, and a reader of its rows."""

from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import polars as pl

from wirelex.errors import InputError
from wirelex.schema.source import Source


class Part(NamedTuple):
    """The next rows of a source, in the file's order, each with its `row`.

    Flows and names have the package's inner columns, of any numeric types; what the source lacks is left out. `file`,
    `dialect` (from the source's record) and `day` are added later. Plain rows keep the table's own columns.
    Records are flows that may be one direction, or one stretch, of a connection: see `pairing`.
    """

    kind: Literal["flows", "names", "rows", "records"]
    frame: pl.DataFrame


@dataclass(frozen=True)
class Request:
    """What the caller will use. A reader may leave out the rest to save time, and need not."""

    columns: Collection[str] | None = None  # of flows, beyond CORE; None: all
    names: bool = True
    label: str | None = None  # the user's name for the column to give as `label`
    carried: dict[str, Any] = field(default_factory=dict)  # by format: what one file leaves for the next


@dataclass(frozen=True)
class Format:
    name: str  # as the summary shows it; `read` may put a more exact one in the source's record
    recognises: Callable[[Source], bool]  # from `head`, or `path` where there is one; it never opens a pipe
    read: Callable[[Source, Request], Iterator[Part]]  # sets the record's dialect before the first part
    traffic: bool = True  # False: its parts are plain rows
    # Small files for which this gives the same value, not None, can be read as one text: see `bundles`.
    shape: Callable[[Source], Hashable] | None = None


class Unused(InputError):
    """A source that holds nothing for this command: passed over in a folder or archive, an error when named."""

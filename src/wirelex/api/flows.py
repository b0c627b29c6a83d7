"""`wirelex.flows`: the flow table of any traffic."""

import logging
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal, overload

import polars as pl

from wirelex.api.delivery import deliver
from wirelex.errors import UsageError
from wirelex.outputs.cicflowmeter import as_cicflowmeter
from wirelex.outputs.summary import amount_read
from wirelex.readers.sources import Inputs, listed
from wirelex.readers.traffic import read_traffic
from wirelex.schema.batch import CORE, Batch
from wirelex.schema.flows import IDENTITY
from wirelex.schema.ledger import Ledger
from wirelex.schema.public import to_public
from wirelex.schema.selection import Selection
from wirelex.settings import selection

Columns = Literal["cicflowmeter", "words"] | None
Time = str | datetime | None


@overload
def flows(
    inputs: Inputs, output: None = None, *, columns: Columns = ..., model: str | Path | None = ..., since: Time = ...,
    until: Time = ..., hosts: Iterable[str] = ..., ledger: Ledger | None = ...,
) -> pl.DataFrame: ...  # fmt: skip
@overload
def flows(
    inputs: Inputs, output: str | Path, *, columns: Columns = ..., model: str | Path | None = ..., since: Time = ...,
    until: Time = ..., hosts: Iterable[str] = ..., ledger: Ledger | None = ...,
) -> int: ...  # fmt: skip
def flows(
    inputs: Inputs,
    output: str | Path | None = None,
    *,
    columns: Columns = None,
    model: str | Path | None = None,
    since: Time = None,
    until: Time = None,
    hosts: Iterable[str] = (),
    ledger: Ledger | None = None,
) -> pl.DataFrame | int:
    """The flows of captures, logs and flow tables, in order of their start.

    Returns a frame or, given an `output` (.parquet, .csv or .jsonl), streams to it and returns the number of flows.
    `columns` is "cicflowmeter" for that tool's header, or "words" for the sentences that `model` reads.

    An input that fails raises a WirelexError, unless a `ledger` is given: then it is recorded there, with all that
    was read and skipped, and the other inputs are used.
    """
    if columns not in (None, "cicflowmeter", "words"):
        raise UsageError(f"--columns is 'cicflowmeter' or 'words', not {columns!r}.")
    inputs, account, selected = listed(inputs), ledger or Ledger(), selection(since, until, hosts)
    if columns == "words":
        frames = _sentences(inputs, account, selected, Path(model) if model else None)
    else:
        batches = read_traffic(inputs, account, selection=selected, for_detection=False)
        frames = map(to_public, _finished(batches, account))
    if columns == "cicflowmeter":
        frames = map(as_cicflowmeter, frames)
    protected = [*inputs, model] if model else inputs
    return deliver(frames, protected, output, account, ledger_is_shown=ledger is not None)


def _finished(batches: Iterable[Batch], ledger: Ledger) -> Iterator[pl.DataFrame]:
    """The flows; where there are none, an empty frame and a warning."""
    empty = True
    for batch in batches:
        if batch.flows.height:
            empty = False
            yield batch.flows
    if empty:
        if any(not (record.error or record.ignored) for record in ledger.inputs):
            logging.getLogger("wirelex").warning("No flows were found in %s.", amount_read(ledger))
        yield CORE.to_frame()


def _sentences(inputs: Inputs, ledger: Ledger, selected: Selection, path: Path | None) -> Iterator[pl.DataFrame]:
    from wirelex.language.context import with_context  # these two are slow to import, and only words need them
    from wirelex.models import load

    model = load(path)
    batches = read_traffic(inputs, ledger, selection=selected, columns=(*model.columns, "label"))
    for rows in _finished(with_context(batches, ledger), ledger):
        public = to_public(rows)
        identity = public.select(column.name for column in IDENTITY)
        origin = public.select(name for name in ("file", "row", "label") if name in public.columns)
        words = model.sentences(rows).rename(
            {name: f"{name}_word" for name in (*identity.columns, *origin.columns)}, strict=False
        )
        yield identity.hstack(words).hstack(origin)

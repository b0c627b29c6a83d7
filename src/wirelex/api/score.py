"""`wirelex.score`: the full model's scores for every row."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import overload

import polars as pl

from wirelex.api.delivery import deliver
from wirelex.language.context import CONTEXT_COLUMNS, add_context
from wirelex.models import load
from wirelex.models.model import SCORE, Model
from wirelex.readers.rows import read_rows
from wirelex.readers.sources import Inputs, listed
from wirelex.schema.batch import CORE
from wirelex.schema.ledger import Ledger

_ORIGIN = {"file": pl.String, "row": pl.Int64}


@overload
def score(
    inputs: Inputs, output: None = None, *, model: str | Path | None = ..., ledger: Ledger | None = ...
) -> pl.DataFrame: ...
@overload
def score(
    inputs: Inputs, output: str | Path, *, model: str | Path | None = ..., ledger: Ledger | None = ...
) -> int: ...
def score(
    inputs: Inputs, output: str | Path | None = None, *, model: str | Path | None = None, ledger: Ledger | None = None
) -> pl.DataFrame | int:
    """`file`, `row`, `predicted`, `attack_probability`, `surprise` and `score` of each row or flow, in input order.

    Returns a frame or, given an `output` (.parquet, .csv or .jsonl), streams to it and returns the number of rows.
    An input that fails raises a WirelexError, unless a `ledger` is given: then it is recorded there, and the other
    inputs are used.
    """
    inputs, account = listed(inputs), ledger or Ledger()
    scores = _scores(inputs, load(Path(model) if model else None), account)
    return deliver(scores, [*inputs, model] if model else inputs, output, account, ledger_is_shown=ledger is not None)


def _scores(inputs: Inputs, model: Model, ledger: Ledger) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema={**_ORIGIN, **SCORE})
    frames = _readable(read_rows(inputs, ledger), model, ledger)
    if model.reads_flows and set(model.columns) & set(CONTEXT_COLUMNS):
        frames = _with_context(frames, model)
    for frame in frames:
        yield frame.select(pl.col(name).cast(dtype) for name, dtype in _ORIGIN.items()).hstack(model.score(frame))


def _readable(frames: Iterable[pl.DataFrame], model: Model, ledger: Ledger) -> Iterator[pl.DataFrame]:
    """A table of other columns than the model's fails, where it would be scored as so many absent words."""
    for frame in frames:
        if frame.is_empty():
            continue
        if cause := model.misfit(frame):
            for record in ledger.inputs:
                if record.name == frame["file"][0]:
                    record.error = cause
        else:
            yield frame


def _with_context(frames: Iterable[pl.DataFrame], model: Model) -> Iterator[pl.DataFrame]:
    """A log's rows come in any order, so their context is known only once all are read."""
    wanted = {*CORE, *model.columns} - {"uid"}
    measures = pl.selectors.numeric() - pl.selectors.by_name(CORE.names(), require_all=False)
    held = [frame.select(c for c in frame.columns if c in wanted).cast({measures: pl.Float32}) for frame in frames]
    if held:
        cores = (frame.select(name for name in frame.columns if name in CORE) for frame in held)
        context = add_context(pl.concat([CORE.to_frame(), *cores], how="diagonal_relaxed")).select(CONTEXT_COLUMNS)
        for frame in held:
            yield frame.hstack(context.head(frame.height))
            context = context.slice(frame.height)

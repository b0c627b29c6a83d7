"""`wirelex.score`: the full model's scores for every row."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import overload

import polars as pl

from wirelex.api.delivery import deliver
from wirelex.baselines import baseline as baselines
from wirelex.baselines.anomalies import SITE_SCORE, Anomalies
from wirelex.language.context import CONTEXT_COLUMNS, add_context
from wirelex.models import load
from wirelex.models.model import SCORE, Model
from wirelex.models.site import at_site
from wirelex.readers.rows import read_rows
from wirelex.readers.sources import Inputs, listed
from wirelex.schema.batch import CORE
from wirelex.schema.ledger import Ledger

_ORIGIN = {"file": pl.String, "row": pl.Int64}


@overload
def score(
    inputs: Inputs,
    output: None = None,
    *,
    model: str | Path | None = ...,
    baseline: str | Path | None = ...,
    ledger: Ledger | None = ...,
) -> pl.DataFrame: ...
@overload
def score(
    inputs: Inputs,
    output: str | Path,
    *,
    model: str | Path | None = ...,
    baseline: str | Path | None = ...,
    ledger: Ledger | None = ...,
) -> int: ...
def score(
    inputs: Inputs,
    output: str | Path | None = None,
    *,
    model: str | Path | None = None,
    baseline: str | Path | None = None,
    ledger: Ledger | None = None,
) -> pl.DataFrame | int:
    """`file`, `row`, `predicted`, `attack_probability`, `surprise` and `score` of each row or flow, in input order.

    A `baseline` adds `site_surprise`, which is null where no word is unusual, and `unusual`: whether it would alert.
    One learned with the method bert also makes `surprise` and `score` the site's.
    Returns a frame or, given an `output` (.parquet, .csv or .jsonl), streams to it and returns the number of rows.
    An input that fails raises a WirelexError, unless a `ledger` is given: then it is recorded there, and the other
    inputs are used.
    """
    inputs, account = listed(inputs), ledger or Ledger()
    learned = None if baseline is None else baselines.load(Path(baseline))
    anomalies = Anomalies(learned, (), account.evicted) if learned else None
    scorer = at_site(load(Path(model) if model else None), learned.bert if learned else None)
    scores = _scores(inputs, scorer, anomalies, account)
    protected = [*inputs, *(path for path in (model, baseline) if path)]
    return deliver(scores, protected, output, account, ledger_is_shown=ledger is not None)


def _scores(inputs: Inputs, model: Model, anomalies: Anomalies | None, ledger: Ledger) -> Iterator[pl.DataFrame]:
    site_score = SITE_SCORE if anomalies else {}
    yield pl.DataFrame(schema={**_ORIGIN, **SCORE, **site_score})
    frames = _readable(read_rows(inputs, ledger), model, ledger)
    if anomalies or (model.reads_flows and set(model.columns) & set(CONTEXT_COLUMNS)):
        frames = _with_history(frames, model, anomalies)
    for frame in frames:
        origin = frame.select(pl.col(name).cast(dtype) for name, dtype in _ORIGIN.items())
        yield origin.with_columns(*model.score(frame), *frame.select(list(site_score)))
    if anomalies:
        ledger.notes += anomalies.notes()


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


def _with_history(frames: Iterable[pl.DataFrame], model: Model, anomalies: Anomalies | None) -> Iterator[pl.DataFrame]:
    """A log's rows come in any order, so their context is known only once all are read."""
    wanted = {*CORE, *model.columns} - {"uid"}
    measures = pl.selectors.numeric() - pl.selectors.by_name(CORE.names(), require_all=False)
    held = [frame.select(c for c in frame.columns if c in wanted).cast({measures: pl.Float32}) for frame in frames]
    if held:
        cores = (frame.select(name for name in frame.columns if name in CORE) for frame in held)
        core = pl.concat([CORE.to_frame(), *cores], how="diagonal_relaxed")
        context = add_context(core).select(CONTEXT_COLUMNS)
        if anomalies:
            context = context.hstack(anomalies.scores(core))
        for frame in held:
            yield frame.hstack(context.head(frame.height))
            context = context.slice(frame.height)

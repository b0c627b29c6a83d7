"""All inputs as one stream of batches in order of time: what `detect` and `flows` read."""

from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace

import polars as pl

from wirelex.capture.prefetch import prefetched
from wirelex.readers.bundles import bundled
from wirelex.readers.captures import CAPTURE
from wirelex.readers.format import Request
from wirelex.readers.interleave import interleave
from wirelex.readers.overlap import RANK, rank_of
from wirelex.readers.pairing import paired
from wirelex.readers.recognise import Recognised, recognised
from wirelex.readers.sorting import Sorter
from wirelex.readers.sources import Input, Inputs
from wirelex.schema.batch import CORE, NAME, Batch
from wirelex.schema.ledger import Ledger
from wirelex.schema.selection import Selection

__all__ = ["Input", "Inputs", "merged", "read_traffic"]

BATCH_SIZE = 1 << 17
NOT_SELECTED = "outside --since, --until or --host"


def read_traffic(
    inputs: Inputs,
    ledger: Ledger,
    *,
    selection: Selection = Selection(),  # noqa: B008 (it is frozen)
    for_detection: bool = True,
    columns: Collection[str] | None = None,
    hashes: bool = False,
    batch_size: int | None = None,
) -> Iterator[Batch]:
    """Fills the ledger as it goes; an input that fails is recorded there, and the others go on.

    Without `for_detection`, only `Batch.flows` is filled. `columns` names those wanted beyond CORE; None wants all.
    """
    first_record = len(ledger.inputs)
    with recognised(inputs, ledger, traffic=True, hashes=hashes) as sources:
        ledger.inputs[first_record:] = sorted(ledger.inputs[first_record:], key=lambda record: record.name)
        yield from merged(sources, ledger, Request(columns, names=for_detection), selection, batch_size)


def merged(
    sources: list[Recognised], ledger: Ledger, request: Request, selection: Selection, batch_size: int | None = None
) -> Iterator[Batch]:
    """The sources' traffic. A request without names gets `Batch.flows` alone."""
    # Names decide ties in time, so that the order of the arguments does not.
    sources = sorted(sources, key=lambda each: each.source.record.name)
    captures = [each for each in sources if each.format is CAPTURE]
    logs = [each for each in sources if each.format is not CAPTURE]
    with ExitStack() as stack:
        flows, names = (Sorter(pl.Schema([*schema.items(), (RANK, pl.UInt8())]), stack) for schema in (CORE, NAME))
        ranks = _sort_logs(logs, flows, names, request, selection, ledger)
        # Interleaving goes by the openings, so the meter must give them.
        batches = _metered(captures, ledger, selection, request.names or bool(ranks), request.columns, batch_size)
        stack.enter_context(closing(batches))
        overlapping, size = len(ranks) + bool(captures) > 1, batch_size or BATCH_SIZE
        for batch in interleave(batches, flows, names, ledger, size, overlapping=overlapping) if ranks else batches:
            if request.names:
                yield _counted(batch, ledger)
            elif batch.flows.height:
                yield _counted(Batch(flows=batch.flows), ledger)


def _sort_logs(
    logs: list[Recognised], flows: Sorter, names: Sorter, request: Request, selection: Selection, ledger: Ledger
) -> set[int]:
    """Read every log and table into the sorters. Returns the ranks of the tools that wrote them."""
    ranks = set()
    parts = paired(bundled(logs, request), request, ledger)
    # A thread that waits on a pipe could not be stopped.
    with closing(parts if any(log.source.once for log in logs) else prefetched(parts, 2)) as coming:
        for dialect, (kind, frame) in coming:
            if kind == "names" and not request.names:
                continue
            ranks.add(rank := rank_of(dialect))
            if kind == "flows" and request.columns is not None:
                frame = frame.select(name for name in frame.columns if name in CORE or name in request.columns)
            kept = _selected(frame, selection, ledger if kind == "flows" else None)
            (flows if kind == "flows" else names).add(kept.with_columns(pl.lit(rank, pl.UInt8).alias(RANK)))
    return ranks


def _metered(
    captures: list[Recognised],
    ledger: Ledger,
    selection: Selection,
    for_detection: bool,
    columns: Collection[str] | None,
    batch_size: int | None,
) -> Generator[Batch, None, None]:
    if not captures:
        return
    from wirelex.capture.stream import meter_captures  # Numba is slow to import

    size = {"batch_size": batch_size} if batch_size else {}
    sources = [capture.source for capture in captures]
    for batch in meter_captures(sources, ledger, for_detection=for_detection, columns=columns, **size):
        if selection:
            others = {name: _selected(getattr(batch, name), selection) for name in ("openings", "names", "claims")}
            batch = replace(batch, flows=_selected(batch.flows, selection, ledger), **others)
        yield batch


def _selected(rows: pl.DataFrame, selection: Selection, ledger: Ledger | None = None) -> pl.DataFrame:
    kept = rows.filter(selection.keeps()) if selection else rows
    if ledger and kept.height < rows.height:
        ledger.left_out[NOT_SELECTED] += rows.height - kept.height
    return kept


def _counted(batch: Batch, ledger: Ledger) -> Batch:
    ledger.flows += batch.flows.height
    ledger.names += batch.names.height
    starts, ends = (batch.flows["start"], batch.names["start"]), batch.flows["end"]
    firsts = [ledger.first_time, *(times.min() for times in starts)]
    lasts = [ledger.last_time, *(times.max() for times in (*starts, ends))]
    ledger.first_time = min((time for time in firsts if isinstance(time, int)), default=None)
    ledger.last_time = max((time for time in lasts if isinstance(time, int)), default=None)
    return batch

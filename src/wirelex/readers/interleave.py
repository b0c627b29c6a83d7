"""Merging the captures' batches with the sorted rows of logs and tables."""

import heapq
from collections.abc import Iterable, Iterator

import polars as pl

from wirelex.readers.overlap import CAPTURE_RANK, RANK, REPEAT, Overlap
from wirelex.readers.sorting import NEVER, Sorter, stacked
from wirelex.schema.batch import CORE, NAME, Batch
from wirelex.schema.ledger import Ledger

HELD_ELSEWHERE = "also in another input"
_OPENING = "#opening"  # a metered flow's number, which is the same in both of the meter's streams
_PLACE = "#place"


class _Lane:
    """One stream of both origins, in order of time. Among equal times the captures come first."""

    def __init__(self, logged: Sorter, batch_size: int, overlap: Overlap | None) -> None:
        self._logged, self._next, self._overlap = logged.sorted(batch_size), logged.no_rows, overlap

    def advance(self, metered: pl.DataFrame, until: int | None) -> Iterator[pl.DataFrame]:
        """The metered rows and the logged ones from before `until`, with REPEAT. None ends the stream."""
        metered = metered.with_columns(pl.lit(CAPTURE_RANK, pl.UInt8).alias(RANK))
        while True:
            due = self._next.height if until is None else _count_before(self._next, until)
            rows, self._next = self._next[:due], self._next[due:]
            following = None if self._next.height else next(self._logged, None)
            if following is None:
                yield self._marked(_together(metered, rows), is_last=until is None)
                return
            self._next = following
            if due:
                early = _count_before(metered, min(_last_time(rows), NEVER - 1) + 1)
                yield self._marked(_together(metered[:early], rows), is_last=False)
                metered = metered[early:]

    def _marked(self, rows: pl.DataFrame, *, is_last: bool) -> pl.DataFrame:
        if self._overlap is None:
            return rows.with_columns(pl.lit(False).alias(REPEAT))
        return self._overlap.mark(rows, is_last=is_last)


class _Replay:
    """Gives the finished flows in the order that their openings had."""

    def __init__(self) -> None:
        self._order: list[pl.DataFrame] = []  # logged rows whole, and metered ones by number
        self._finished = CORE.to_frame()
        self._first = 0  # the number of the first of those

    def finish(self, metered: pl.DataFrame) -> None:
        self._finished = stacked([self._finished, metered])

    def release(self, opened: pl.DataFrame) -> pl.DataFrame:
        """Note the next rows of the order, and return as many as no longer wait for the meter."""
        order = stacked([*self._order, opened])
        number = pl.col(_OPENING) - self._first
        waits = order.select((number >= self._finished.height).fill_null(False)).to_series()
        count = waits.arg_max() if waits.any() else order.height
        ready, self._order = order[:count], [order[count:]]
        consumed = ready[_OPENING].count()
        finished, self._finished = self._finished[:consumed], self._finished[consumed:]
        self._first += consumed
        ready = ready.with_row_index(_PLACE)
        if consumed:
            places = ready.filter(number.is_not_null()).select(_PLACE, REPEAT)
            ready = stacked([finished.hstack(places), ready.filter(number.is_null())]).sort(_PLACE)
        return _without_repeats(stacked([finished.clear(), ready]).drop(_PLACE, _OPENING))


def interleave(
    metered: Iterable[Batch], flows: Sorter, names: Sorter, ledger: Ledger, batch_size: int, *, overlapping: bool
) -> Iterator[Batch]:
    """`overlapping` says whether the rows come from more than one tool."""
    flow_lane = _Lane(flows, batch_size, Overlap(names=False) if overlapping else None)
    name_lane = _Lane(names, batch_size, Overlap(names=True) if overlapping and names.rows else None)
    replay = _Replay()

    def flow_batches(openings: pl.DataFrame, until: int | None) -> Iterator[tuple[int, Batch]]:
        for rows in flow_lane.advance(openings, until):
            if repeats := int(rows[REPEAT].sum()):
                ledger.left_out[HELD_ELSEWHERE] += repeats
            yield _last_time(rows), Batch(_without_repeats(rows.select(*CORE, RANK, REPEAT)), replay.release(rows))

    def name_batches(rows: pl.DataFrame, until: int | None) -> Iterator[tuple[int, Batch]]:
        for merged in name_lane.advance(rows, until):
            yield _last_time(merged), Batch(names=_without_repeats(merged).select(*NAME))

    def step(batch: Batch, first: int, flows_until: int | None, names_until: int | None) -> Iterator[Batch]:
        replay.finish(batch.flows)
        openings = batch.openings.with_columns(pl.int_range(first, first + pl.len()).alias(_OPENING))
        both = flow_batches(openings, flows_until), name_batches(batch.names, names_until)
        for _, merged in heapq.merge(*both, key=lambda timed: timed[0]):
            if merged.openings.height or merged.flows.height or merged.names.height:
                yield merged
        if batch.claims.height:
            yield Batch(claims=batch.claims)

    opened, flows_until, names_until = 0, -NEVER, -NEVER
    for batch in metered:
        flows_until = max(flows_until, _last_time(batch.openings))
        names_until = max(names_until, _last_time(batch.names))
        yield from step(batch, opened, flows_until, names_until)
        opened += batch.openings.height
    yield from step(Batch(), opened, None, None)


def _last_time(rows: pl.DataFrame) -> int:
    if rows.is_empty():
        return -NEVER
    return NEVER if rows["start"][-1] is None else rows["start"][-1]


def _count_before(rows: pl.DataFrame, time: int) -> int:
    return int((rows["start"].cum_max() < time).sum())


def _together(metered: pl.DataFrame, logged: pl.DataFrame) -> pl.DataFrame:
    both = stacked([metered, logged])
    if metered.is_empty() or logged.is_empty():
        return both
    # The running maximum keeps the meter's own order, even where a capture's clock steps back.
    order = pl.concat([metered["start"].cum_max(), logged["start"]])
    return both.sort(order, nulls_last=True, maintain_order=True)


def _without_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    return (rows.filter(~pl.col(REPEAT)) if rows[REPEAT].any() else rows).drop(RANK, REPEAT)

"""Sorting by time in flat memory: sorted runs go to a temporary file in pieces, which come back in order."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from wirelex.readers.sources import no_scratch_space

NEVER = (1 << 63) - 1  # where rows without a time stand
RUN_BYTES = 48 << 20
PIECE_BYTES = 1 << 20


class _Piece(NamedTuple):
    first_time: int
    offset: int  # grows with the order of arrival, so it breaks ties
    size: int


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """One below the other, with the columns of all."""
    return pl.concat(frames, how="diagonal_relaxed")


class Sorter:
    """Rows come out by one Int64 column, then in the order they went in; nulls last. All have all columns."""

    def __init__(self, schema: pl.Schema, stack: ExitStack, by: str = "start") -> None:
        self._by = by
        self.no_rows = schema.to_frame()
        self.rows = 0
        self._stack = stack
        self._run: list[pl.DataFrame] = []
        self._run_bytes = 0
        self._pieces: list[_Piece] = []
        self._spill: IO[bytes] | None = None

    def add(self, frame: pl.DataFrame) -> None:
        self.no_rows = stacked([self.no_rows, frame.clear()])
        self._run.append(frame)
        self.rows += frame.height
        self._run_bytes += int(frame.estimated_size())
        if self._run_bytes > RUN_BYTES:
            self._spill_run()

    def sorted(self, batch_size: int) -> Iterator[pl.DataFrame]:
        if self._pieces and self._run:
            self._spill_run()
        for window in self._merged(batch_size) if self._pieces else self._only_run():
            if window.height:
                # Even slices: a last one of a few rows would cost as much as a full one.
                slices = -(-window.height // batch_size)
                yield from stacked([self.no_rows, window]).iter_slices(-(-window.height // slices))

    def _only_run(self) -> Iterator[pl.DataFrame]:
        if self._run:
            yield self._take_run()

    def _take_run(self) -> pl.DataFrame:
        run, self._run, self._run_bytes = self._run, [], 0
        return self._in_order(run)

    def _spill_run(self) -> None:
        run_bytes, run = self._run_bytes, self._take_run()
        try:
            if self._spill is None:
                self._spill = self._stack.enter_context(tempfile.TemporaryFile(prefix="wirelex-"))  # noqa: SIM115
            for piece in run.iter_slices(run.height * PIECE_BYTES // run_bytes + 1):
                packed = io.BytesIO()
                piece.write_ipc_stream(packed)  # compressing would cost a fifth of the whole read
                self._pieces.append(_Piece(int(self._times(piece[:1])[0]), self._spill.tell(), packed.tell()))
                self._spill.write(packed.getbuffer())
            self._spill.flush()
        except OSError as error:
            raise no_scratch_space(error) from error

    def _merged(self, batch_size: int) -> Iterator[pl.DataFrame]:
        """Load pieces by their first rows. Whatever stands before the next piece's first row is final."""
        assert self._spill is not None
        pieces = sorted(self._pieces)
        loaded: dict[int, pl.DataFrame] = {}  # by offset
        fresh_rows = fresh_pieces = 0
        for piece, following in zip(pieces, [*pieces[1:], _Piece(NEVER, NEVER, 0)], strict=True):
            self._spill.seek(piece.offset)
            loaded[piece.offset] = pl.read_ipc_stream(self._spill.read(piece.size))
            fresh_rows, fresh_pieces = fresh_rows + loaded[piece.offset].height, fresh_pieces + 1
            if fresh_rows >= batch_size or fresh_pieces * PIECE_BYTES * 2 >= RUN_BYTES or not following.size:
                final = []
                for offset in sorted(loaded):
                    rows = loaded.pop(offset)
                    cut = int(
                        self._times(rows).searchsorted(
                            following.first_time, "right" if offset < following.offset else "left"
                        )
                    )
                    final.append(rows[:cut])
                    if cut < rows.height:
                        loaded[offset] = rows[cut:]
                fresh_rows = fresh_pieces = 0
                yield self._in_order(final)

    def _in_order(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        rows = stacked(frames).rechunk()
        return rows[self._times(rows).argsort(kind="stable")]

    def _times(self, rows: pl.DataFrame) -> np.ndarray:
        times = rows[self._by]
        return (times.fill_null(NEVER) if times.has_nulls() else times).to_numpy()

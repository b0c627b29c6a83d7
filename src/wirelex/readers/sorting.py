"""Sorting by time in flat memory: sorted runs go to a temporary file in pieces, which come back in order."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, NamedTuple

import polars as pl

from wirelex.readers.sources import no_scratch_space

NEVER = (1 << 63) - 1  # where rows without a time stand
RUN_BYTES = 48 << 20
PIECE_ROWS = 8192
_ARRIVAL = "#arrival"
_ORDER = (pl.col("start").fill_null(NEVER), pl.col(_ARRIVAL))


class _Piece(NamedTuple):
    first: tuple[int, int]  # its first row's place in the order
    rows: int
    offset: int
    size: int


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """One below the other, with the columns of all."""
    return pl.concat(frames, how="diagonal_relaxed")


class Sorter:
    """Rows come out by `start`, then in the order they went in; those without a time last. All have all columns."""

    def __init__(self, schema: pl.Schema, stack: ExitStack) -> None:
        self.no_rows = schema.to_frame()
        self.rows = 0
        self._stack = stack
        self._run: list[pl.DataFrame] = []
        self._run_bytes = 0
        self._pieces: list[_Piece] = []
        self._spill: IO[bytes] | None = None

    def add(self, frame: pl.DataFrame) -> None:
        self.no_rows = stacked([self.no_rows, frame.clear()])
        self._run.append(frame.with_columns(pl.int_range(self.rows, self.rows + pl.len()).alias(_ARRIVAL)))
        self.rows += frame.height
        self._run_bytes += int(frame.estimated_size())
        if self._run_bytes > RUN_BYTES:
            self._spill_run()

    def sorted(self, batch_size: int) -> Iterator[pl.DataFrame]:
        if self._pieces and self._run:
            self._spill_run()
        for window in self._merged(batch_size) if self._pieces else self._only_run():
            yield from stacked([self.no_rows, window.drop(_ARRIVAL)]).iter_slices(batch_size)

    def _only_run(self) -> Iterator[pl.DataFrame]:
        if self._run:
            yield self._take_run()

    def _take_run(self) -> pl.DataFrame:
        run, self._run, self._run_bytes = stacked(self._run), [], 0
        return run.sort("start", nulls_last=True, maintain_order=True)

    def _spill_run(self) -> None:
        try:
            self._spill = self._spill or self._stack.enter_context(tempfile.TemporaryFile(prefix="wirelex-"))  # noqa: SIM115
            for piece in self._take_run().iter_slices(PIECE_ROWS):
                packed = io.BytesIO()
                piece.write_ipc_stream(packed, compression="lz4")
                start = piece["start"][0]
                first = (NEVER if start is None else start, piece[_ARRIVAL][0])
                self._pieces.append(_Piece(first, piece.height, self._spill.tell(), packed.tell()))
                self._spill.write(packed.getbuffer())
            self._spill.flush()
        except OSError as error:
            raise no_scratch_space(error) from error

    def _merged(self, batch_size: int) -> Iterator[pl.DataFrame]:
        """Load pieces by their first rows. Whatever stands before the next piece's first row is final."""
        assert self._spill is not None
        pieces = sorted(self._pieces)
        loaded: list[pl.DataFrame] = []
        held = fresh = 0
        for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
            self._spill.seek(piece.offset)
            loaded.append(pl.read_ipc_stream(self._spill.read(piece.size)))
            fresh += piece.rows
            if following is None:
                yield stacked(loaded).sort(_ORDER)
            elif fresh >= max(batch_size, held):
                time, arrival = following.first
                is_final = (_ORDER[0] < time) | ((_ORDER[0] == time) & (_ORDER[1] < arrival))
                window = stacked(loaded)
                loaded = [window.filter(~is_final)]
                held, fresh = loaded[0].height, 0
                yield window.filter(is_final).sort(_ORDER)

"""Several captures as one sequence of chunks, by time. A capture is opened only when its time has come."""

import io
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from functools import partial

from wirelex.capture.chunks import Chunk
from wirelex.capture.container import read_frames
from wirelex.capture.packets import fragment_table, read_packets
from wirelex.errors import InputError
from wirelex.schema.source import Source


def in_order(sources: Sequence[Source]) -> list[tuple[int, int]]:
    """When each source starts, and its index; the earliest first, whatever the order given."""
    if len(sources) == 1:
        return [(0, 0)]
    starts = [(_first_time(source), source.record.name, index) for index, source in enumerate(sources)]
    return [(start, index) for start, _, index in sorted(starts)]


def _first_time(source: Source) -> int:
    head = partial(io.BytesIO, source.head)
    for opened in (head,) if source.once else (head, source.open):
        with suppress(InputError), opened() as stream:
            for _, frames in read_frames(stream):
                return int(frames["nanoseconds"].min()) // 1000
    return 0  # unknown, so it is opened at once


def merged_chunks(sources: Sequence[Source], *, with_names: bool) -> Generator[Chunk, None, None]:
    """A chunk starts before the end of the one before only where a capture's own time steps back."""
    fragments = fragment_table()
    waiting = deque(in_order(sources))
    ahead: dict[Iterator[Chunk], Chunk] = {}  # what each open capture has read and not yet given

    def read_on(capture: Iterator[Chunk]) -> None:
        if chunk := next(filter(None, capture), None):
            ahead[capture] = chunk
        else:
            ahead.pop(capture, None)

    while ahead or waiting:
        if waiting and all(waiting[0][0] <= chunk.first for chunk in ahead.values()):
            _, file = waiting.popleft()
            read_on(Chunk.of(part, with_names=with_names) for part in read_packets(sources[file], file, fragments))
            continue
        horizon = min(chunk.last for chunk in ahead.values())
        if waiting:
            horizon = min(horizon, waiting[0][0] - 1)
        parts = []
        for capture, chunk in list(ahead.items()):
            if chunk.first <= horizon:
                due, ahead[capture] = chunk.split(horizon)
                parts.append(due)
                if not ahead[capture]:
                    read_on(capture)
        yield Chunk.interleaved(parts)

"""Many small logs as one text.

Each step on a frame has a fixed cost, which an hourly log of a thousand lines cannot repay. So neighbouring files of
one shape are read as if they were joined. If anything in them is amiss, each is read alone, for its own account.
"""

import io
from collections.abc import Iterator
from contextlib import closing, nullcontext
from itertools import groupby

import numpy as np
import polars as pl

from wirelex.errors import InputError
from wirelex.readers.format import Part, Request
from wirelex.readers.lines import BLOCK_BYTES, line_blocks
from wirelex.readers.recognise import Recognised
from wirelex.readers.sources import HEAD_BYTES, with_whole_head
from wirelex.schema.ledger import InputRecord
from wirelex.schema.source import Source


def bundled(logs: list[Recognised], request: Request) -> Iterator[tuple[str, Part]]:
    """The parts of all the sources in their order, each with its dialect."""
    for shape, group in groupby(logs, key=lambda log: len(logs) > 1 and not log.source.once and _shape(log)):
        waiting: list[tuple[Recognised, bytes]] = []
        size = 0
        for log in group:
            text = _small_text(log.source) if shape else None
            if text is None or size + len(text) > BLOCK_BYTES:
                yield from _together(waiting, request)
                waiting, size = [], 0
            if text is None:
                yield from _alone(log, request)
            else:
                waiting.append((log, text))
                size += len(text)
        yield from _together(waiting, request)


def _shape(log: Recognised) -> object:
    shape = log.format.shape(with_whole_head(log.source)) if log.format.shape else None
    return shape and (log.format.name, shape)


def _small_text(source: Source) -> bytes | None:
    try:
        with closing(line_blocks(source)) as blocks:
            text = next(blocks, b"")
            return None if len(text) > BLOCK_BYTES // 2 else text + b"".join(blocks)
    except InputError:
        return None


def _alone(log: Recognised, request: Request) -> Iterator[tuple[str, Part]]:
    return ((log.source.record.dialect, part) for part in log.parts(request))


def _together(files: list[tuple[Recognised, bytes]], request: Request) -> Iterator[tuple[str, Part]]:
    if len(files) < 2:
        yield from (each for log, _ in files for each in _alone(log, request))
        return
    logs, texts = zip(*files, strict=True)
    account = InputRecord("")
    joined = Source(account, texts[0][:HEAD_BYTES], lambda: nullcontext(io.BytesIO(b"".join(texts))), None)
    parts = list(Recognised(joined, logs[0].format, named=True).parts(request))
    lines, comments = np.array([_count_lines(text) for text in texts]).T
    if account.error or account.warnings or account.skipped.total() or account.read != (lines - comments).sum():
        yield from (each for log in logs for each in _alone(log, request))
        return
    for log, rows in zip(logs, (lines - comments).tolist(), strict=True):
        log.source.record.read, log.source.record.dialect = rows, account.dialect
        log.source.record.format = account.format or log.source.record.format
    names, lines_before = pl.Series([log.source.record.name for log in logs]), lines.cumsum() - lines
    for kind, frame in parts:
        file = lines_before.searchsorted(frame["row"].to_numpy()) - 1
        yield account.dialect, Part(kind, frame.with_columns(file=names[file], row=frame["row"] - lines_before[file]))


def _count_lines(text: bytes) -> tuple[int, int]:
    """All of them, and the comments among them."""
    octets = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(octets == ord("\n"))
    return len(ends), text.startswith(b"#") + int((octets[ends[:-1] + 1] == ord("#")).sum())

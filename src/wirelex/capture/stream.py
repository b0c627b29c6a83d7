"""The meter's entry points."""

from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np
import polars as pl

from wirelex.capture.chunks import Chunk
from wirelex.capture.columns import claim_columns, datagram_columns, flow_columns, name_columns
from wirelex.capture.container import format_of
from wirelex.capture.merge import merged_chunks
from wirelex.capture.packets import fragment_table, read_packets
from wirelex.capture.prefetch import prefetched
from wirelex.capture.records import joined
from wirelex.capture.table import FlowTable
from wirelex.schema.batch import NAME, Batch
from wirelex.schema.flows import SECOND, UDP
from wirelex.schema.ledger import Ledger
from wirelex.schema.source import Source

BATCH_SIZE = 1 << 15
# A packet that is later than this starts the clock anew; one less late is taken as if it came now.
MAX_LATENESS = 2 * SECOND
_CHUNKS_AHEAD = 4


def is_capture(head: bytes) -> bool:
    return format_of(head) is not None


def meter_captures(
    sources: Sequence[Source],
    ledger: Ledger,
    *,
    for_detection: bool,
    columns: Collection[str] | None = None,
    batch_size: int = BATCH_SIZE,
) -> Iterator[Batch]:
    """Meter the captures as one stream, in order of time.

    Without `for_detection`, only `Batch.flows` is filled. `columns` names the columns wanted beyond CORE; None is all.
    Each source's record gets its counts, warnings and error, and the ledger its evictions.
    """
    meter = _Meter(sources, for_detection, columns, batch_size)
    chunks = merged_chunks(sources, with_names=for_detection)
    if any(source.once for source in sources):
        yield from meter.batches(chunks)  # a thread that waits on a pipe could not be stopped
    else:
        yield from prefetched(meter.batches(prefetched(chunks, _CHUNKS_AHEAD)), 1, on_close=meter.abandon)
    ledger.evicted.update(meter.table.losses)


def udp_payloads(source: Source) -> Iterator[tuple[np.ndarray, pl.DataFrame]]:
    """Yield bytes, which the next step overwrites, and the UDP datagrams in them, in the file's order.

    A datagram has its `start`, `row` and endpoints. Its payload was `length` bytes, of which `size` stand at `at`.
    """
    columns = datagram_columns()
    for part in read_packets(source, 0, fragment_table()):
        is_datagram = (part.packets["ends"]["protocol"] == UDP) & (part.packets["has_transport"] != 0)
        if is_datagram.any():
            yield part.data, columns(part.packets.compress(is_datagram))


class _Meter:
    def __init__(
        self, sources: Sequence[Source], for_detection: bool, columns: Collection[str] | None, batch_size: int
    ) -> None:
        files = [source.record.name for source in sources]
        self.table = FlowTable(batch_size, with_openings=for_detection)
        self._sources, self._for_detection, self._batch_size = sources, for_detection, batch_size
        self._flows, self._openings = flow_columns(files, columns), flow_columns(files, ())
        self._names, self._claims = name_columns(files), claim_columns(files)
        self._sightings: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # names, their texts, and claims
        self._sighted = 0
        self._abandoned = False

    def abandon(self) -> None:
        self._abandoned = True

    def batches(self, chunks: Generator[Chunk, None, None]) -> Generator[Batch, None, None]:
        clock = 0
        with closing(chunks):
            for chunk in chunks:
                if self._abandoned:
                    return
                if chunk.first < clock - MAX_LATENESS:
                    self._warn_of_step_back(chunk)
                    yield from self._drain(self.table.end_all())
                    yield from self._take()
                    clock = 0
                elif chunk.first < clock:
                    chunk.delay_to(clock)
                clock = chunk.last
                yield from self._drain(self.table.feed(chunk.packets))
                if self._for_detection and (count := len(chunk.names) + len(chunk.claims)):
                    self._sightings.append((chunk.names, chunk.texts, chunk.claims))
                    self._sighted += count
                    if self._sighted >= self._batch_size:
                        yield from self._take()
        yield from self._drain(self.table.end_all())
        yield from self._take()

    def _drain(self, pauses: Iterable[None]) -> Iterator[Batch]:
        for _ in pauses:
            yield from self._take()

    def _take(self) -> Iterator[Batch]:
        openings, flows = self.table.take()
        if not (len(openings) or len(flows) or self._sighted):
            return
        streams = {"flows": self._flows(flows)}
        if self._for_detection:
            streams["openings"] = self._openings(openings)
        if self._sighted:
            names, texts, claims = zip(*self._sightings, strict=True)
            self._sightings, self._sighted = [], 0
            streams["names"] = _with_texts(self._names(joined(names)), np.concatenate(texts))
            streams["claims"] = self._claims(joined(claims))
        yield Batch(**streams)

    def _warn_of_step_back(self, chunk: Chunk) -> None:
        file = (chunk.packets if len(chunk.packets) else chunk.claims)["file"][0]
        warnings = self._sources[file].record.warnings
        warning = "its time steps back, and open flows were ended there; reordercap sorts a capture by time"
        if warning not in warnings:
            warnings.append(warning)


def _with_texts(names: pl.DataFrame, texts: np.ndarray) -> pl.DataFrame:
    name, request = (pl.Series(column.tolist(), dtype=pl.String) for column in texts.T)
    is_http = pl.col("kind") == "http"
    named = names.with_columns(name=name, request=request).with_columns(
        pl.when(~is_http | (pl.col("name") != "")).then("name"), pl.when(is_http).then("request")
    )
    return named.select(NAME.names())

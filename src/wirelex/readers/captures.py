"""Packet captures, as an entry in the list of formats. The `capture` package does the work."""

from collections.abc import Iterator

from wirelex.readers.format import Format, Part, Request
from wirelex.schema.ledger import Ledger
from wirelex.schema.source import Source


def _recognises(source: Source) -> bool:
    from wirelex.capture.stream import is_capture  # Numba is slow to import

    return is_capture(source.head)


def _read(source: Source, request: Request) -> Iterator[Part]:
    from wirelex.capture.stream import meter_captures

    ledger = Ledger()
    for batch in meter_captures([source], ledger, for_detection=False, columns=request.columns):
        yield Part("flows", batch.flows)
    if evicted := ledger.evicted.total():
        source.record.warnings.append(f"the flow table was full, and ended {evicted:,} flows early")


CAPTURE = Format("capture", _recognises, _read)

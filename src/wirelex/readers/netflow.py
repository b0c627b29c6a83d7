"""NetFlow v5, v9 and IPFIX as they are stored: a capture of an exporter's datagrams, or an IPFIX file (RFC 5655)."""

import io
import struct
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import count

import polars as pl

from wirelex.errors import InputError
from wirelex.readers.captures import CAPTURE
from wirelex.readers.format import Format, Part, Request
from wirelex.schema.ledger import InputRecord
from wirelex.schema.source import Source

NOT_EXPORTS = "packets that are no export"
_NAMES = {5: "NetFlow v5", 9: "NetFlow v9", 10: "IPFIX"}
_IPFIX_HEADER = 16
_SHARE_OF_EXPORTS = 0.9  # of a capture's packets; below it, the capture is of traffic
_LEAST_FRAGMENT = 1200  # a datagram this long may be the first part of a longer message
_SECOND_LOOK = 4 << 20

# A message's bytes, its row, a number for its exporter's address, and the exporter's port.
Messages = Callable[[Source], Iterator[tuple[bytes, int, int, int]]]


def _is_export(start: bytes, length: int) -> bool:
    """Whether a message of this length starts as an export does."""
    if len(start) < 20:
        return False
    version, amount = struct.unpack_from("!HH", start)
    if version == 5:
        return len(start) >= 24 and amount > 0 and length == 24 + 48 * amount
    at, templates = (20, (0, 1)) if version == 9 else (_IPFIX_HEADER, (2, 3))
    if version not in _NAMES or len(start) < at + 4:
        return False
    number, size = struct.unpack_from("!HH", start, at)
    fits = amount == length if version == 10 else at + size <= length
    return (fits or length >= _LEAST_FRAGMENT) and size >= 4 and (number in templates or number >= 256)


def _datagrams(source: Source) -> Iterator[tuple[bytes, int, int, int]]:
    """It counts the other packets as skipped."""
    from wirelex.capture.stream import udp_payloads  # Numba is slow to import

    packets, exports = InputRecord(source.record.name), 0
    versions: set[int] = set()
    exporter = pl.struct("src_hi", "src_lo").hash().reinterpret(signed=True)
    for data, datagrams in udp_payloads(replace(source, record=packets)):
        for at, size, length, row, address, port in datagrams.select(
            "at", "size", "length", "row", exporter, "src_port"
        ).iter_rows():
            if _is_export(message := data[at : at + size].tobytes(), length):
                exports += 1
                versions.add(message[1])
                yield message, row, address, port
    source.record.format = f"capture of {' and '.join(_NAMES[version] for version in sorted(versions))}"
    if others := packets.read - exports:
        source.record.read += others
        source.record.skipped[NOT_EXPORTS] += others
    source.record.warnings += packets.warnings
    if packets.error:
        raise InputError(packets.error)


def _are_exports(start: bytes) -> bool:
    account, exports = InputRecord(""), 0
    with suppress(InputError):
        for _ in _datagrams(Source(account, start, lambda: nullcontext(io.BytesIO(start)), None)):
            exports += 1
    return exports > 0 and exports >= _SHARE_OF_EXPORTS * (exports + account.skipped[NOT_EXPORTS])


def _holds_exports(source: Source) -> bool:
    if not (CAPTURE.recognises(source) and _are_exports(source.head)):
        return False
    if source.once:
        return True
    # An ordinary capture may happen to start in a burst of exports.
    with source.open() as stream:
        return _are_exports(stream.read(_SECOND_LOOK))


def _is_ipfix_file(source: Source) -> bool:
    head = source.head
    length = int.from_bytes(head[2:4])
    return head[:2] == b"\0\x0a" and _is_export(head, length) and head[length : length + 2] in (b"", b"\0", b"\0\x0a")


def _file_messages(source: Source) -> Iterator[tuple[bytes, int, int, int]]:
    with source.open() as stream:
        for row in count(1):
            if not (message := stream.read(_IPFIX_HEADER)):
                return
            length = int.from_bytes(message[2:4])
            if len(message) == _IPFIX_HEADER:
                if message[:2] != b"\0\x0a" or length < _IPFIX_HEADER:
                    raise InputError(f"is damaged: message {row} is not IPFIX, so those after it cannot be found.")
                message += stream.read(length - _IPFIX_HEADER)
                yield message, row, 0, 0
            if len(message) < max(length, _IPFIX_HEADER):
                source.record.warnings.append(f"it is cut short in message {row}")
                return


def _reader(messages: Messages) -> Callable[[Source, Request], Iterator[Part]]:
    def read(source: Source, request: Request) -> Iterator[Part]:
        from wirelex.readers.netflow_collector import NO_TEMPLATE, Collector, Message  # Numba is slow to import

        record = source.record
        record.dialect, record.unit = "netflow", "records"
        # An exporter's templates hold on into the next capture. An IPFIX file is a session of its own.
        collector = request.carried.setdefault("netflow", Collector()) if messages is _datagrams else Collector()
        if not source.once:
            with suppress(InputError):  # the second pass meets it again
                collector.preview(map(Message._make, messages(replace(source, record=InputRecord("")))))
        yield from (Part("records", rows) for rows in collector.records(map(Message._make, messages(source)), record))
        if record.skipped[NO_TEMPLATE] and not record.used:
            record.warnings.append(
                "its templates are missing. Record for longer than the exporter takes to repeat them."
            )

    return read


CAPTURED_EXPORTS = Format("capture of flow exports", _holds_exports, _reader(_datagrams))
IPFIX_FILE = Format("IPFIX file", _is_ipfix_file, _reader(_file_messages))

"""One capture's packets, a buffer at a time, and its account in the ledger."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wirelex.capture.container import CutShortError, format_of, read_frames
from wirelex.capture.decode import FRAGMENT, FRAGMENT_SLOTS, SKIP_REASONS, decode
from wirelex.capture.links import SUPPORTED_LINKS, UNSUPPORTED
from wirelex.capture.records import CLAIM_RECORD, PACKET
from wirelex.errors import InputError
from wirelex.schema.ledger import InputRecord
from wirelex.schema.source import Source

_LINK_NAMES = {
    9: "PPP",
    104: "Cisco HDLC",
    105: "802.11",
    127: "802.11 radiotap",
    187: "Bluetooth",
    189: "USB",
    192: "PPI",
    201: "Bluetooth",
    220: "USB",
    239: "NFLOG",
    249: "USB",
    253: "netlink",
}


class Decoded(NamedTuple):
    """`data` and `frames` are overwritten by the next step. `packets` and `claims` are in the file's order."""

    data: np.ndarray
    frames: np.ndarray
    first_row: int  # of `frames`
    packets: np.ndarray
    claims: np.ndarray
    ordered: bool  # whether the file's order is that of time


def fragment_table() -> np.ndarray:
    """Captures of one run share it, since a datagram can straddle two rotated files."""
    return np.zeros(FRAGMENT_SLOTS, FRAGMENT)


def read_packets(source: Source, file: int, fragments: np.ndarray) -> Iterator[Decoded]:
    """A failure ends the packets and is written in the source's record."""
    record = source.record
    record.format, record.dialect, record.unit = record.format or format_of(source.head) or "", "wirelex", "packets"
    unsupported: set[int] = set()
    try:
        with source.open() as stream:
            for data, frames in read_frames(stream):
                yield _decoded(data, frames, file, fragments, record, unsupported)
                if unsupported and format_of(source.head) == "pcap":
                    break  # it has one link type
    except CutShortError as cut:
        record.warnings.append(str(cut))
    except InputError as error:
        record.error = str(error)
    _explain_silence(record, unsupported)


def _decoded(
    data: np.ndarray, frames: np.ndarray, file: int, fragments: np.ndarray, record: InputRecord, unsupported: set[int]
) -> Decoded:
    packets, claims = np.empty(len(frames) + 1, PACKET), np.empty(len(frames), CLAIM_RECORD)
    verdicts = np.zeros(len(SKIP_REASONS) + 1, np.int64)
    first_row = record.read + 1
    count, claimed, ordered = decode(data, frames, file, first_row, fragments, packets, claims, verdicts)
    record.read += len(frames)
    record.skipped.update({reason: int(verdicts[at]) for at, reason in SKIP_REASONS.items() if verdicts[at]})
    if verdicts[-UNSUPPORTED]:
        unsupported.update(set(np.unique(frames["link"]).tolist()) - SUPPORTED_LINKS)
    return Decoded(data, frames, first_row, packets[:count], claims[:claimed].copy(), ordered)


def _explain_silence(record: InputRecord, unsupported: set[int]) -> None:
    if unsupported:
        links = ", ".join(f"{n} ({_LINK_NAMES[n]})" if n in _LINK_NAMES else str(n) for n in sorted(unsupported)[:5])
        cause = f"link type {links} is not supported; capture on an Ethernet, Linux cooked, raw IP or loopback link"
        if record.skipped[SKIP_REASONS[-UNSUPPORTED]] == record.read:
            record.error = cause
        else:
            record.warnings.append(f"some packets were skipped: {cause}")
    elif not record.used and not record.error:
        record.warnings.append("holds no IP packets that can be read" if record.read else "holds no packets")

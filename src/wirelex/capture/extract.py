"""Copy chosen packets out of captures, byte for byte."""

import secrets
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from wirelex.capture.merge import in_order
from wirelex.capture.packets import fragment_table, read_packets
from wirelex.capture.records import ENDS, hash_ends
from wirelex.capture.writer import packed, write_capture
from wirelex.kernels import kernel
from wirelex.schema.source import Source


def write_packets(sources: Sequence[Source], wanted: pl.DataFrame, path: Path) -> int:
    """Write the packets of the wanted flows, a capture at a time, and return their number.

    `wanted` has the endpoints, `protocol`, `start`, `end`, `file` and `row`. A row without `end`, which is a name or a
    claim, stands for the one packet at its file and row.
    """
    links: set[int] = set()
    parts = count = 0
    needs_nanoseconds = False
    # The output's header depends on all of the packets.
    with tempfile.TemporaryFile() as spool:
        for data, frames in _chosen(sources, wanted):
            links.update(np.unique(frames["link"]).tolist())
            needs_nanoseconds |= bool((frames["nanoseconds"] % 1000).any())
            for array in packed(data, frames):
                np.save(spool, array)
            parts, count = parts + 1, count + len(frames)
        spool.seek(0)
        spooled = ((np.load(spool), np.load(spool)) for _ in range(parts))
        write_capture(path, spooled, sorted(links), nanoseconds=needs_nanoseconds)
    return count


def _chosen(sources: Sequence[Source], wanted: pl.DataFrame) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    key = np.uint64(secrets.randbits(64))
    spans = _spans(wanted.drop_nulls(["start", "end", *(ENDS.names or ())]), key)
    fragments = fragment_table()
    for _, file in in_order(sources):
        rows = np.sort(wanted.filter(pl.col("file") == sources[file].record.name)["row"].drop_nulls().to_numpy())
        for part in read_packets(sources[file], file, fragments):
            chosen = np.zeros(len(part.frames), bool)
            first, last = np.searchsorted(rows, [part.first_row, part.first_row + len(part.frames)])
            chosen[rows[first:last] - part.first_row] = True
            within = _within(_identities(part.packets["ends"].copy(), key), part.packets["time"].copy(), *spans)
            chosen[part.packets["row"][within] - part.first_row] = True
            if chosen.any():
                yield part.data, part.frames[chosen]


def _spans(flows: pl.DataFrame, key: np.uint64) -> list[np.ndarray]:
    """Each flow's identity, start and end, sorted. An end is the latest so far of its identity."""
    ends = np.zeros(len(flows), ENDS)
    for name in ENDS.names or ():
        ends[name] = flows[name].to_numpy()
    spans = flows.select(pl.Series("identity", _identities(ends, key)), "start", "end").sort("identity", "start")
    return [column.to_numpy(writable=True) for column in spans.with_columns(pl.col("end").cum_max().over("identity"))]


@kernel
def _identities(ends: np.ndarray, key: np.uint64) -> np.ndarray:
    identities = np.empty(len(ends), np.uint64)
    for index in range(len(ends)):
        identities[index] = hash_ends(ends[index], key)
    return identities


@kernel
def _within(
    packets: np.ndarray, times: np.ndarray, identities: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    within = np.zeros(len(packets), np.bool_)
    for index in range(len(packets)):
        low, high = 0, len(identities)
        while low < high:
            middle = (low + high) // 2
            if (identities[middle], starts[middle]) <= (packets[index], times[index]):
                low = middle + 1
            else:
                high = middle
        within[index] = low > 0 and identities[low - 1] == packets[index] and times[index] <= ends[low - 1]
    return within

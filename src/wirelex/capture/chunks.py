"""A stretch of traffic that no longer needs the bytes it was read from."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wirelex.capture.names import find_names
from wirelex.capture.packets import Decoded
from wirelex.capture.records import NAME_RECORD, joined

_NO_NAMES = np.empty(0, NAME_RECORD), np.empty((0, 2), object)


@dataclass(frozen=True)
class Chunk:
    """Each array is in order of time. There is at least one packet or claim."""

    packets: np.ndarray
    claims: np.ndarray
    names: np.ndarray
    texts: np.ndarray  # of `names`, row for row

    @classmethod
    def of(cls, decoded: Decoded, *, with_names: bool) -> "Chunk":
        names = find_names(decoded.data, decoded.packets) if with_names else _NO_NAMES
        chunk = cls(decoded.packets, decoded.claims, *names)
        return chunk if decoded.ordered else chunk._sorted()

    @classmethod
    def interleaved(cls, parts: Sequence["Chunk"]) -> "Chunk":
        if len(parts) == 1:
            return parts[0]
        records = (joined(arrays) for arrays in zip(*(part._timed for part in parts), strict=True))
        return cls(*records, np.concatenate([part.texts for part in parts]))._sorted()  # type: ignore[call-arg]

    def __bool__(self) -> bool:
        return bool(len(self.packets) or len(self.claims))

    @property
    def first(self) -> int:
        return min(int(records["time"][0]) for records in (self.packets, self.claims) if len(records))

    @property
    def last(self) -> int:
        return max(int(records["time"][-1]) for records in (self.packets, self.claims) if len(records))

    def split(self, time: int) -> tuple["Chunk", "Chunk"]:
        """What is not later than `time`, and the rest."""
        packets, claims, names = (bisect_right(records["time"], time) for records in self._timed)
        return (
            Chunk(self.packets[:packets], self.claims[:claims], self.names[:names], self.texts[:names]),
            Chunk(self.packets[packets:], self.claims[claims:], self.names[names:], self.texts[names:]),
        )

    def delay_to(self, time: int) -> None:
        for records in self.split(time)[0]._timed:
            records["time"] = time

    @property
    def _timed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.packets, self.claims, self.names

    def _sorted(self) -> "Chunk":
        packets, claims, names = (np.argsort(records["time"], kind="stable") for records in self._timed)
        return Chunk(self.packets.take(packets), self.claims.take(claims), self.names.take(names), self.texts[names])

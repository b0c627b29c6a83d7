"""Finds the public address that the input is about, such as a rented server's own."""

from collections import Counter

import numpy as np
import polars as pl

from wirelex.language.tally import Tally

_FOREVER = 2.0**62
_CANDIDATES = 1 << 12  # the busiest addresses outlast the others in a small table


class MajorityHost:
    def __init__(self) -> None:
        self._tally = Tally("home", Counter(), memory=_FOREVER, horizon=_FOREVER, capacity=_CANDIDATES)
        self._flows = 0

    def add(self, openings: pl.DataFrame) -> None:
        # An outsider who talks to a home network is not at home, however much it talks.
        abroad = openings.select("src", "dst").filter(~(openings["from_home"] | openings["to_home"]))
        self._flows += len(openings) - openings["src_lo"].null_count()
        hosts = abroad.to_numpy(order="c").ravel()
        self._tally.add(hosts, np.zeros(len(hosts), np.int64))

    def host(self) -> int | None:
        """The one address on a side of most flows, as `src` and `dst` spell it."""
        found = self._tally.keys_above(self._flows / 2)
        return int(found[0]) if len(found) == 1 else None

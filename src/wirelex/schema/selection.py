"""The part of the traffic that a command looks at: `--since`, `--until` and `--host`."""

from dataclasses import dataclass

import polars as pl

from wirelex.schema.addresses import Network, within


@dataclass(frozen=True)
class Selection:
    since: int | None = None
    until: int | None = None
    hosts: tuple[Network, ...] = ()

    def __bool__(self) -> bool:
        return self != Selection()

    def keeps(self) -> pl.Expr:
        """Whether a row starts in [since, until) and has one of the hosts on either side."""
        tests = [pl.lit(True)]
        if self.since is not None:
            tests.append(pl.col("start") >= self.since)
        if self.until is not None:
            tests.append(pl.col("start") < self.until)
        if self.hosts:
            tests.append(within("src", self.hosts) | within("dst", self.hosts))
        return pl.all_horizontal(tests).fill_null(False)

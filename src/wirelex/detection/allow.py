"""The allow-list, as a test of single rows."""

from collections.abc import Sequence

import polars as pl

from wirelex.detection.behaviour import Behaviour
from wirelex.schema.addresses import within
from wirelex.settings import Allowance


def allowance_of(behaviour: Behaviour, allowances: Sequence[Allowance]) -> pl.Expr:
    """The number of the first entry that covers a row, or null."""
    covered = [
        pl.when(_covers(allowance)).then(pl.lit(number, pl.Int32))
        for number, allowance in enumerate(allowances)
        if (not allowance.kinds or behaviour.kind in allowance.kinds)
        and (not allowance.domains or behaviour.stream == "names")
    ]
    return pl.coalesce(*covered, pl.lit(None, pl.Int32))


def _covers(allowance: Allowance) -> pl.Expr:
    tests = [pl.lit(True)]
    if allowance.sources:
        tests.append(within("src", allowance.sources))
    if allowance.targets:
        tests.append(within("dst", allowance.targets))
    if allowance.ports:
        tests.append(pl.col("dst_port").is_in(sorted(allowance.ports)))
    if allowance.domains:
        dotted = pl.lit(".") + pl.col("name")
        tests.append(pl.any_horizontal(dotted.str.ends_with(f".{domain}") for domain in allowance.domains))
    return pl.all_horizontal(tests)

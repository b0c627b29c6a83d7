"""Every row of each input, in the order given: what `score`, `train` and `compare` read."""

from collections.abc import Iterator

import polars as pl

from wirelex.readers.bundles import bundled
from wirelex.readers.format import Request
from wirelex.readers.pairing import paired
from wirelex.readers.recognise import recognised
from wirelex.readers.sources import Inputs
from wirelex.readers.times import with_day
from wirelex.schema.ledger import Ledger


def read_rows(inputs: Inputs, ledger: Ledger, *, label: str | None = None) -> Iterator[pl.DataFrame]:
    """Flows in the package's inner columns, and other tables in their own, with dialect "other".

    Each frame is of one file and has `file`, `row` and `dialect`; and `label` and `day` where they are known.
    """
    request = Request(names=False, label=label)
    with recognised(inputs, ledger, traffic=False) as sources:
        for source in sources:
            for _, (kind, frame) in paired(bundled([source], request), request, ledger, by_row=True):
                if kind != "names":
                    ledger.flows += frame.height
                    yield with_day(frame, source.source.record.name)

"""One pass of the detectors over the inputs, for every command that needs their incidents."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from wirelex import models
from wirelex.detection.behaviour import Behaviour, Episode
from wirelex.detection.engine import Engine
from wirelex.detection.streams import RETRANSMISSIONS
from wirelex.detection.verdicts import MODEL
from wirelex.errors import WirelexError
from wirelex.language.context import with_context
from wirelex.models.bert import Bert
from wirelex.models.site import at_site
from wirelex.readers.sources import Inputs
from wirelex.readers.traffic import read_traffic
from wirelex.schema.ledger import Ledger
from wirelex.schema.selection import Selection
from wirelex.settings import Site


def engine_run(
    inputs: Inputs,
    model_file: str | Path | None,
    site: Site,
    selection: Selection,
    ledger: Ledger,
    batch_size: int | None,
    *,
    hashes: bool = False,
    keep_members: bool = False,
    site_bert: Bert | None = None,
    extra: Sequence[Behaviour] = (),
    is_habit: Callable[[Episode], bool] | None = None,
    listener: Callable[[pl.DataFrame], None] | None = None,
) -> Engine:
    """The engine after all the traffic. A `listener` gets the finished flows too."""
    model = None if MODEL in site.disabled else models.load(Path(model_file) if model_file else None)
    if model and not model.reads_flows:
        raise WirelexError(f"{model_file}: was trained on a table that holds no flows. Use it with `wirelex score`.")
    model = at_site(model, site_bert) if model else None
    engine = Engine(model, site, ledger.evicted, extra=extra, is_habit=is_habit, keep_members=keep_members)
    columns = {RETRANSMISSIONS, *(model.columns if model else ())}
    traffic = read_traffic(inputs, ledger, selection=selection, columns=columns, hashes=hashes, batch_size=batch_size)
    for batch in with_context(traffic, ledger):
        engine.add(batch)
        if listener and not batch.flows.is_empty():
            listener(batch.flows)
    return engine

"""`wirelex.extract`: one incident's packets or rows."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, cast

import polars as pl

from wirelex import settings
from wirelex.api.delivery import deliver, speak_for
from wirelex.api.detect import incident_members
from wirelex.capture.extract import write_packets
from wirelex.errors import UsageError
from wirelex.files import written_whole
from wirelex.outputs.tables import is_table_name
from wirelex.readers.captures import CAPTURE
from wirelex.readers.recognise import recognised
from wirelex.readers.sorting import stacked
from wirelex.readers.sources import Input, Inputs, files_behind, is_pipe, listed
from wirelex.readers.traffic import read_traffic
from wirelex.schema.batch import CLAIM, CORE, NAME, Batch
from wirelex.schema.flows import COLUMNS, TCP
from wirelex.schema.ledger import Ledger
from wirelex.schema.public import to_public, with_address_text
from wirelex.text import counted

_ENDPOINTS = ("src_hi", "src_lo", "dst_hi", "dst_lo", "src_port", "dst_port", "protocol")
_PLACE = ("file", "row", "start")


def extract(
    inputs: Inputs,
    output: str | Path,
    *,
    incident: str,
    model: str | Path | None = None,
    baseline: str | Path | None = None,
    config: str | Path | None = None,
    home: Iterable[str] = (),
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    hosts: Iterable[str] = (),
    disable: Iterable[str] = (),
    ledger: Ledger | None = None,
) -> int:
    """Write an incident's packets to a .pcap, or its rows to a .parquet, .csv or .jsonl, and return their number.

    The incident is found again, so give the inputs and options that `detect` had. An input that fails raises a
    WirelexError, unless a `ledger` is given: then it is recorded there, and the other inputs are used.
    """
    inputs, output, account = listed(inputs), Path(output), ledger or Ledger()
    if any(map(is_pipe, inputs)):
        raise UsageError("extract reads its inputs twice, so it cannot read a pipe. Save the traffic to a file first.")
    if not is_table_name(output) and output.suffix.lower() not in (".pcap", ".pcapng"):
        raise UsageError(f"{output}: end the name with .pcap for packets, or with .parquet, .csv or .jsonl for rows.")
    selection = settings.selection(since, until, hosts)
    protected = [*inputs, *(path for path in (model, baseline, config) if path)]

    options: dict[str, Any] = {"config": config, "home": home, "since": since, "until": until, "hosts": hosts}
    # Both are lazy, so that the output is checked before the search.
    members = partial(incident_members, inputs, incident, model=model, baseline=baseline, disable=disable, **options)
    traffic = read_traffic(inputs, account, selection=selection, columns=None if is_table_name(output) else ())
    if is_table_name(output):
        rows = _rows(traffic, members)
        return cast(int, deliver(rows, protected, output, account, ledger_is_shown=ledger is not None))
    with written_whole(output, inputs=files_behind(protected)) as unfinished:
        count = _write_packets(inputs, _narrowed(traffic, members()), unfinished, account)
        if ledger is None:
            speak_for(account)
    return count


def _narrowed(batches: Iterable[Batch], members: pl.DataFrame) -> Iterator[Batch]:
    """The members' rows. A member may be a flow's opening only; this gives its finished flow and continuations."""
    lasts = pl.col("end").is_not_null().alias("lasts")  # a name or a claim does not
    members = members.with_columns(lasts)
    sightings = members.filter(~pl.col("lasts"))
    connections = members.filter("lasts", protocol=TCP).group_by(_ENDPOINTS).agg(opened=pl.col("start").min())

    def among(rows: pl.DataFrame, wanted: pl.DataFrame, key: Iterable[str]) -> pl.DataFrame:
        return rows.join(wanted, on=list(key), how="semi", nulls_equal=True, maintain_order="left")

    for batch in batches:
        places = batch.flows.select(*CORE, lasts).with_row_index()
        continuations = (
            places.filter("continued").join(connections, on=_ENDPOINTS).filter(pl.col("start") > pl.col("opened"))
        )
        chosen = pl.concat([among(places, members, (*_PLACE, *_ENDPOINTS, "lasts"))["index"], continuations["index"]])
        names, claims = (among(rows, sightings, _PLACE) for rows in (batch.names, batch.claims))
        yield Batch(flows=batch.flows[chosen.unique().sort()], names=names, claims=claims)


def _write_packets(inputs: list[Input], batches: Iterable[Batch], path: Path, ledger: Ledger) -> int:
    streams = [rows for batch in batches for rows in (batch.flows, batch.names, batch.claims)]
    wanted = stacked([CORE.to_frame(), *streams]).select(*_PLACE, *_ENDPOINTS, "end")
    with recognised(inputs, Ledger(), traffic=True) as sources:
        captures = [each.source for each in sources if each.format is CAPTURE]
        captured = wanted.filter(pl.col("file").is_in([capture.record.name for capture in captures]))
        if captured.is_empty():
            raise UsageError("The incident is in logs or tables, which hold no packets. Write its rows to a .csv.")
        if logged := wanted.height - captured.height:
            ledger.notes.append(f"{counted(logged, 'rows')} of the incident came from logs, which hold no packets.")
        return write_packets(captures, captured, path)


def _rows(traffic: Iterable[Batch], find_members: Callable[[], pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The incident's flows with all their columns, then its names or claims in the same table."""
    members = find_members()
    has_names = members.filter(pl.col("start").is_not_null())["end"].has_nulls()
    name_columns = [NAME.to_frame().drop(*CORE, strict=False)] * has_names
    sightings, no_flows = [], None
    for batch in _narrowed(traffic, members):
        sightings += [rows for rows in (batch.names, batch.claims) if rows.height]
        if batch.flows.height:
            flows = stacked([to_public(batch.flows), *name_columns])
            no_flows = flows.clear()
            yield flows
    seen = with_address_text(stacked(sightings or [CLAIM.to_frame()])).cast({"start": COLUMNS["start"].dtype})
    if no_flows is None:
        yield seen.select(*(name for name in COLUMNS if name in seen), pl.exclude(*COLUMNS))
    else:
        yield stacked([no_flows, seen]).select(no_flows.columns)

from pathlib import Path
from typing import Annotated

import typer

import wirelex
from wirelex.cli import options
from wirelex.cli.process import finish_writing
from wirelex.schema.ledger import Ledger


def extract(
    inputs: options.Inputs,
    incident: Annotated[str, typer.Option(metavar="ID", help="The id that detect gave the incident.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            readable=False,
            help="Packets go to .pcap or .pcapng, rows to .parquet, .csv or .jsonl.",
        ),
    ],
    model: options.Model = None,
    baseline: options.Baseline = None,
    config: options.Config = None,
    home: options.Home = None,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
    disable: options.Disable = None,
) -> None:
    """Write one incident's packets or rows.

    The incident is found anew, so give the inputs and settings that detect was given.
    """
    ledger = Ledger()
    written = wirelex.extract(
        inputs,
        output,
        incident=incident,
        model=model,
        baseline=baseline,
        config=config,
        home=home or (),
        since=since,
        until=until,
        hosts=hosts or (),
        disable=disable or (),
        ledger=ledger,
    )
    finish_writing(written, "packets" if output.suffix.lower().startswith(".pcap") else "rows", output, ledger)

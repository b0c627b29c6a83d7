from typing import Annotated, Literal

import typer

import wirelex
from wirelex.cli import options
from wirelex.cli.process import finish_writing, showing_progress


def flows(
    inputs: options.Inputs,
    output: options.OutputTable,
    columns: Annotated[
        Literal["cicflowmeter", "words"] | None,
        typer.Option(case_sensitive=False, help="Write CICFlowMeter's header, or the sentences that the model reads."),
    ] = None,
    model: options.Model = None,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
) -> None:
    """Write the flows of captures or logs as a table."""
    with showing_progress() as ledger:
        written = wirelex.flows(
            inputs, output, columns=columns, model=model, since=since, until=until, hosts=hosts or (), ledger=ledger
        )
    finish_writing(written, "flows", output, ledger)

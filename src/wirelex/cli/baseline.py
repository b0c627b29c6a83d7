from pathlib import Path
from typing import Annotated

import typer

import wirelex
from wirelex.cli import options
from wirelex.cli.info import show_facts
from wirelex.cli.process import finish, say, show
from wirelex.cli.results import Destinations
from wirelex.schema.ledger import Ledger


def baseline(
    inputs: options.Inputs,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", readable=False, help="The .wlx to write.")],
    false_alarms: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="The budget, in incidents per host per day. Default: 1, or that of --from."),
    ] = None,
    start_from: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", readable=False, help="A baseline to add to. Its old habits fade."),
    ] = None,
    method: Annotated[
        str,
        typer.Option(metavar="counts|bert", help="bert also pre-trains the model on the site, with the train extra."),
    ] = "counts",
    model: options.Model = None,
    config: options.Config = None,
    home: options.Home = None,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
    disable: options.Disable = None,
) -> None:
    """Learn what is normal at a site, without labels, for detect --baseline."""
    learned = wirelex.baseline(
        inputs,
        output,
        false_alarms=false_alarms,
        start_from=start_from,
        method=method,
        model=model,
        config=config,
        home=home or (),
        since=since,
        until=until,
        hosts=hosts or (),
        disable=disable or (),
        ledger=Ledger(),
    )
    show_facts(learned.facts)
    if learned.detection.incidents:
        show(
            "\nIncidents in the learning data. Their flows were not learned, unless a crowd of outsiders sent them.\n\n"
        )
        Destinations(None, None, None, ()).write(learned.detection)
    say(f"Wrote the baseline to {output}.")
    finish(learned.detection.ledger, learned.detection.suppressed)

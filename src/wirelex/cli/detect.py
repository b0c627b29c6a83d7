import sys
from typing import Annotated

import typer

import wirelex
from wirelex.cli import options
from wirelex.cli.process import INCIDENT_REACHED, finish, showing_progress
from wirelex.cli.results import Destinations, FormatOption, OutputOption, ReportOption
from wirelex.schema.kinds import Severity


def _severity(meaning: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="SEVERITY", case_sensitive=False, help=meaning)


def detect(
    inputs: options.Inputs,
    form: FormatOption = None,
    output: OutputOption = None,
    report: ReportOption = None,
    min_severity: Annotated[
        Severity, _severity("Leave out incidents below this: low, medium, high or critical.")
    ] = Severity.LOW,
    fail_on: Annotated[Severity | None, _severity("Exit with 3 if an incident is this severe or worse.")] = None,
    model: options.Model = None,
    baseline: options.Baseline = None,
    config: options.Config = None,
    home: options.Home = None,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
    disable: options.Disable = None,
) -> None:
    """Find and explain the incidents in captures, logs or flow tables."""
    from wirelex.readers.sources import files_behind

    protected = [*files_behind(inputs), *filter(None, (model, baseline, config))]
    destinations = Destinations(form, output, report, protected)
    with showing_progress() as ledger:
        detection = wirelex.detect(
            inputs,
            model=model,
            baseline=baseline,
            config=config,
            home=home or (),
            since=since,
            until=until,
            hosts=hosts or (),
            disable=disable or (),
            hashes=report is not None,
            ledger=ledger,
        )
    shown = detection.at_least(min_severity)
    destinations.write(shown)
    finish(shown.ledger, shown.suppressed)
    if fail_on and detection.at_least(fail_on).incidents:
        sys.exit(INCIDENT_REACHED)

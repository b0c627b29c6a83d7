"""Incidents from captures, logs and flow tables."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path

import polars as pl

from wirelex import settings
from wirelex.api.delivery import speak_for
from wirelex.api.running import engine_run
from wirelex.baselines.anomalies import Anomalies
from wirelex.baselines.baseline import load
from wirelex.baselines.habits import Habits
from wirelex.detection.engine import SWITCHES, Engine
from wirelex.detection.verdicts import MODEL
from wirelex.errors import UsageError, WirelexError
from wirelex.readers.sources import Inputs
from wirelex.schema.detection import Detection
from wirelex.schema.kinds import Severity
from wirelex.schema.ledger import Ledger
from wirelex.schema.selection import Selection


def detect(
    inputs: Inputs,
    *,
    model: str | Path | None = None,
    baseline: str | Path | None = None,
    config: str | Path | None = None,
    home: Iterable[str] = (),
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    hosts: Iterable[str] = (),
    min_severity: Severity | str = Severity.LOW,
    disable: Iterable[str] = (),
    hashes: bool = False,
    batch_size: int | None = None,
    ledger: Ledger | None = None,
) -> Detection:
    """Find the incidents in the inputs, which are read as one stream in order of time.

    With a `baseline`, what is new for the site or a host is an `anomaly`, and the site's habits are suppressed.
    An input that cannot be read raises WirelexError, unless a `ledger` is given: then it is recorded there, and the
    incidents of the other inputs are returned.
    """
    if min_severity not in list(Severity):
        raise UsageError(f"min_severity is {min_severity!r}. Choose from: {', '.join(Severity)}.")
    account = ledger or Ledger()
    site = settings.site(config, home, disable, SWITCHES)
    engine = _run(
        inputs, model, baseline, site, settings.selection(since, until, hosts), account, batch_size, hashes=hashes
    )
    if ledger is None:
        speak_for(account)
    account.notes += engine.notes()
    incidents, suppressed = engine.incidents()
    used = {
        "wirelex": version("wirelex"),
        "model": "none" if MODEL in site.disabled else model or "packaged",
        "baseline": baseline,
        "config": config,
        "home": ", ".join(map(str, site.home)) or "the private ranges, and any address on one side of most flows",
        "since": since,
        "until": until,
        "hosts": hosts if isinstance(hosts, str) else ", ".join(hosts),
        "switched off": ", ".join(sorted(site.disabled)),
    }
    shown = {name: str(value) for name, value in used.items() if value}
    return Detection(incidents, account, dict(suppressed), shown).at_least(min_severity)


def incident_members(
    inputs: Inputs,
    incident: str,
    *,
    model: str | Path | None,
    baseline: str | Path | None,
    config: str | Path | None,
    home: Iterable[str],
    since: str | datetime | None,
    until: str | datetime | None,
    hosts: Iterable[str],
    disable: Iterable[str] = (),
) -> pl.DataFrame:
    """The endpoints, times, file and row of every flow, name or claim of the incident with this id."""
    ledger = Ledger()
    site, selection = settings.site(config, home, disable, SWITCHES), settings.selection(since, until, hosts)
    members = _run(inputs, model, baseline, site, selection, ledger, None, keep_members=True).members(
        incident.strip().lower()
    )
    if members is None:
        speak_for(ledger)
        raise WirelexError(f"No incident {incident!r} is in these inputs. Give the inputs and options that detect had.")
    return members


def _run(
    inputs: Inputs,
    model: str | Path | None,
    baseline_file: str | Path | None,
    site: settings.Site,
    selection: Selection,
    ledger: Ledger,
    batch_size: int | None,
    *,
    hashes: bool = False,
    keep_members: bool = False,
) -> Engine:
    run = partial(
        engine_run, inputs, model, site, selection, ledger, batch_size, hashes=hashes, keep_members=keep_members
    )
    if baseline_file is None:
        return run()
    baseline = load(Path(baseline_file))
    anomalies = Anomalies(baseline, site.home, ledger.evicted)
    engine = run(extra=[anomalies.behaviour()], is_habit=Habits(baseline.routines).cover, site_bert=baseline.bert)
    ledger.notes += anomalies.notes()
    return engine

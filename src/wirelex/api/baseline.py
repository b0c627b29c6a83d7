"""`wirelex.baseline`: learn what is normal at a site, without labels."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from ipaddress import ip_network
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import polars as pl

from wirelex import models, settings
from wirelex.api.delivery import speak_for
from wirelex.api.running import engine_run
from wirelex.baselines import account
from wirelex.baselines.attacks import in_attack, is_crowd
from wirelex.baselines.baseline import BERT, COUNTS, METHODS, Baseline, load
from wirelex.baselines.habits import Habits, routine_episodes, routines_after
from wirelex.baselines.learning import Lesson, check_enough, learn
from wirelex.baselines.recording import Recording, time_watched
from wirelex.detection.engine import SWITCHES, Engine
from wirelex.detection.verdicts import MODEL
from wirelex.errors import UsageError
from wirelex.files import written_whole
from wirelex.readers.sources import Inputs, files_behind, listed
from wirelex.schema.addresses import PRIVATE
from wirelex.schema.detection import Detection
from wirelex.schema.ledger import Ledger

if TYPE_CHECKING:
    from wirelex.training.site import SiteTraining

_DEFAULT_BUDGET = 1.0


@dataclass(frozen=True)
class Learned:
    facts: dict[str, str]  # what was learned, how far it can be trusted, and the drift, as the command prints them
    detection: Detection  # the attacks in the learning data, which were not learned
    baseline: Baseline


def baseline(
    inputs: Inputs,
    output: str | Path,
    *,
    false_alarms: float | None = None,
    start_from: str | Path | None = None,
    method: str = COUNTS,
    model: str | Path | None = None,
    config: str | Path | None = None,
    home: Iterable[str] = (),
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    hosts: Iterable[str] = (),
    disable: Iterable[str] = (),
    batch_size: int | None = None,
    ledger: Ledger | None = None,
) -> Learned:
    """Write a baseline of the inputs to `output`, for `detect(..., baseline=output)`.

    `false_alarms` is the budget in incidents per host per day: 1, or that of the baseline to `start_from`, which may
    also be the output. An input that cannot be read raises WirelexError, unless a `ledger` is given: then it is
    recorded there, and the other inputs are learned. The method bert also pre-trains the model on the flows.
    """
    if method not in METHODS:
        raise UsageError(f"--method {method!r} is no method of a baseline. Choose from: {', '.join(METHODS)}.")
    if false_alarms is not None and not 1e-6 <= false_alarms < math.inf:
        raise UsageError(f"--false-alarms is {false_alarms:g}. Give incidents per host per day, such as 1 or 0.1.")
    inputs, run_ledger = listed(inputs), ledger or Ledger()
    site, selection = settings.site(config, home, disable, SWITCHES), settings.selection(since, until, hosts)
    old = load(Path(start_from)) if start_from is not None else None
    budget = false_alarms or (old.budget if old else _DEFAULT_BUDGET)
    training = _site_training(site, model, old, start_from) if method == BERT else None
    protected = [*files_behind(inputs), *(Path(path) for path in (model, config) if path)]
    with written_whole(Path(output), inputs=protected) as unfinished, TemporaryDirectory(prefix="wirelex-") as folder:
        # The extension also saves a capture from `-o a.pcap b.pcap`.
        if Path(output).suffix.lower() != ".wlx":
            raise UsageError(f"{output}: give the baseline a name that ends in .wlx.")
        recording = Recording(Path(folder), old.spans if old else (), training.COLUMNS if training else ())
        habits, old_bert = Habits(), old.bert if old else None
        engine = engine_run(
            inputs,
            model,
            site,
            selection,
            run_ledger,
            batch_size,
            site_bert=old_bert,
            is_habit=habits.cover,
            listener=lambda flows: recording.add(training.spelt(flows) if training else flows),
        )
        if ledger is None or not recording.flows:
            speak_for(run_ledger)
        check_enough(recording, old)
        lesson = _lesson(engine, recording, habits, site, budget, old, run_ledger, training)
        lesson.baseline.save(unfinished)
    run_ledger.notes += engine.notes()
    if recording.repeated:
        run_ledger.left_out["from a time that the old baseline has already learned"] += recording.repeated
    incidents, suppressed = engine.incidents()
    facts = account.facts(lesson.baseline) | account.remarks(lesson)
    facts |= account.drift(old, lesson.baseline) if old else {}
    return Learned(facts, Detection(incidents, run_ledger, dict(suppressed), {}), lesson.baseline)


def _site_training(
    site: settings.Site, model: str | Path | None, old: Baseline | None, old_file: str | Path | None
) -> "SiteTraining":
    if MODEL in site.disabled:
        raise UsageError("--method bert trains the model, which is switched off. Use --method counts, or enable it.")
    from wirelex.training.site import SiteTraining

    path = Path(model) if model else models.PACKAGED
    classifier = models.load(path)
    if old and old.bert and old_file:
        return SiteTraining(classifier, old.bert, Path(old_file))
    return SiteTraining(classifier, classifier, path)


def _lesson(
    engine: Engine,
    recording: Recording,
    habits: Habits,
    site: settings.Site,
    budget: float,
    old: Baseline | None,
    ledger: Ledger,
    training: "SiteTraining | None",
) -> Lesson:
    """Tell the habits from the attacks among the engine's cases, and learn all but the attacks."""
    cases, majority = engine.cases(), engine.majority.host()
    episodes = routine_episodes(cases)
    hosts = {target for episode in episodes for target in episode.varieties["targets"].hashes}
    public = [] if majority is None else pl.Series([majority], dtype=pl.UInt64).hash().to_list()
    addresses = recording.addresses({*hosts, *public})
    hours = recording.hours(old.counts.now + 1 if old else 0)
    watched = time_watched(hours) + (old.watched if old else 0)
    routines = routines_after(old.routines if old else (), episodes, addresses, watched, hours["tick"][-1])
    habits.add(routines)
    attacks = [
        part.episode
        for case in cases
        for part in case.parts
        if part.episode.allowance is None and not (is_crowd(part.episode) or habits.cover(part.episode))
    ]
    usual_home = (
        *(old.home if old else PRIVATE),
        *(ip_network(addresses[host]) for host in public if host in addresses),
    )
    home = site.home or tuple(dict.fromkeys(usual_home))
    is_attack = in_attack(attacks)
    lesson = learn(recording, is_attack, home=home, routines=routines, budget=budget, old=old, evicted=ledger.evicted)
    bert = old.bert if old else None
    if training:
        harmless = (flows.filter(~is_attack.fill_null(False)) for flows in recording.pieces())
        bert = training.learn(harmless, old_share=(old.watched if old else 0) / max(watched, 1))
    return replace(lesson, baseline=replace(lesson.baseline, bert=bert))

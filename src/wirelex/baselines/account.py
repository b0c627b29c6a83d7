"""What a baseline has learned, how far it can be trusted, and how the site has drifted, as lines to print."""

import math

import polars as pl

from wirelex.baselines.baseline import Baseline
from wirelex.baselines.budget import poisson_interval
from wirelex.baselines.counts import Counts, added
from wirelex.baselines.expectations import EVERYDAY_PORTS, KINDS, kinds_of, strangeness
from wirelex.baselines.learning import Lesson
from wirelex.baselines.sentences import HOST, PEER, SERVICE
from wirelex.baselines.stories import deed, service_name, some
from wirelex.models.bert import Bert
from wirelex.models.calibration import POOLED
from wirelex.models.site import Progress
from wirelex.schema.addresses import PRIVATE, address_text, within
from wirelex.schema.flows import DAY, HOUR
from wirelex.text import counted, moment, span

_MOST_NAMED = 5


def facts(baseline: Baseline) -> dict[str, str]:
    tables = baseline.counts.tables
    kinds = kinds_of(baseline.counts)["kind"].to_list()
    machines = [counted(kinds.count(kind), f"{kind}s") for kind in KINDS if kind in kinds]
    if young := len(tables["hosts"]) - len(kinds):
        machines.append(f"{young:,} with too short a history, judged against the site")
    services = added(tables["services"], SERVICE).sort("visits", *SERVICE, descending=True)
    habits = [routine for routine in baseline.routines if routine.is_habit]
    listed = {
        "learned from": f"{counted(baseline.flows, 'flows')} in {baseline.watched / HOUR:,.1f} hours, "
        f"{span(moment(min(baseline.spans)[0]), moment(max(baseline.spans)[1]))} UTC",
        "home": _home(baseline),
        "hosts": f"{len(tables['hosts']):,}: {', '.join(machines)}",
        "services used": _services(services.filter(~pl.col("offers"))),
        "services offered": _services(services.filter("offers")),
        "peers": f"{tables['peers'].select(PEER).n_unique():,}",
        "to check": _lone_ties(baseline),
        "habits": f"{len(habits):,}" if habits else "none",
        **{f"habit {number}": str(habit) for number, habit in enumerate(habits, 1)},
        "not habits": _candidates(baseline),
        "budget": f"{baseline.budget:g} false alarms per host per day: a surprise above {baseline.threshold:.1f}",
        "trial": _trial(baseline),
        "trust": _trust(baseline),
        "words": _words(baseline.bert) if baseline.bert else "",
    }
    return {name: fact for name, fact in listed.items() if fact}


def remarks(lesson: Lesson) -> dict[str, str]:
    """What one run of learning met."""
    alarms = {
        f"alarm {number}": f"{address_text(row, 'host')} {deed(row)}" for number, row in enumerate(lesson.alarms, 1)
    }
    kept_out = f"{counted(lesson.attack_flows, 'flows')} of the incidents in the data"
    return alarms | ({"not learned": kept_out} if lesson.attack_flows else {})


def drift(old: Baseline, new: Baseline) -> dict[str, str]:
    """How the data that `new` added differs from what `old` knew."""
    was, now = old.counts, new.counts
    heard = {name: now.tables[name].filter(pl.col("last") > was.now) for name in ("hosts", "services", "peers")}
    service_key, peer_key = (*HOST, *SERVICE), (*HOST, *SERVICE, *PEER)
    new_services = heard["services"].join(was.tables["services"], service_key, "anti")
    new_peers = heard["peers"].join(was.tables["peers"], peer_key, "anti")
    faded = _familiar(was).join(_familiar(now), service_key, "anti")
    kinds = kinds_of(now).join(kinds_of(was), HOST, suffix="_was").filter(pl.col("kind") != pl.col("kind_was"))
    changed = [f"{address_text(row, 'host')} ({row['kind_was']}, now {row['kind']})" for row in _first(kinds)]
    kept = {(routine.kind, routine.source, routine.first) for routine in new.routines if routine.is_habit}
    lost = [each for each in old.routines if each.is_habit and (each.kind, each.source, each.first) not in kept]
    listed = {
        "drift": f"{len(new_services):,} of the hosts' {len(heard['services']):,} services and {len(new_peers):,} of "
        f"their {len(heard['peers']):,} peers are new; "
        f"the threshold went from {old.threshold:.1f} to {new.threshold:.1f}",
        "new hosts": _hosts(heard["hosts"].join(was.tables["hosts"], HOST, "anti")),
        "silent hosts": _hosts(was.tables["hosts"].join(heard["hosts"], HOST, "anti")),
        "new services": _spoken(new_services),
        "faded services": _spoken(faded),
        "changed kind": some(changed, len(kinds)),
        "faded habits": "; ".join(f"{habit.kind} by {habit.source}" for habit in lost),
    }
    return {name: fact for name, fact in listed.items() if fact}


def _words(bert: Bert) -> str:
    progress, dialects = Progress.of(bert), ", ".join(sorted(set(bert.manifest.calibration) - {POOLED}))
    return (
        f"the model was last pre-trained on {counted(progress.flows, 'flows')} of the site; on later ones its "
        f"masked-word loss went from {progress.loss_before:.1f} to {progress.loss_after:.1f}. It reads {dialects} flows"
    )


def _home(baseline: Baseline) -> str:
    networks = list(baseline.home)
    if set(PRIVATE) <= set(networks):
        return ", ".join(["the private ranges", *(str(network) for network in networks if network not in PRIVATE)])
    return ", ".join(map(str, networks))


def _candidates(baseline: Baseline) -> str:
    waiting = [routine for routine in baseline.routines if not routine.is_habit]
    named = some([f"{routine.kind} by {routine.source}" for routine in waiting[:_MOST_NAMED]], len(waiting))
    return named and f"{named}. These keep alerting; if one is yours, give it an [[allow]] entry in --config."


def _lone_ties(baseline: Baseline) -> str:
    """A back door that was in steady use all along looks like this, and so does a device's line to its maker."""
    outside = ~within("peer", baseline.home)
    is_lone = (pl.len().over(SERVICE) == 1) & outside & (strangeness(baseline.counts.now) < 0.5) & (pl.col("port") > 0)
    ties = baseline.counts.tables["peers"].filter(is_lone, ~pl.col("offers"), ~pl.col("port").is_in(EVERYDAY_PORTS))
    named = [
        f"{address_text(row, 'host')} to {address_text(row, 'peer')} on {service_name(row)}" for row in _first(ties)
    ]
    return f"learned as normal, but used by one host with one outside peer: {some(named, len(ties))}" if named else ""


def _trial(baseline: Baseline) -> str:
    host_days, alarms = baseline.trial.host_days, baseline.trial.alarms(baseline.threshold)
    if not host_days:
        return "none: no home host spoke in the later part of the data"
    low, high = (end / host_days for end in poisson_interval(alarms))
    return (
        f"{counted(round(alarms), 'alarms')} in {host_days:,.1f} host-days held back: "
        f"{alarms / host_days:.2g} per host per day (95% interval {low:.2g} to {high:.3g})"
    )


def _trust(baseline: Baseline) -> str:
    doubts = []
    if (missing := 3 / baseline.budget - baseline.trial.host_days) > 0:
        doubts.append(f"too few host-days to confirm the budget (it takes about {math.ceil(3 * missing):,} more)")
    if unwatched := 24 - len(baseline.counts.tables["watch"]):
        doubts.append(f"{counted(unwatched, 'hours')} of the day never seen")
    if baseline.watched < 1.5 * DAY:
        doubts.append("daily jobs not yet seen twice")
    elif baseline.watched < 7 * DAY - HOUR:
        doubts.append("not every weekday seen")
    if not doubts:
        return "good: a whole week was seen, and the trial is large enough for the budget"
    return f"{'low' if len(doubts) > 1 else 'fair'}: {'; '.join(doubts)}. Add data with --from."


def _familiar(counts: Counts) -> pl.DataFrame:
    return counts.tables["services"].filter(strangeness(counts.now) < 0.5)


def _first(rows: pl.DataFrame) -> list[dict]:
    keys = [name for name in (*HOST, *SERVICE) if name in rows.columns]
    return rows.sort("hours", *keys, descending=True).head(_MOST_NAMED).to_dicts()


def _hosts(rows: pl.DataFrame) -> str:
    return some([address_text(row, "host") or "" for row in _first(rows)], len(rows))


def _services(rows: pl.DataFrame) -> str:
    return some([service_name(row) for row in rows.head(_MOST_NAMED).to_dicts()], len(rows))


def _spoken(rows: pl.DataFrame) -> str:
    named = [
        f"{address_text(row, 'host')} {'offers' if row['offers'] else 'uses'} {service_name(row)}"
        for row in _first(rows)
    ]
    return some(named, len(rows))

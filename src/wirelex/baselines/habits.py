"""Habits: what a detector takes for an attack, and the site does as a routine.

Having been there all along proves nothing, since an intruder may have been too. So a habit must also have the shape of
a routine job, and it covers no more than was seen: the same host, targets, ports and size.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from ipaddress import ip_address
from typing import Any, Self

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import Episode
from wirelex.detection.grouping import Case, Finding
from wirelex.language.context import HOSTS
from wirelex.schema.addresses import halves
from wirelex.schema.flows import DAY, HOUR
from wirelex.schema.kinds import Kind, Severity
from wirelex.text import counted

MOST_ROUTINES = 2000
_CHECKS = (Kind.SCAN, Kind.LATERAL_MOVEMENT, Kind.BEACON)  # what watching over the site's own hosts looks like
_MOST_PORTS = 16  # a monitor checks a few services; a scan looks for any
_ROUNDS = 3
_POLLED = 3  # servers that a host must poll, all answering, to be a monitor and not a caller home
_THROUGHOUT = 0.75
_NEXT_DAY = 20 * HOUR
_ON_TIME = 2 * HOUR
_MOST_DAYS = 5
_GROWTH = 3  # how much larger an upload may get
_SAME_TARGETS = 0.9
_LAPSE = 16 * 24  # ticks


@dataclass(frozen=True)
class Routine:
    """Something in the shape of a routine job. It `is_habit` once it has come back often enough."""

    kind: Kind
    source: str
    targets: tuple[str, ...]
    ports: tuple[int, ...]
    first: int
    latest: int  # when it was last counted in `days`
    last: int
    days: int
    flows: int
    sent: int  # the most of one run
    tick: int  # the baseline's age when it was last seen
    is_inside: bool  # its targets are at home
    is_habit: bool

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        numbers: dict[str, Any] = {
            name: int(fields[name]) for name in ("first", "latest", "last", "days", "flows", "sent", "tick")
        }
        targets = tuple(str(ip_address(target)) for target in fields["targets"])
        ports = tuple(map(int, fields["ports"]))
        flags: dict[str, Any] = {name: bool(fields[name]) for name in ("is_inside", "is_habit")}
        return cls(Kind(fields["kind"]), str(ip_address(fields["source"])), targets, ports, **numbers, **flags)

    def covers(self, episode: Episode) -> bool:
        if (episode.behaviour.kind, episode.source) != (self.kind, self.source):
            return False
        targets, ports = episode.varieties["targets"].hashes, episode.varieties["ports"].hashes
        if len(targets & _target_hashes(self.targets)) < _SAME_TARGETS * len(targets):
            return False
        if not {_ports_by_hash().get(port) for port in ports} <= set(self.ports):
            return False
        if self.kind is not Kind.EXFILTRATION:
            return True
        off_time = abs(((episode.first or 0) - self.latest + DAY // 2) % DAY - DAY // 2)
        return off_time <= _ON_TIME and episode.totals.get("sent", 0) <= _GROWTH * self.sent

    def __str__(self) -> str:
        targets = self.targets[0] if len(self.targets) == 1 else f"the same {len(self.targets):,} hosts"
        ports = " and ".join(f"port {port}" if port else "ICMP" for port in self.ports)
        if self.kind is Kind.EXFILTRATION:
            what = f"uploads up to {wording.size(self.sent)} to {targets} at about {self.latest // HOUR % 24:02}:00 UTC"
        else:
            what = f"{'polls' if self.kind is Kind.BEACON else 'checks'} {targets}"
        return f"{self.source} {what} on {ports} (seen on {counted(self.days, 'days')}; no longer {self.kind})"


class Habits:
    def __init__(self, routines: Iterable[Routine] = ()) -> None:
        self._by_source: defaultdict[str, list[Routine]] = defaultdict(list)
        self.add(routines)

    def add(self, routines: Iterable[Routine]) -> None:
        for routine in routines:
            if routine.is_habit:
                self._by_source[routine.source].append(routine)

    def cover(self, episode: Episode) -> bool:
        return any(habit.covers(episode) for habit in self._by_source.get(episode.source or "", ()))


def routine_episodes(cases: Iterable[Case]) -> list[Episode]:
    """Those in the shape of a routine job, in order of time."""
    findings = [finding for case in cases for finding in case.parts if _is_routine(finding)]
    return sorted((finding.episode for finding in findings), key=lambda episode: (episode.first, episode.id))


def routines_after(
    older: Iterable[Routine], episodes: Sequence[Episode], addresses: Mapping[int, str], watched: int, tick: int
) -> tuple[Routine, ...]:
    """The older routines and those of new data. `watched` is all the time learned from, and `tick` the age now."""
    by_source: defaultdict[str, list[Routine]] = defaultdict(list)
    for routine in older:
        by_source[routine.source].append(routine)
    for episode in episodes:
        known = by_source[episode.source or ""]
        place = next((place for place, routine in enumerate(known) if routine.covers(episode)), len(known))
        if place == len(known):
            known.append(_routine_of(episode, addresses))
        known[place] = _seen_again(known[place], episode, tick)
    living = ([each for each in known if tick - each.tick <= _LAPSE] for known in by_source.values())
    routines = [routine for known in living for routine in _judged(known, watched)]
    return tuple(sorted(routines, key=lambda routine: (not routine.is_habit, -routine.last))[:MOST_ROUTINES])


def _is_routine(finding: Finding) -> bool:
    episode, kind = finding.episode, finding.episode.behaviour.kind
    if finding.story.severity is Severity.HIGH or episode.allowance is not None:
        return False
    if not (episode.source and episode.by_insiders and episode.varieties["targets"].is_exact):
        return False
    if not 0 < episode.distinct("ports") <= _MOST_PORTS:
        return False
    if episode.against_insiders:
        return kind in _CHECKS
    if finding.is_verdict:
        return False
    return kind is Kind.EXFILTRATION or (
        kind is Kind.BEACON and episode.totals.get("failed", episode.count) < episode.count / 10
    )


def _routine_of(episode: Episode, addresses: Mapping[int, str]) -> Routine:
    targets = sorted(addresses[target] for target in episode.varieties["targets"].hashes if target in addresses)
    ports = sorted(_ports_by_hash()[port] for port in episode.varieties["ports"].hashes)
    first, source = episode.first or 0, episode.source or ""
    unseen = {"first": first, "latest": first, "last": first, "days": 1, "flows": 0, "sent": 0, "tick": 0}
    return Routine(
        episode.behaviour.kind,
        source,
        tuple(targets),
        tuple(ports),
        **unseen,
        is_inside=episode.against_insiders,
        is_habit=False,
    )


def _seen_again(routine: Routine, episode: Episode, tick: int) -> Routine:
    first, last = episode.first or 0, episode.last or 0
    days, latest = routine.days, routine.latest
    if abs(first - latest) >= _NEXT_DAY:
        days, latest = days + 1, first
    # An upload that never ends is no nightly job.
    if routine.kind is not Kind.EXFILTRATION and (whole_days := (last - latest) // DAY) > 0:
        days, latest = days + whole_days, latest + whole_days * DAY
    sent = max(routine.sent, episode.totals.get("sent", 0))
    flows = routine.flows + episode.count
    return replace(routine, days=days, latest=latest, last=max(last, routine.last), flows=flows, sent=sent, tick=tick)


def _judged(routines: Sequence[Routine], watched: int) -> Iterator[Routine]:
    """One host's routines, with those that have become habits marked."""
    needed_days = min(max(math.ceil(watched / DAY / 2), 2), _MOST_DAYS)

    def is_settled(routine: Routine) -> bool:
        rounds = routine.flows / max(len(routine.targets) * len(routine.ports), 1)
        is_constant = rounds >= _ROUNDS and routine.last - routine.first >= _THROUGHOUT * watched
        return routine.days >= needed_days or (is_constant and routine.kind is not Kind.EXFILTRATION)

    calls_out = [routine for routine in routines if routine.kind is Kind.BEACON and not routine.is_inside]
    is_monitor = len({routine.targets for routine in calls_out if is_settled(routine)}) >= _POLLED
    for routine in routines:
        is_habit = is_settled(routine) and (is_monitor or routine not in calls_out)
        yield replace(routine, is_habit=routine.is_habit or is_habit)


@cache
def _ports_by_hash() -> dict[int, int]:
    ports = pl.int_range(1 << 16, eager=True).cast(pl.UInt16)
    return dict(zip(ports.hash(), ports, strict=True))


@cache
def _target_hashes(targets: tuple[str, ...]) -> frozenset[int]:
    """As an episode's varieties hold them. Hashes change between releases of Polars, so a file holds addresses."""
    schema = {"dst_hi": pl.UInt64, "dst_lo": pl.UInt64}
    rows = pl.DataFrame([halves(ip_address(target)) for target in targets], schema, orient="row")
    return frozenset(rows.select(HOSTS["dst"].hash()).to_series())

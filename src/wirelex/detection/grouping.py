"""One attack is one case, however many detectors saw it and however many flows it took."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from wirelex.detection.behaviour import Episode, Story
from wirelex.schema.flows import DAY, MINUTE
from wirelex.schema.kinds import Kind, Severity

# Where two kinds describe the same flows, the earlier says more: steady password guessing is no beacon.
_MOST_TELLING_FIRST = (
    *(Kind.SPOOFING, Kind.TUNNEL, Kind.DGA, Kind.WEB_ATTACK, Kind.SLOW_DOS, Kind.BRUTE_FORCE, Kind.LATERAL_MOVEMENT),
    *(Kind.FLOOD, Kind.SCAN, Kind.EXFILTRATION, Kind.EXPLOIT, Kind.BEACON, Kind.ANOMALY),
)
# The kinds in which the source is an attacker, and not a host that calls home.
_ATTACKS = frozenset(_MOST_TELLING_FIRST) - {Kind.TUNNEL, Kind.DGA, Kind.EXFILTRATION, Kind.BEACON, Kind.ANOMALY}
_MOSTLY = 0.7
_CROWD = 3  # other outsiders doing the same on the same day make an attack part of the background


@dataclass(frozen=True)
class Finding:
    episode: Episode
    story: Story

    @property
    def is_verdict(self) -> bool:
        return self.episode.behaviour.stream == "verdicts"

    def explains(self, other: "Finding") -> bool:
        """Whether the other is, as far as the summaries tell, about flows that this one covers."""
        whole, part = self.episode, other.episode
        if whole.behaviour.stream == part.behaviour.stream == "names" and whole.behaviour.kind != part.behaviour.kind:
            return False  # one client asks one server for many things
        return (
            (self.story.severity is Severity.HIGH or other.story.severity is not Severity.HIGH)
            and part.allowance == whole.allowance
            and part.count <= 3 * whole.count
            and (part.first or 0) <= (whole.last or 0) + MINUTE
            and (whole.first or 0) <= (part.last or 0) + MINUTE
            and all(
                part.varieties[name].share_within(whole.varieties[name]) >= _MOSTLY
                for name in ("sources", "targets", "ports")
            )
        )


@dataclass
class Case:
    findings: list[Finding]  # of one kind and subject, in the order in which their behaviours are declared
    absorbed: list[Finding] = field(default_factory=list)  # the same flows, seen as something less telling

    @cached_property
    def lead(self) -> Finding:
        """The finding that tells the case: the gravest, then a behaviour that saw most of it."""
        gravest = max(finding.story.severity.rank for finding in self.findings)
        grave = [finding for finding in self.findings if finding.story.severity.rank == gravest]
        eligible = [finding for finding in grave if not finding.is_verdict] or grave
        most = max(finding.episode.count for finding in eligible)
        return next(finding for finding in eligible if finding.episode.count >= _MOSTLY * most)

    @cached_property
    def parts(self) -> list[Finding]:
        """The lead, and the findings of its sort that are about other flows."""
        parts = [self.lead]
        for finding in self.findings:
            is_alike = finding is not self.lead and finding.is_verdict == self.lead.is_verdict
            if is_alike and not any(part.explains(finding) for part in parts):
                parts.append(finding)
        return parts

    @property
    def kind(self) -> Kind:
        return self.lead.episode.behaviour.kind

    @property
    def severity(self) -> Severity:
        told = self.lead.story.severity
        inside_attacker = self.kind in _ATTACKS and self.lead.episode.by_insiders and not self.lead.is_verdict
        return Severity.HIGH if told is Severity.MEDIUM and inside_attacker else told

    @property
    def agreeing(self) -> list[Finding]:
        return [*self.findings, *(other for other in self.absorbed if other.episode.behaviour.kind is self.kind)]

    def explains(self, other: "Case") -> bool:
        return all(any(part.explains(theirs) for part in self.parts) for theirs in other.parts)


def cases_of(episodes: Iterable[Episode]) -> list[Case]:
    findings = [Finding(episode, story) for episode in episodes if (story := episode.behaviour.tell(episode))]
    backgrounds = [Case([finding]) for finding in findings if finding.episode.behaviour.background]
    cases = _joined([finding for finding in findings if not finding.episode.behaviour.background])
    return _without_echoes([*_outside_the_background(cases, backgrounds), *backgrounds])


def _joined(findings: list[Finding]) -> Iterator[Case]:
    """Findings of one kind about the same hosts, with no long pause between them."""
    by_subject = defaultdict(list)
    for order, finding in enumerate(findings):
        episode, about = finding.episode, finding.episode.behaviour.about
        subject = (episode.behaviour.kind, episode.allowance, *((side, episode.samples[0][side]) for side in about))
        by_subject[subject].append((episode.first or 0, order))
    for members in by_subject.values():
        runs: list[list[int]] = []
        reach = 0
        for first, order in sorted(members):
            if not runs or first > reach:
                runs.append([])
                reach = first
            runs[-1].append(order)
            episode = findings[order].episode
            reach = max(reach, (episode.last or 0) + episode.behaviour.pause)
        yield from (Case([findings[order] for order in sorted(run)]) for run in runs)


def _outside_the_background(cases: Iterable[Case], backgrounds: list[Case]) -> Iterator[Case]:
    """Hand the failed attacks of outsiders to their target's background of that day, and yield the others."""
    by_day = {_day_and_target(background, background.lead.episode): background for background in backgrounds}
    for case in cases:
        episode = case.lead.episode
        background = by_day.get(_day_and_target(case, episode))
        if background and not episode.by_insiders and case.severity is not Severity.HIGH:
            crowd, attackers = background.lead.episode.varieties["sources"], episode.varieties["sources"]
            if crowd.count * (1 - crowd.share_within(attackers)) >= _CROWD:
                background.absorbed += case.findings
                continue
        yield case


def _day_and_target(case: Case, episode: Episode) -> tuple[Kind, int | None, int, int]:
    sample = episode.samples[0]
    return case.kind, episode.allowance, (sample["start"] or 0) // DAY, sample["dst"]


def _without_echoes(cases: list[Case]) -> list[Case]:
    kept: list[Case] = []
    by_source: defaultdict[int, list[Case]] = defaultdict(list)
    crowded: list[Case] = []
    for case in sorted(cases, key=_precedence):
        sources = case.lead.episode.varieties["sources"]
        near = by_source.get(min(sources.hashes), []) + crowded if sources.hashes else []
        if original := next((other for other in near if other.explains(case)), None):
            original.absorbed += [*case.findings, *case.absorbed]
            continue
        kept.append(case)
        if not sources.is_exact:
            crowded.append(case)
        for source in sources.hashes if sources.is_exact else ():
            by_source[source].append(case)
    return kept


def _precedence(case: Case) -> tuple[bool, bool, int, int, int]:
    lead = case.lead
    is_weak = lead.story.severity is Severity.LOW
    return is_weak, lead.is_verdict, _MOST_TELLING_FIRST.index(case.kind), -lead.episode.count, lead.episode.id

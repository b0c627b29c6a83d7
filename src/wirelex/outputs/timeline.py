"""Where incidents lie on the report's timeline. Positions are percentages of its width."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from wirelex.outputs.phrases import route
from wirelex.schema.incidents import Incident
from wirelex.schema.kinds import Kind, Severity
from wirelex.schema.ledger import Ledger
from wirelex.text import counted, moment

_MOST_LANES = 25
_MOST_TICKS = 6
_THINNEST = 0.6
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEPS = (
    *(1, 2, 5, 10, 15, 30),
    *(_MINUTE * minutes for minutes in (1, 2, 5, 10, 15, 30)),
    *(_HOUR * hours for hours in (1, 2, 3, 6, 12)),
    *(_DAY * 2**doubling for doubling in range(21)),
)


@dataclass(frozen=True)
class Lane:
    worst: Incident
    label: str
    bars: list[tuple[float, float]]  # left and width


@dataclass(frozen=True)
class Timeline:
    first: datetime
    last: datetime
    ticks: list[tuple[float, str]]
    lanes: list[Lane]


def lay_out(incidents: Sequence[Incident], ledger: Ledger) -> Timeline | None:
    """A lane for each incident that has times or, where there are many, for each kind and severity."""
    timed = [
        (incident, incident.first_seen.timestamp(), incident.last_seen.timestamp())
        for incident in incidents
        if incident.first_seen and incident.last_seen
    ]
    if not timed:
        return None
    left, right = _window(min(first for _, first, _ in timed), max(last for _, _, last in timed), ledger)

    def place(time: float) -> float:
        return 100 * (time - left) / (right - left)

    groups: dict[int | tuple[Severity, Kind], list[tuple[Incident, float, float]]] = {}
    for number, (incident, first, last) in enumerate(timed):
        key = number if len(timed) <= _MOST_LANES else (incident.severity, incident.kind)
        groups.setdefault(key, []).append((incident, place(first), place(last)))
    lanes = [
        Lane(
            worst=group[0][0],
            label=route(group[0][0], "→") if len(group) == 1 else counted(len(group), "incidents"),
            bars=_merged([(first, last) for _, first, last in group]),
        )
        for group in groups.values()
    ]
    ticks = [(round(place(time), 2), label) for time, label in _ticks(left, right)]
    return Timeline(_date(left), _date(right), ticks, lanes)


def _window(first: float, last: float, ledger: Ledger) -> tuple[float, float]:
    """All that was read, unless that would shrink the incidents to a dot: some captures span years."""
    margin = max(10 * (last - first), _HOUR)
    if ledger.first_time is not None and ledger.last_time is not None:
        first = min(first, max(ledger.first_time / 1e6, first - margin))
        last = max(last, min(ledger.last_time / 1e6, last + margin))
    return first, max(last, first + 1)


def _merged(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Bars that are wide enough to see and do not overlap, which also bounds their number."""
    bars: list[list[float]] = []
    for first, last in sorted(spans):
        first = min(first, 100 - _THINNEST)
        last = max(last, first + _THINNEST)
        if bars and first <= bars[-1][1]:
            bars[-1][1] = max(bars[-1][1], last)
        else:
            bars.append([first, last])
    return [(round(first, 2), round(last - first, 2)) for first, last in bars]


def _ticks(left: float, right: float) -> list[tuple[int, str]]:
    step = next(step for step in _STEPS if (right - left) / step <= _MOST_TICKS)
    pattern = (
        "%H:%M:%S" if step < _MINUTE else "%H:%M" if step < 6 * _HOUR else "%m-%d %Hh" if step < _DAY else "%Y-%m-%d"
    )
    return [(time, _date(time).strftime(pattern)) for time in range(-int(-left // step) * step, int(right) + 1, step)]


def _date(seconds: float) -> datetime:
    return moment(round(seconds * 1e6))

"""From a budget of false alarms to a threshold of surprise, by what the site did on data that was held back."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

from wirelex.baselines.counts import HALF_LIFE

MOST_PEAKS = 50_000
LEAST_PEAK = -2.0  # what is expected seven times a day sets no threshold
# With few host-days a budget allows less than one alarm. The threshold is then carried on from the third highest peak,
# so that one or two unnoticed attacks cannot blind it.
_FEWEST_PEAKS = 3
_TOPICS = 3  # each can spend the budget


@dataclass(frozen=True)
class Trial:
    """What a baseline made of later data that it had not learned."""

    host_days: float = 0
    peaks: tuple[tuple[float, float], ...] = ()  # surprise and weight of each host's odd hours, highest first

    def after(self, older: Self, ticks: int) -> Self:
        """With an older trial, which counts for less as it ages."""
        weight = 0.5 ** (ticks / HALF_LIFE)
        peaks = [*self.peaks, *((surprise, earlier * weight) for surprise, earlier in older.peaks)]
        return type(self)(self.host_days + older.host_days * weight, tuple(sorted(peaks, reverse=True)[:MOST_PEAKS]))

    def threshold(self, budget: float) -> float:
        """Surprise is a logarithm of a daily rate, so adding 1 makes alarms e times rarer."""
        nominal = math.log(_TOPICS / budget)
        allowed, passed = budget * self.host_days, 0.0
        for place, (surprise, weight) in enumerate(self.peaks, 1):
            passed += weight
            if allowed and (passed >= max(allowed, _FEWEST_PEAKS) or place == MOST_PEAKS):
                return max(nominal, surprise + math.log(passed / allowed))
        return nominal

    def alarms(self, threshold: float) -> float:
        return sum(weight for surprise, weight in self.peaks if surprise > threshold)


def poisson_interval(count: float) -> tuple[float, float]:
    """The 95% interval of a mean, from one count. Byar's approximation is within 0.02 of the exact ends."""
    z = NormalDist().inv_cdf(0.975)

    def end(events: float, sign: int) -> float:
        return max(events * (1 - 1 / (9 * events) + sign * z / (3 * math.sqrt(events))) ** 3, 0) if events else 0

    return end(count, -1), end(count + 1, 1)

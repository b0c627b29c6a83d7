"""What a detector declares, and what it gets back to put into words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from wirelex.detection.variety import Variety
from wirelex.language.history import Watch
from wirelex.schema.flows import HOUR
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind, Severity

Stream = Literal["openings", "flows", "names", "claims", "verdicts"]
Row = dict[str, Any]

# Whom an incident is about: all that one kind of attack does by or to them, without a long pause, is one incident.
SOURCE, TARGET, PAIR = ("src",), ("dst",), ("src", "dst")


@dataclass(frozen=True)
class Story:
    summary: str
    observations: tuple[Observation, ...]
    # HIGH: signs of success. LOW: unconfirmed. MEDIUM is raised to HIGH where an inside host attacks.
    severity: Severity = Severity.MEDIUM


@dataclass(frozen=True, eq=False)
class Behaviour:
    """Expressions see the stream's columns and those that `streams.py` adds.

    `trips` and all after it also see the columns of `watch`. Each must work row by row, so that batch size has no say.
    """

    name: str
    kind: Kind
    technique: str | None
    stream: Stream
    about: tuple[str, ...]
    where: pl.Expr
    watch: Watch
    trips: pl.Expr
    tell: Callable[["Episode"], Story | None]  # None: seen whole, it is no attack
    prepare: Callable[[pl.DataFrame], pl.DataFrame] | None = None  # adds columns or drops rows, after `where`
    belongs: pl.Expr | None = None  # the rows that may join an episode; the others only inform the watch
    totals: Mapping[str, pl.Expr] = field(default_factory=dict)  # summed over the episode, as whole numbers
    peaks: Mapping[str, pl.Expr] = field(default_factory=dict)  # the largest over the episode
    varieties: Mapping[str, pl.Expr] = field(default_factory=dict)  # distinct values over the episode
    notable: pl.Expr = field(default_factory=lambda: pl.lit(False))  # tripping rows that the samples must include
    pause: int = HOUR  # the silence that ends an episode
    background: bool = False  # one episode a day, which takes in the same kind of attack by outsiders


@dataclass(frozen=True)
class Episode:
    behaviour: Behaviour
    id: int
    allowance: int | None  # which entry of the allow-list covers it
    first: int | None
    last: int | None
    count: int
    totals: dict[str, int]
    peaks: dict[str, Any]
    varieties: dict[str, Variety]  # always has "sources", "targets" and "ports"
    samples: list[Row]  # tripping rows, in order; `notable` marks those that the behaviour asked for
    source: str | None  # None where there are several, or the input names none
    target: str | None
    by_insiders: bool  # every source is in a home network
    against_insiders: bool  # every target is

    @property
    def seconds(self) -> float:
        return ((self.last or 0) - (self.first or 0)) / 1e6

    @property
    def is_inbound(self) -> bool:
        return self.against_insiders and not self.by_insiders

    def distinct(self, variety: str) -> int:
        return self.varieties[variety].count

"""An incident and its evidence."""

from dataclasses import dataclass
from datetime import datetime

from wirelex.schema.kinds import Kind, Severity


@dataclass(frozen=True)
class Observation:
    """One thing that was seen, against what is usual."""

    what: str
    seen: str
    expected: str


@dataclass(frozen=True)
class Word:
    """One word of a flow's sentence, beside the word that the model expected from the rest."""

    aspect: str
    seen: str
    expected: str | None  # None from a model that predicts no words
    surprise: float | None  # in nats
    telling: bool  # whether it is among the words that gave the flow away


@dataclass(frozen=True)
class Sample:
    """One flow or name of an incident, and where to find it."""

    file: str
    row: int | None
    start: datetime | None
    src_ip: str | None
    src_port: int | None
    dst_ip: str | None
    dst_port: int | None
    protocol: int | None
    community_id: str | None
    uid: str | None
    text: str | None = None  # the DNS name or request line
    predicted: str | None = None  # the model's name for the flow
    words: tuple[Word, ...] = ()


@dataclass(frozen=True)
class Evidence:
    observations: tuple[Observation, ...]
    samples: tuple[Sample, ...]
    wireshark_filter: str | None  # None where the input names no addresses


@dataclass(frozen=True)
class Incident:
    id: str
    kind: Kind
    severity: Severity
    first_seen: datetime | None  # None where the input has no times
    last_seen: datetime | None
    source: str | None  # None where there are many, or the input names none
    target: str | None
    count: int  # flows, or names for what was found among names
    summary: str
    evidence: Evidence
    detectors: tuple[str, ...]
    technique: str | None  # ATT&CK, such as "T1046"

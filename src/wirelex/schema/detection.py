"""What `detect` returns."""

from dataclasses import dataclass

from wirelex.schema.incidents import Incident
from wirelex.schema.ledger import Ledger


@dataclass(frozen=True)
class Detection:
    incidents: list[Incident]  # worst first, then by time
    ledger: Ledger
    suppressed: dict[str, int]  # incidents that were left out, by reason
    settings: dict[str, str]  # what the run used, for the report

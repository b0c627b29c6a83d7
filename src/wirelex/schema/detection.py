"""What `detect` returns."""

from dataclasses import dataclass, replace

from wirelex.schema.incidents import Incident
from wirelex.schema.kinds import Severity
from wirelex.schema.ledger import Ledger


@dataclass(frozen=True)
class Detection:
    incidents: list[Incident]  # worst first, then by time
    ledger: Ledger
    suppressed: dict[str, int]  # incidents that were left out, by reason
    settings: dict[str, str]  # what the run used, for the report

    def at_least(self, severity: Severity | str) -> "Detection":
        """The same without the lesser incidents, which are counted as suppressed."""
        floor = Severity(severity)
        kept = [incident for incident in self.incidents if incident.severity.rank >= floor.rank]
        if len(kept) == len(self.incidents):
            return self
        suppressed = self.suppressed | {f"below {floor}": len(self.incidents) - len(kept)}
        return replace(self, incidents=kept, suppressed=suppressed)

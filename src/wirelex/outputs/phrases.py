"""The words about incidents that the table and the report share."""

from collections import Counter

from wirelex.outputs.summary import nothing_read
from wirelex.schema.detection import Detection
from wirelex.schema.incidents import Incident
from wirelex.schema.kinds import Severity
from wirelex.text import counted, span


def severity_counts(detection: Detection) -> dict[Severity, int]:
    """The number of incidents of each severity, worst first."""
    counts = Counter(incident.severity for incident in detection.incidents)
    return {severity: counts[severity] for severity in reversed(Severity)}


def headline(detection: Detection) -> str:
    """Such as "3 incidents: 1 high, 2 low"."""
    if not detection.incidents:
        if nothing_read(detection.ledger):
            return "Nothing could be read"
        return "No incidents to show" if any(detection.suppressed.values()) else "No incidents"
    counts = [f"{number:,} {severity}" for severity, number in severity_counts(detection).items() if number]
    return f"{counted(len(detection.incidents), 'incidents')}: {', '.join(counts)}"


def route(incident: Incident, arrow: str = "->") -> str:
    if not (incident.source or incident.target or incident.evidence.wireshark_filter):
        return "(no addresses)"
    return f"{incident.source or 'many'} {arrow} {incident.target or 'many'}"


def when(incident: Incident) -> str:
    """Its UTC times, or nothing where the input has none."""
    return span(incident.first_seen, incident.last_seen) if incident.first_seen and incident.last_seen else ""

"""`wirelex.demo`: `detect` on a packaged capture."""

from dataclasses import replace
from pathlib import Path

from wirelex.api.detect import detect
from wirelex.schema.detection import Detection
from wirelex.schema.incidents import Incident

CAPTURE = Path(__file__).parents[1] / "data" / "demo.pcap.gz"


def demo() -> Detection:
    """The incidents of a small packaged capture: twenty made-up minutes of an office, with a few attacks."""
    found = detect([CAPTURE], hashes=True)
    found.ledger.inputs[0].name = CAPTURE.name
    return replace(found, incidents=[_without_folder(incident) for incident in found.incidents])


def _without_folder(incident: Incident) -> Incident:
    samples = tuple(replace(sample, file=CAPTURE.name) for sample in incident.evidence.samples)
    return replace(incident, evidence=replace(incident.evidence, samples=samples))

"""`wirelex demo`."""

from pathlib import Path

from wirelex.api.detect import detect
from wirelex.schema.detection import Detection

CAPTURE = Path(__file__).parents[1] / "data" / "demo.pcap.gz"


def demo() -> Detection:
    """The incidents of a small packaged capture: twenty made-up minutes of an office, with a few attacks."""
    return detect([CAPTURE], hashes=True)

"""Incidents as JSON, one a line."""

import json
from dataclasses import asdict
from datetime import UTC, datetime

from wirelex.schema.detection import Detection


def to_jsonl(detection: Detection) -> str:
    """Every field of every incident. The text is ASCII, so it is safe on a terminal too."""
    return "".join(f"{json.dumps(asdict(incident), default=_iso_time)}\n" for incident in detection.incidents)


def _iso_time(time: datetime) -> str:
    return f"{time.astimezone(UTC).replace(tzinfo=None).isoformat(timespec='microseconds')}Z"

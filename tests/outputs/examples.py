"""Incidents and ledgers made by hand."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from wirelex.schema.detection import Detection
from wirelex.schema.incidents import Evidence, Incident, Observation, Sample, Word
from wirelex.schema.kinds import Kind, Severity
from wirelex.schema.ledger import InputRecord, Ledger

NINE = datetime(2026, 3, 2, 9, tzinfo=UTC)
HOSTILE = '\x1b[2J\x9b\u202e\r\n[bold]</title></pre>"><script>alert(1)</script>{{7*7}}\udcff'

WORDS = (
    Word("service", "tcp port 22", "tcp port 22", 0.1, False),
    Word("rhythm", "2 s apart", "first time", 6.5, True),
)
SAMPLE = Sample("a.pcap", 7, NINE, "203.0.113.5", 40000, "10.0.0.2", 22, 6, "1:abc=", None, None, "SSH-Patator", WORDS)
GUESSING = Incident(
    id="0123456789ab",
    kind=Kind.BRUTE_FORCE,
    severity=Severity.HIGH,
    first_seen=NINE,
    last_seen=NINE + timedelta(minutes=5),
    source="203.0.113.5",
    target="10.0.0.2",
    count=1200,
    summary="203.0.113.5 tried 1,200 SSH log-ins on 10.0.0.2, and the last became a long session. Check the account.",
    evidence=Evidence((Observation("log-ins a minute", "240", "under 3"),), (SAMPLE,), "ip.addr == 203.0.113.5"),
    detectors=("brute-force", "model"),
    technique="T1110.001",
)
PLACELESS = replace(
    GUESSING,
    first_seen=None,
    last_seen=None,
    source=None,
    target=None,
    technique=None,
    evidence=Evidence((), (Sample("a.csv", 3, *[None] * 8),), None),
)


def detection_of(*incidents):
    record = InputRecord("a.pcap", "pcap", unit="packets", read=5000, skipped=Counter({"not IP": 8}), sha256="ab" * 32)
    first = int(NINE.timestamp() * 1e6)
    ledger = Ledger([record], flows=1300, first_time=first, last_time=first + 600 * 10**6)
    return Detection(list(incidents), ledger, {}, {"home": "10.0.0.0/8"})


def carrying(text):
    """A detection with this text wherever traffic, a file or a model can put some."""
    sample = replace(
        SAMPLE, file=text, uid=text, text=text, predicted=text, words=(Word(text, text, text + "x", 1, True),)
    )
    evidence = Evidence((Observation(text, text, text),), (sample,), text)
    incident = replace(GUESSING, source=text, target=text, summary=text, evidence=evidence)
    record = InputRecord(text, text, read=1, skipped=Counter({text: 1}), warnings=[text], error=text, ignored=text)
    return Detection([incident], Ledger([record], notes=[text]), {text: 1}, {text: text})

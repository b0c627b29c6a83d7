from collections import Counter

from tests.outputs.examples import detection_of
from wirelex.outputs.summary import failure_lines, summary_lines
from wirelex.schema.ledger import InputRecord, Ledger


def test_everything_is_accounted_for():
    ledger = detection_of().ledger
    ledger.inputs += [
        InputRecord("conn.log", read=10, warnings=["is cut off."]),
        InputRecord("x.txt", ignored="hidden"),
    ]
    ledger.left_out["not selected"] = 4
    ledger.evicted.update(flows=2, senders=5)
    ledger.notes.append("tunnel could not run")
    assert summary_lines(ledger, {"allow-list": 1}) == [
        "Read 5,000 packets and 10 rows from 2 files: 1,300 flows, 2026-03-02 09:00:00 to 09:10:00 UTC.",
        "  5,000 packets = 4,992 used + 8 skipped (not IP)",
        "  10 rows = 10 used + 0 skipped",
        "Ignored x.txt: hidden",
        "Left out 4 flows (not selected).",
        "Suppressed 1 incident (allow-list).",
        "warning: full tables evicted 7 of their entries (senders: 5; flows: 2).",
        "warning: conn.log: is cut off.",
        "note: tunnel could not run",
    ]


def test_a_large_folder_gives_a_short_summary():
    ledger = Ledger()
    for number in range(500):
        ledger.inputs += [
            InputRecord(f"{number}.log", read=9, skipped=Counter({f"why {number}": 1}), warnings=[f"line {number}"]),
            InputRecord(f"{number}.txt", ignored="of no known format"),
            InputRecord(f"{number}.pcap", error="is empty."),
        ]
    lines = summary_lines(ledger, {})
    assert len(lines) < 10
    assert max(map(len, lines)) < 200
    assert "Ignored 0.txt and 499 other files: of no known format" in lines
    assert failure_lines(ledger)[-1] == "... and 480 more failed inputs"


def test_a_damaged_clock_can_still_be_shown():
    ledger = Ledger([InputRecord("a", read=1)], first_time=-(2**63), last_time=2**63)
    assert summary_lines(ledger, {})[0].endswith(" UTC.")

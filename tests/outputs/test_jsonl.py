import json

from tests.outputs.examples import GUESSING, HOSTILE, PLACELESS, carrying, detection_of
from wirelex import to_jsonl


def test_each_line_is_a_whole_incident():
    guessing, placeless = map(json.loads, to_jsonl(detection_of(GUESSING, PLACELESS)).splitlines())
    assert (
        " ".join(guessing)
        == "id kind severity first_seen last_seen source target count summary evidence detectors technique"
    )
    assert (guessing["kind"], guessing["first_seen"]) == ("brute-force", "2026-03-02T09:00:00.000000Z")
    assert guessing["evidence"]["samples"][0]["words"][1]["expected"] == "first time"
    assert placeless["first_seen"] is placeless["source"] is None


def test_hostile_text_is_kept_exactly_and_escaped():
    line = to_jsonl(carrying(HOSTILE))
    assert line[:-1].isprintable()
    assert json.loads(line)["summary"] == HOSTILE


def test_no_incidents_is_no_lines():
    assert to_jsonl(detection_of()) == ""

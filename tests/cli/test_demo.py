import gzip
import json

import synth
from tools.make_demo import office_morning
from wirelex.api.demo import CAPTURE


def test_the_demo_finds_its_attacks_and_nothing_else(run):
    status, out, err = run("demo", "--format", "jsonl")
    assert status == 0
    assert str(CAPTURE.parent) not in out + err
    assert sorted((incident["kind"], incident["source"]) for incident in map(json.loads, out.splitlines())) == [
        ("beacon", "192.168.1.22"),
        ("brute-force", "203.0.113.66"),
        ("scan", "203.0.113.66"),
        ("tunnel", "192.168.1.21"),
        ("web-attack", "203.0.113.23"),
    ]


def test_the_packaged_capture_is_small_and_is_what_the_script_makes(tmp_path):
    assert CAPTURE.stat().st_size < 400_000
    made = synth.write_pcap(office_morning(), tmp_path / "demo.pcap")
    assert gzip.decompress(CAPTURE.read_bytes()) == made.read_bytes()

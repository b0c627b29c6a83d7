import json
from pathlib import Path

import polars as pl


def test_flows_writes_the_table_and_says_so(run, scan):
    status, out, err = run("flows", scan, "-o", "flows.csv", "--columns", "cicflowmeter")
    assert (status, out) == (0, "")
    assert "Wrote 300 flows to flows.csv." in err
    assert sorted(pl.read_csv("flows.csv")["Dst Port"]) == list(range(1, 301))


def test_flows_claims_nothing_after_a_failure(run, scan):
    status, _, err = run("flows", "missing.pcap", "-o", "flows.csv")
    assert status == 1
    assert "Wrote" not in err
    assert not Path("flows.csv").exists()


def test_info_says_what_a_file_is(run, scan):
    status, out, _ = run("info", scan)
    facts = dict(line.split(maxsplit=1) for line in out.splitlines())
    assert (status, facts["holds"]) == (0, "602 packets")
    assert run("info", "missing.pcap")[:2] == (1, "")


def test_extract_takes_the_id_that_detect_gave(run, scan):
    incident = json.loads(run("detect", scan, "--format", "jsonl").out)["id"]
    status, _, err = run("extract", scan, "--incident", incident, "-o", "incident.pcap")
    assert status == 0
    assert "Wrote 602 packets to incident.pcap." in err
    assert run("extract", scan, "--incident", "ffff", "-o", "other.pcap").status != 0
    assert not Path("other.pcap").exists()

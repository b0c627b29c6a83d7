import json
import subprocess
import sys

import polars as pl
import pytest

from synth.sites import DAY, desk, flows, office


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    office(3, 2, visits=60).write_csv("week.csv")
    flows([2.5 * DAY], desk(0), "203.0.113.9", 4444).write_csv("today.csv")


def test_learn_detect_extract_score_and_add(run, site):
    learned = run("baseline", "week.csv", "-o", "site.wlx", "--false-alarms", "0.5")
    assert learned.status == 0
    assert "0.5 false alarms per host per day" in learned.out
    assert "95% interval" in learned.out
    assert "wirelex baseline" in run("info", "site.wlx").out

    found = run("detect", "today.csv", "--baseline", "site.wlx", "--format", "jsonl", "--fail-on", "low")
    incident = json.loads(found.out)
    assert (found.status, incident["kind"]) == (3, "anomaly")
    assert (
        run("extract", "today.csv", "--baseline", "site.wlx", "--incident", incident["id"], "-o", "x.csv").status == 0
    )
    assert pl.read_csv("x.csv")["dst_port"].to_list() == [4444]
    assert run("score", "today.csv", "--baseline", "site.wlx", "-o", "scores.csv").status == 0
    assert pl.read_csv("scores.csv")["unusual"].to_list() == [True]
    assert "also an input" in run("detect", "today.csv", "--baseline", "site.wlx", "-o", "site.wlx").err

    added = run("baseline", "today.csv", "--from", "site.wlx", "-o", "site.wlx")
    assert added.status == 0
    assert f"{desk(0)} uses TCP port 4444" in added.out


def test_standard_input_is_learned(site):
    with open("week.csv") as piped:  # noqa: PTH123
        command = [sys.executable, "-m", "wirelex", "baseline", "-", "-o", "site.wlx", "--disable", "model"]
        assert (
            "3 workstations" in subprocess.run(command, stdin=piped, capture_output=True, text=True, check=True).stdout
        )


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["week.csv", "-o", "a.wlx", "--false-alarms", "0"], 2, "incidents per host per day"),
        (["week.csv", "-o", "a.wlx", "--false-alarms", "nan"], 2, "incidents per host per day"),
        (["week.csv", "-o", "a.wlx", "--method", "magic"], 2, "counts"),
        (["week.csv", "-o", "week.csv"], 1, "also an input"),
        (["-o", "week.csv", "today.csv"], 2, ".wlx"),
        (["week.csv", "-o", "a.wlx", "--from", "today.csv"], 1, "not a wirelex baseline"),
        (["nowhere.csv", "-o", "a.wlx"], 1, "No such file"),
        (["today.csv", "-o", "a.wlx"], 1, "Too little data"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(run, site, tmp_path, arguments, status, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run("baseline", *arguments)
    assert (result.status, message in result.err) == (status, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

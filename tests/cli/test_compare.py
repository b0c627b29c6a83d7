import json
import shlex
import sys

import pytest

from tests.labelled import table


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table().write_csv("my rows.csv")


def test_the_report_ends_with_the_command_that_gives_it(run, tmp_path):
    options = (
        "--method",
        "forest",
        "--classes",
        "benign,portscan",
        "--drop",
        "noise",
        "--split",
        "random",
        "--seed",
        3,
    )
    first = run("compare", "my rows.csv", "-o", "out", *options)
    assert first.status == 0
    assert first.out.startswith("forest reaches macro-F1 1.000")
    assert first.err.index("Duplicates:") < first.err.index("roughly") < first.err.index("[1/1] forest")
    command = json.loads((tmp_path / "out/results.json").read_text())["reproduce"]["command"]
    again = run(*shlex.split(command)[1:])
    assert again.out == first.out
    assert "Resuming: 1 of 1" in again.err


def test_list_needs_no_input(run):
    listed = run("compare", "--list")
    assert listed.status == 0
    assert all(name in listed.out for name in ("forest-distance", "hf:NAME", "quantile", "unseen", "smote"))


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (("--method", "svm"), 2, "choose one of forest"),
        (("--split", "halves"), 2, "choose one of class-time"),
        (("--split", "day", "--test", "my rows.csv"), 2, "Give one of them"),
        (("--tokenizer", "text"), 2, "neither is among the methods"),
        (("--balance", "even"), 2, "choose one of weights"),
        (("--task", "hard"), 2, "choose one of binary"),
        (("--seeds", "0"), 2, "1 or more"),
        (("--trials", "9"), 2, "from 1 to 4"),
        (("--label", "verdict"), 1, "no column 'verdict'"),
        (("--classes", "benign"), 1, "one class only"),
        (("--test", "gone.csv"), 1, "gone.csv"),
        (("--test", "my rows.csv"), 1, "is also a training input"),
    ],
)
def test_a_fault_is_named_before_anything_is_written(run, tmp_path, options, status, cause):
    result = run("compare", "my rows.csv", "-o", "out", "--method", "forest", *options)
    assert result.status == status
    assert cause in result.err
    assert not (tmp_path / "out").exists()


def test_a_missing_library_gives_the_line_that_installs_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    result = run("compare", "my rows.csv", "-o", "out", "--method", "forest,lightgbm")
    assert result.status == 1
    assert result.err.count("\n") == 1
    assert 'pip install ".[train]"' in result.err

import hashlib
import json
from pathlib import Path

import pytest


def files_here():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_results_go_to_stdout_and_the_summary_to_stderr(run, scan):
    status, out, err = run("detect", scan)
    assert status == 0
    assert "203.0.113.5 -> 192.168.1.10" in out
    assert "\x1b" not in out
    assert "602 packets = 602 used + 0 skipped" in err


def test_the_extension_says_the_format(run, scan):
    printed = run("detect", scan, "--format", "jsonl").out
    assert [json.loads(line)["kind"] for line in printed.splitlines()] == ["scan"]
    assert run("detect", scan, "-o", "found.JSONL").out == ""
    assert Path("found.JSONL").read_text() == printed
    run("detect", scan, "-o", "found.txt")
    assert Path("found.txt").read_text().startswith("SEVERITY")


def test_the_report_has_the_inputs_hash(run, scan):
    assert run("detect", scan, "--report", "found.html").status == 0
    assert hashlib.sha256(scan.read_bytes()).hexdigest() in Path("found.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("--fail-on medium", 3),
        ("--fail-on critical", 0),
        ("--fail-on medium --min-severity critical", 3),
        ("--fail-on medium missing.pcap", 1),
        ("--fail-on dire", 2),
        ("--disable nothing", 2),
        ("--since teatime", 2),
        ("--home here", 2),
        ("--model missing.wlx", 1),
    ],
)
def test_exit_status(run, scan, arguments, status):
    assert run("detect", scan, *arguments.split()).status == status


@pytest.mark.parametrize(
    "arguments",
    [
        "--min-severity critical",
        "--host 10.9.9.9",
        "--since 2030-01-01",
        "--until 2020-01-01",
        "--disable scan --disable model",
    ],
)
def test_no_incidents_comes_with_how_much_was_read(run, scan, arguments):
    out = run("detect", scan, *arguments.split()).out
    assert out.startswith("No incidents")
    assert "602 packets from scan.pcap" in out


def test_a_capture_of_an_unsupported_link_type_is_no_all_clear(run, scan):
    packets = scan.read_bytes()
    scan.write_bytes(packets[:20] + (127).to_bytes(4, "little") + packets[24:])
    status, out, err = run("detect", scan)
    assert (status, out) == (1, "")
    assert "link type 127" in err


def test_one_bad_input_does_not_stop_the_others(run, scan):
    Path("\x1b[31mempty.pcap").touch()
    status, out, err = run("detect", "\x1b[31mempty.pcap", scan)
    assert status == 1
    assert "203.0.113.5" in out
    assert r"error: \x1b[31mempty.pcap: " in err


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("scan.pcap -o scan.pcap", 1, "also an input"),
        ("scan.pcap -o link.jsonl", 1, "also an input"),
        ("logs -o logs/eve.json", 1, "also an input"),
        ("scan.pcap --config site.txt -o site.txt", 1, "also an input"),
        ("scan.pcap --model site.txt -o site.txt", 1, "also an input"),
        ("scan.pcap --format table -o a.html --report ./a.html", 2, "both name"),
        ("--report scan.pcap logs", 2, "ends in .html"),
        ("logs -o scan.pcap", 2, ".jsonl or .txt"),
        ("scan.pcap -o logs", 1, "is a folder"),
        ("scan.pcap -o site.txt --report nowhere/a.html", 1, "cannot be written"),
        ("missing.pcap -o site.txt --report a.html", 1, "missing.pcap"),
    ],
)
def test_a_refused_run_changes_no_file(run, scan, arguments, status, cause):
    Path("logs").mkdir()
    Path("logs/eve.json").write_text("{}")
    Path("site.txt").write_text("# settings")
    Path("link.jsonl").symlink_to(scan)
    before = files_here()
    result = run("detect", *arguments.split())
    assert (result.status, result.out) == (status, "")
    (line,) = result.err.splitlines()
    assert cause in line
    assert files_here() == before

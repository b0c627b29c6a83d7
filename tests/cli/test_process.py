import logging
import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import redirect_stderr

import pytest

import wirelex
from wirelex.cli import COMMANDS
from wirelex.cli.process import reporting_failures, showing_progress
from wirelex.errors import UsageError, WirelexError
from wirelex.schema.ledger import InputRecord


def python(code, **streams):
    return subprocess.Popen([sys.executable, "-c", textwrap.dedent(code)], text=True, stderr=subprocess.PIPE, **streams)


def test_version(run):
    assert run("--version") == (0, f"wirelex {wirelex.__version__}\n", "")


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(run, command):
    assert run(command, "--help").out.startswith(f"Usage: wirelex {command}")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "wirelex", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {"polars", "numpy", "numba", "onnxruntime", "torch", "jinja2", "rich"}


def test_the_package_offers_each_command_as_a_function():
    assert [getattr(wirelex, name).__name__ for name in COMMANDS] == list(COMMANDS)
    assert not hasattr(wirelex, "detetc")


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (WirelexError("a\x1b[2J\n.pcap: is empty."), 1, r"error: a\x1b[2J\n.pcap: is empty."),
        (UsageError("No such detector."), 2, "error: No such detector."),
        (PermissionError(13, "Permission denied", "a.pcap"), 1, "error: a.pcap: Permission denied."),
        (ModuleNotFoundError(name="sklearn.ensemble"), 1, 'pip install ".[train]"'),
        (MemoryError(), 1, "out of memory"),
        (KeyError("start"), 1, "error: a fault in wirelex: KeyError: 'start'."),
    ],
)
def test_a_failure_is_one_line_and_a_status(error, status, line, capsys, monkeypatch):
    monkeypatch.delenv("WIRELEX_TRACEBACK", raising=False)
    with pytest.raises(SystemExit) as ended, reporting_failures():
        raise error
    (said,) = capsys.readouterr().err.splitlines()
    assert line in said
    assert ended.value.code == status


def test_logging_reaches_stderr_only_during_a_command(capsys):
    with reporting_failures():
        logging.getLogger("wirelex").info("Reading %s", "\u202egpj.pcap")
    logging.getLogger("wirelex").info("Afterwards")
    assert capsys.readouterr() == ("", "Reading \\u202egpj.pcap\n")


def test_a_terminal_shows_progress(monkeypatch):
    screen, terminal = os.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with (
        os.fdopen(screen, "rb", 0) as shown,
        os.fdopen(terminal, "w") as stderr,
        redirect_stderr(stderr),
        showing_progress() as ledger,
    ):
        ledger.inputs.append(InputRecord("a.pcap", read=1200))
        assert b"Read 1,200 packets or rows" in shown.read(100)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_is_quiet_and_leaves_no_partial_file(number, tmp_path):
    code = """
        import pathlib, signal, sys
        from wirelex.cli.process import interruptible, reporting_failures, show
        from wirelex.files import written_whole
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
        signal.alarm(30)

        @interruptible
        def wait_for_input():
            with written_whole(pathlib.Path("flows.csv")):
                show("writing\\n")
                sys.stdin.read()

        with reporting_failures():
            wait_for_input()
    """
    with python(code, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path) as child:
        assert child.stdout.readline() == "writing\n"
        time.sleep(0.2)  # until it waits
        child.send_signal(number)
        assert (child.stderr.read(), child.wait()) == ("", 128 + number)
    assert list(tmp_path.iterdir()) == []


def test_a_closed_pipe_is_quiet_and_keeps_the_exit_status():
    reading, writing = os.pipe()
    os.close(reading)
    code = """
        from wirelex.cli.process import reporting_failures, show
        with reporting_failures():
            show("an incident\\n")
            raise SystemExit(3)
    """
    with python(code, stdout=writing) as child:
        os.close(writing)
        assert (child.stderr.read(), child.wait()) == ("", 3)

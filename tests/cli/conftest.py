from pathlib import Path
from typing import NamedTuple

import pytest

import synth
from wirelex.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    """Runs a command in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        result = Result(ended.value.code, *capsys.readouterr())
        assert "a fault in wirelex" not in result.err
        return result

    return run


@pytest.fixture
def scan(tmp_path, monkeypatch):
    """scan.pcap in the working folder: an outsider probes 300 ports of one server."""
    monkeypatch.chdir(tmp_path)
    traffic = synth.Traffic()
    synth.port_scan(traffic, "203.0.113.5", synth.WEB_SERVER, count=300)
    return synth.write_pcap(traffic, Path("scan.pcap"))

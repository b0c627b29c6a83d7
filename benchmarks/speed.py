"""Whole-process time and peak memory of wirelex and its peers: python -m benchmarks.speed --nfstream PYTHON.

This process imports nothing large, since a child's peak memory starts from its parent's.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

MIX_PACKETS = 10_000_000
FLOOD_PACKETS = 1_000_000
SMALL_PACKETS = 5_000

WIRELEX = str(Path(sys.executable).with_name("wirelex"))
NFSTREAM = "import sys, nfstream; print(sum(1 for _ in nfstream.NFStreamer(sys.argv[1], statistical_analysis=True)))"
SURICATA_SETTINGS = """%YAML 1.1
---
outputs:
  - eve-log: {enabled: yes, filetype: regular, filename: eve.json, types: [flow]}
"""

# From a capture to a command line, which runs in an empty folder.
Command = Callable[[Path], list[str]]


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # of the largest process
    lines: int  # on stdout


def measured(command: list[str], repeats: int) -> Run:
    """The fastest of the runs."""
    return min(_run(command) for _ in range(repeats))


def _run(command: list[str]) -> Run:
    # An installed package has its bytecode.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        Path(folder, "suricata.yaml").write_text(SURICATA_SETTINGS)
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{err.read().decode()[-2000:]}")
        return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, len(out.readlines()))


def built(kind: str, packets: int, options: argparse.Namespace) -> Path:
    path = options.cache.resolve() / f"{kind}-{packets}.pcap"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        builder = [sys.executable, "-m", "benchmarks.traffic_mix"]
        subprocess.run([*builder, kind, str(packets), path, options.data], check=True)
    with path.open("rb") as capture:  # into the page cache, so that no program pays for the disk
        while capture.read(1 << 20):
            pass
    return path


OURS: dict[str, Command] = {
    "wirelex flows": lambda capture: [WIRELEX, "flows", str(capture), "-o", "flows.parquet"],
    "wirelex detect": lambda capture: [WIRELEX, "detect", str(capture), "--format", "jsonl"],
}


def peers(nfstream_python: str | None) -> dict[str, Command]:
    suricata = ["suricata", "-c", "suricata.yaml", "-l", ".", "-k", "none", "--disable-detection", "-r"]
    commands: dict[str, Command] = {
        "NFStream": lambda capture: [nfstream_python or "", "-c", NFSTREAM, str(capture)],
        "Suricata": lambda capture: [*suricata, str(capture)],
        "nfpcapd": lambda capture: ["nfpcapd", "-w", ".", "-r", str(capture)],
    }
    found = {name: command for name, command in commands.items() if shutil.which(command(Path())[0])}
    if missing := commands.keys() - found.keys():
        print(f"Not found, so left out: {', '.join(sorted(missing))}")
    return found


def compare(title: str, capture: Path, others: dict[str, Command], repeats: int) -> None:
    """Print one table. NFStream takes minutes, so it runs once."""
    runs = {
        name: measured(command(capture), 1 if name == "NFStream" else repeats)
        for name, command in (OURS | others).items()
    }
    print(f"\n{title} ({capture.stat().st_size / 1e6:,.0f} MB); incidents: {runs['wirelex detect'].lines}\n")
    print(_row("Program", "Wall s", "CPU s", "Peak MB", *(f"Times as fast as {name}" for name in others)))
    print(_row(*["---"] * (4 + len(others))))
    for name, run in runs.items():
        ratios = (f"{runs[peer].wall / run.wall:.2f}" for peer in others)
        print(_row(name, f"{run.wall:.2f}", f"{run.cpu:.2f}", f"{run.megabytes:.0f}", *ratios), flush=True)


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public data")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "wirelex-benchmark"))
    parser.add_argument("--nfstream", metavar="PYTHON", help="an interpreter that has NFStream")
    parser.add_argument("--scale", type=float, default=1.0, help="of the number of packets")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    others = peers(options.nfstream)
    mixed, flooded = round(MIX_PACKETS * options.scale), round(FLOOD_PACKETS * options.scale)

    small = built("mix", SMALL_PACKETS, options)
    for command in OURS.values():
        _run(command(small))  # compiles the kernels
    print(f"wirelex --help: {measured([WIRELEX, '--help'], 5).wall:.2f} s")
    compare(f"A small capture of {SMALL_PACKETS:,} packets", small, {}, 3)
    compare(f"A tenth of the mix, {mixed // 10:,} packets", built("mix", mixed // 10, options), {}, options.repeats)
    compare(f"The mix, {mixed:,} packets", built("mix", mixed, options), others, options.repeats)
    others.pop("NFStream", None)
    compare(f"{flooded:,} one-packet flows", built("flood", flooded, options), others, options.repeats)


if __name__ == "__main__":
    main()

"""From Zeek logs to incidents, as a whole process, beside Polars reading the same text: python -m benchmarks.logs.

The logs are copies of the public ones, one after another in time. They are built in a process of their own, since a
child's peak memory starts from its parent's.
"""

import argparse
import gzip
import multiprocessing
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import WIRELEX, measured

FLOWS = 5_000_000
FLOWS_PER_FILE = 1_000  # of the rotated folder: an hour of a small site
ORIGINALS = "logs/zeek/rita"
FIELDS = (
    *("ts", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto", "service", "duration", "orig_bytes"),
    *("resp_bytes", "conn_state", "local_orig", "local_resp", "missed_bytes", "history", "orig_pkts", "orig_ip_bytes"),
    *("resp_pkts", "resp_ip_bytes", "tunnel_parents"),
)
HEADER = "#separator \\x09\n#path\tconn\n#fields\t" + "\t".join(FIELDS) + "\n"
POLARS = """
import pathlib, sys, polars as pl
path = pathlib.Path(sys.argv[1])
options = dict(separator="\\t", comment_prefix="#", has_header=False, null_values="-", quote_char=None)
print(sum(pl.read_csv(file, **options).height for file in (sorted(path.iterdir()) if path.is_dir() else [path])))
"""
READ_ONLY = """
import sys
from wirelex.readers.traffic import read_traffic
from wirelex.schema.ledger import Ledger
print(sum(batch.flows.height for batch in read_traffic(sys.argv[1], Ledger(), columns=())))
"""


def build(path: Path, flows: int, data: Path, rotated: bool) -> None:
    import polars as pl

    def read(file: Path) -> pl.DataFrame:
        text = gzip.decompress(file.read_bytes())
        names = text.split(b"#fields\t", 1)[1].split(b"\n", 1)[0].decode().split("\t")
        schema = dict.fromkeys(names, pl.String)
        return pl.read_csv(text, separator="\t", comment_prefix="#", has_header=False, schema=schema).select(FIELDS)

    def text_of(rows: pl.DataFrame) -> bytes:
        return rows.write_csv(separator="\t", include_header=False, float_precision=6).encode()

    original = pl.concat(map(read, sorted((data / ORIGINALS).rglob("conn.*.gz")))).cast({"ts": pl.Float64})
    span = original.select((pl.col("ts").max() - pl.col("ts").min()).ceil()).item()
    copies = (
        original.head(flows - done).with_columns(pl.col("ts") + copy * span, pl.col("uid") + str(copy))
        for copy, done in enumerate(range(0, flows, original.height))
    )
    partial = path.with_name(f"{path.name}.partial")
    if rotated:
        partial.mkdir(exist_ok=True)
        for number, rows in enumerate(rows for copy in copies for rows in copy.iter_slices(FLOWS_PER_FILE)):
            (partial / f"conn.{number:06}.log.gz").write_bytes(gzip.compress(HEADER.encode() + text_of(rows), 6))
    else:
        with partial.open("wb") as file:
            file.write(HEADER.encode())
            file.writelines(map(text_of, copies))
    partial.rename(path)


def built(flows: int, options: argparse.Namespace, *, rotated: bool = False) -> Path:
    path = options.cache.resolve() / (f"zeek-{flows}-rotated" if rotated else f"zeek-{flows}.log")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        builder = multiprocessing.Process(target=build, args=(path, flows, options.data, rotated))
        builder.start()
        builder.join()
        if builder.exitcode:
            sys.exit(f"The logs could not be built from {options.data / ORIGINALS}.")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public data")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "wirelex-benchmark"))
    parser.add_argument("--flows", type=int, default=FLOWS, help="in the largest log; the others have a tenth")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    tenth = options.flows // 10
    logs = [
        ("one file", tenth, built(tenth, options)),
        ("gzipped, rotated", tenth, built(tenth, options, rotated=True)),
        ("one file", options.flows, built(options.flows, options)),
    ]
    measured([WIRELEX, "detect", str(built(FLOWS_PER_FILE, options))], 1)  # compiles the kernels
    print("| Log | Flows | Program | Wall s | CPU s | Peak MB | Flows/s | Times Polars' time |\n" + "| --- " * 8 + "|")
    for form, flows, path in logs:
        commands = {
            "Polars `read_csv`": [sys.executable, "-c", POLARS, str(path)],
            "wirelex, reading and sorting": [sys.executable, "-c", READ_ONLY, str(path)],
            "`wirelex detect`": [WIRELEX, "detect", str(path), "--format", "jsonl"],
        }
        runs = {name: measured(command, options.repeats) for name, command in commands.items()}
        peer = next(iter(runs.values()))
        for name, run in runs.items():
            costs = f"{run.wall:.2f} | {run.cpu:.2f} | {run.megabytes:.0f} | {flows / run.wall:,.0f}"
            print(f"| {form} | {flows:,} | {name} | {costs} | {run.wall / peer.wall:.1f} |", flush=True)


if __name__ == "__main__":
    main()

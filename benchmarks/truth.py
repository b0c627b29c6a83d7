"""Detection on other people's networks: each file of TRUTH.tsv, scored by a model that never saw its network.

python -m benchmarks.truth DATA --folds FOLDER
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

import wirelex
from tools.build_characters import characters_without
from tools.folds import fold_of
from wirelex.readers.traffic import read_traffic
from wirelex.schema.addresses import PRIVATE, within
from wirelex.schema.flows import HOUR
from wirelex.schema.incidents import Incident
from wirelex.schema.kinds import Severity
from wirelex.schema.ledger import Ledger

MODES = {"behaviours alone": ["model"], "model alone": ["behaviours"], "both": []}
MOST_INCIDENTS = 3


@dataclass
class Outcome:
    found: int = 0
    missed: list[str] = field(default_factory=list)
    false: dict[str, int] = field(default_factory=dict)  # incidents of medium or above, by benign file
    low: dict[str, int] = field(default_factory=dict)


def truth_of(data: Path) -> dict[str, list[tuple[str, str]]]:
    """The attacks, as kind and host, in each file. A benign file has none."""
    attacks = defaultdict(list)
    with (data / "TRUTH.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            attacks[row["file"]] += [] if row["kind"] == "none" else [(row["kind"], row["host"])]
    return attacks


def serious(incidents: list[Incident]) -> list[Incident]:
    return [incident for incident in incidents if incident.severity is not Severity.LOW]


def is_found(incidents: list[Incident], kind: str, host: str) -> bool:
    named = [each for each in serious(incidents) if each.kind == kind and host in (each.source, each.target)]
    return 1 <= len(named) <= MOST_INCIDENTS


def incidents_in(data: Path, name: str, folds: Path | None, disable: list[str]) -> list[Incident]:
    if folds is None:
        return wirelex.detect(data / name, disable=disable, ledger=Ledger()).incidents
    fold = fold_of(data / name)
    with characters_without(fold, data):
        return wirelex.detect(data / name, model=folds / f"fold{fold}.wlx", disable=disable, ledger=Ledger()).incidents


def host_hours(path: Path) -> float:
    """The private hosts that opened a flow (at least one), times the hours that the file spans."""
    ledger = Ledger()
    senders = [
        batch.flows.filter(within("src", PRIVATE)).select("src_hi", "src_lo").unique()
        for batch in read_traffic([path], ledger, for_detection=False, columns=())
    ]
    if ledger.failed:
        raise SystemExit(f"{path}: {ledger.failed[0].error}")
    starts_span = (ledger.last_time or 0) - (ledger.first_time or 0)
    # A few captures were joined from recordings years apart.
    return max(pl.concat(senders).n_unique(), 1) * min(starts_span / HOUR, 24)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path, help="holds fold0.wlx to fold2.wlx; default: use the packaged model")
    parser.add_argument("--mode", choices=MODES, action="append")
    parser.add_argument("--verbose", action="store_true", help="print every incident")
    options = parser.parse_args()

    truth = truth_of(options.data)
    benign = [name for name, attacks in truth.items() if not attacks]
    exposure = sum(host_hours(options.data / name) for name in benign)
    for mode in options.mode or MODES:
        outcome = Outcome()
        for name, attacks in truth.items():
            incidents = incidents_in(options.data, name, options.folds, MODES[mode])
            for incident in incidents if options.verbose else ():
                print(
                    f"  {Path(name).name}: {incident.severity} {incident.kind}: {incident.summary}", *incident.detectors
                )
            outcome.found += sum(is_found(incidents, *attack) for attack in attacks)
            outcome.missed += [f"{kind} in {name}" for kind, host in attacks if not is_found(incidents, kind, host)]
            if not attacks:
                outcome.false[name] = len(serious(incidents))
                outcome.low[name] = len(incidents) - outcome.false[name]
        report(mode, outcome, exposure)


def report(mode: str, outcome: Outcome, exposure: float) -> None:
    print(f"{mode}: found {outcome.found} of {outcome.found + len(outcome.missed)} attacks")
    print(*(f"  missed: {attack}\n" for attack in outcome.missed), sep="", end="")
    for severity, counts in (("medium or above", outcome.false), ("low", outcome.low)):
        files = [name for name, count in counts.items() if count]
        total = sum(counts.values())
        print(
            f"  {severity}: {total} incidents in {len(files)} of {len(counts)} benign files, "
            f"{total / exposure:.4f} per host-hour of {exposure:.0f}",
            *files,
        )


if __name__ == "__main__":
    main()

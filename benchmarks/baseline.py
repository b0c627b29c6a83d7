"""What a baseline finds, and at what cost: python -m benchmarks.baseline public|generated|speed|size

public     on public logs: false alarms, added cases against isolation forests, and attacks hidden in the learning data
generated  the same on a made-up office, which is where the settings were chosen
speed      learning and detecting against plain `detect`
size       the file of 10,000 busy hosts
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import wirelex
from benchmarks import baseline_cases as cases
from benchmarks.baseline_cases import Case, Site
from benchmarks.baseline_forest import Forest, threshold_for
from synth import sites
from wirelex.baselines.budget import poisson_interval
from wirelex.schema.incidents import Incident

DATA = Path(__file__).parents[2] / "shared" / "data"
FINDERS = ("baseline", "no baseline", "forest", "forest with counts", "the same, flagging 1% of flows")


def detection(places: Iterable[Site], folder: Path, repeats: int) -> None:
    alarms, found, hidden, total = [], [], [], Counter[str]()
    file = folder / "site.wlx"
    for site in places:
        learned = wirelex.baseline(site.learning, file)
        false = [each for each in wirelex.detect(site.later, baseline=file).incidents if "baseline" in each.detectors]
        alarms.append((site.name, f"{learned.baseline.threshold:.1f}", *_rate(len(false), site.host_days)))
        total.update(alarms=len(false), host_days=site.host_days)
        for kind, counts in _found(site, file, len(false), repeats).items():
            found.append((site.name, kind, *(f"{counts[finder]}/{repeats}" for finder in FINDERS)))
            total.update(counts, cases=repeats)
        hidden += [(site.name, *row) for row in _hidden(site, file)]
    alarms.append(("all", "", *_rate(total["alarms"], total["host_days"])))
    found.append(("all", "", *(f"{total[finder] / total['cases']:.0%}" for finder in FINDERS)))
    _show(("Site", "Threshold", "Host-days", "False alarms", "Per host per day (95% interval)"), alarms)
    _show(("Site", "Case", *FINDERS), found)
    _show(("Site", "Hidden attack", "Reported in learning", "Found later", "Without a baseline"), hidden)


def _found(site: Site, file: Path, false_alarms: int, repeats: int) -> dict[str, Counter[str]]:
    """A forest gets its threshold from the later part itself, at the baseline's false alarms."""
    forests = {name: Forest(site.learning, site.hosts, counting="counts" in name) for name in FINDERS[2:4]}
    limits = {name: threshold_for(forest.scores(site.later), false_alarms) for name, forest in forests.items()}
    forests[FINDERS[4]] = forests[FINDERS[3]]
    limits[FINDERS[4]] = forests[FINDERS[4]].scores(site.later)["score"].quantile(0.99)
    callers = [host for host in site.hosts if host in site.learning["src_ip"]]
    random = np.random.default_rng(0)
    added = [
        (kind, make(site, str(random.choice(callers)), random, cases.moment_in(site.later, random)))
        for kind, make in cases.ANOMALIES.items()
        for _ in range(repeats)
    ]
    # Each case goes, with the hours of traffic around it, into a week of its own. A baseline knows no dates.
    weeks = []
    for week, (_, case) in enumerate(added):
        near = site.later.filter((pl.col("start") - case.flows["start"][0]).abs() < pl.duration(hours=2))
        weeks.append(pl.concat([near, case.flows]).with_columns(pl.col("start", "end") + pl.duration(weeks=week)))
    found = {kind: Counter[str]() for kind in cases.ANOMALIES}
    for finder, baseline in (("baseline", file), ("no baseline", None)):
        incidents = wirelex.detect(pl.concat(weeks), baseline=baseline).incidents
        for kind, case in added:
            found[kind][finder] += bool(_naming(incidents, case))
    for name, forest in forests.items():
        for kind, case in added:
            found[kind][name] += forest.scores(case.flows)["score"].max() > limits[name]
    return found


def _hidden(site: Site, file: Path) -> Iterable[tuple[str, ...]]:
    for name, earlier, case in cases.hidden_attacks(site, np.random.default_rng(0)):
        learned = wirelex.baseline(pl.concat([site.learning, earlier]), file)
        reported = _naming(learned.detection.incidents, Case(case.host, case.peer, earlier))
        told = reported or ("named" if case.peer and case.peer in str(learned.facts) else None)
        yield name, *(kind or "no" for kind in (told, *(_incident_of(case, site.later, each) for each in (file, None))))


def _incident_of(case: Case, traffic: pl.DataFrame, file: Path | None) -> str | None:
    return _naming(wirelex.detect(pl.concat([traffic, case.flows]), baseline=file).incidents, case)


def _naming(incidents: Iterable[Incident], case: Case) -> str | None:
    """The kind of the worst incident that shows a flow of the case in its evidence."""
    flows = set(case.flows.select("src_ip", "dst_ip", "dst_port").rows())
    for incident in incidents:
        if any((sample.src_ip, sample.dst_ip, sample.dst_port) in flows for sample in incident.evidence.samples):
            return incident.kind
    return None


def speed(folder: Path, repeats: int) -> None:
    file, rows = folder / "site.wlx", []
    for desks, visits, form in ((300, 600, "csv"), (300, 600, "parquet"), (10_000, 30, "csv")):
        learning, later = folder / f"learning.{form}", folder / f"later.{form}"
        for path, first_day in ((learning, 0), (later, 2)):
            traffic = sites.office(desks, 2, first_day=first_day, visits=visits)
            traffic.write_csv(path) if form == "csv" else traffic.write_parquet(path)
        runs = {
            "detect learning": partial(wirelex.detect, learning),
            "learn": partial(wirelex.baseline, learning, file),
            "detect": partial(wirelex.detect, later),
            "with baseline": partial(wirelex.detect, later, baseline=file),
        }
        if not rows:  # kernels and libraries load once
            wirelex.baseline(sites.office(), file)
        times = [{name: _seconds(run) for name, run in runs.items()} for _ in range(repeats)]
        took = {name: median(each[name] for each in times) for name in runs}
        learns, slower = took["detect learning"] / took["learn"], took["with baseline"] / took["detect"] - 1
        rows.append(
            (
                f"{desks:,}",
                f"{len(traffic):,}, {form}",
                f"{took['detect']:.1f} s",
                f"{learns:.2f}",
                f"{slower:+.0%}",
                f"{file.stat().st_size / 1e6:.1f} MB",
            )
        )
    _show(("Desks", "Flows", "detect", "Speed of learning / detect", "Time with a baseline", "File"), rows)


def size(folder: Path) -> None:
    """A day at a time, until the table of peers is full and the file can grow little more."""
    file, rows = folder / "site.wlx", []
    for day in range(3):
        traffic = sites.office(10_000, 1, first_day=day, visits=300)
        learned = wirelex.baseline(
            traffic, file, start_from=file if day else None, disable=["model", "behaviours"]
        ).baseline
        peers = len(learned.counts.tables["peers"])
        rows.append((str(day + 1), f"{learned.flows:,}", f"{peers:,}", f"{file.stat().st_size / 1e6:.1f} MB"))
    _show(("Days", "Flows learned", "Rows of peers", "File"), rows)


def _seconds(run: Callable[[], object]) -> float:
    """Of processor time, on all threads."""
    began = time.process_time()
    run()
    return time.process_time() - began


def _rate(count: int, host_days: float) -> tuple[str, str, str]:
    low, high = (end / host_days for end in poisson_interval(count))
    return f"{host_days:.2f}", str(count), f"{count / host_days:.2f} ({low:.2f} to {high:.2f})"


def _show(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> None:
    for row in (header, ("---",) * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=("public", "generated", "speed", "size"))
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of public data")
    parser.add_argument("--repeats", type=int, help="cases of each kind at each site (20), or timed runs (3)")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        if options.part == "speed":
            speed(Path(folder), options.repeats or 3)
        elif options.part == "size":
            size(Path(folder))
        else:
            places = cases.public_sites(options.data) if options.part == "public" else cases.generated_sites()
            detection(places, Path(folder), options.repeats or 20)


if __name__ == "__main__":
    main()

"""The sites of the baseline benchmark, and the cases that are added to their traffic."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import wirelex
from synth import sites
from wirelex.readers.rows import read_rows
from wirelex.schema.public import to_public

COLUMNS = sites.flows([0], "10.0.0.1", "10.0.0.2", 1).schema | {"icmp_type": pl.Int64}
_PORTS = (21, 25, 1080, 1883, 3306, 4444, 5432, 5555, 6379, 6667, 8291, 9001, 9200, 27017, 31337, 50050)
_MARGIN = timedelta(minutes=30)


@dataclass(frozen=True)
class Site:
    name: str
    hosts: tuple[str, ...]  # at home
    learning: pl.DataFrame
    later: pl.DataFrame
    attacks: pl.DataFrame | None = None  # the flows that the log's labels call attacks

    @property
    def host_days(self) -> float:
        return len(self.hosts) * (self.later["start"].max() - self.later["start"].min()) / timedelta(days=1)

    @property
    def split(self) -> datetime:
        return self.later["start"].min()


@dataclass(frozen=True)
class Case:
    host: str
    peer: str
    flows: pl.DataFrame


def public_sites(data: Path) -> Iterator[Site]:
    labelled = data / "flows/zeek-labelled"
    server = _table(data / "logs/zeek/rita/missing_host")
    yield _site("missing_host", "64.225.56.201", server, 48)
    for name, host, file in (
        ("IoT-23 8-1", "192.168.100.113", "CTU-IoT-Malware-Capture-8-1conn.log.labeled.csv"),
        ("Zeek 008", "147.32.81.167", "008-zeek-mixed.conn.log.labeled"),
        ("Zeek 010", "147.32.83.234", "010-zeek-mixed.conn.log.labeled"),
    ):
        rows, label = _table(labelled / file), pl.col("label")
        attacks = rows.filter(~label.is_in(["Benign", "Background"])).drop("label")
        yield _site(name, host, rows.filter(label == "Benign").drop("label"), 12, attacks)


def generated_sites() -> Iterator[Site]:
    hosts = (*map(sites.desk, range(10)), sites.RESOLVER, sites.FILE_SERVER, sites.WEB_SERVER, sites.PRINTER)
    for days in (2, 7):
        learning, later = _typed(sites.office(10, days)), _typed(sites.office(10, 2, first_day=days))
        yield Site(f"office, {days} days", hosts, learning, later)


def new_service(site: Site, host: str, random: np.random.Generator, start: datetime) -> Case:
    """One to five small sessions, minutes apart, on a port that is new to the host. One in four is inbound."""
    peer, port = _stranger(random), random.choice([port for port in _PORTS if port not in _ports(site, host)])
    ends = (peer, host) if random.random() < 0.25 else (host, peer)
    seconds = _paced(random, random.integers(1, 6))
    sent, received = random.integers(300, 20_000, (2, len(seconds)))
    return Case(host, peer, _typed(sites.flows(seconds, *ends, int(port), sent=sent, received=received, epoch=start)))


def unusual_upload(site: Site, host: str, random: np.random.Generator, start: datetime) -> Case:
    """5 to 40 MB, less than the exfiltration detector needs, in up to six pieces, on the host's commonest service."""
    peer, seconds = _stranger(random), _paced(random, random.integers(1, 7))
    size = np.exp(random.uniform(np.log(5e6), np.log(40e6))) / len(seconds)
    protocol, port, _ = _commonest(site, host)
    return Case(
        host,
        peer,
        _typed(sites.flows(seconds, host, peer, port, sent=size, protocol=protocol, lasting=20.0, epoch=start)),
    )


def rare_destination(site: Site, host: str, random: np.random.Generator, start: datetime) -> Case:
    """One to five flows of the host's commonest service, of its own usual sizes, to a new address at a new hour.

    The hour is the one of the later part in which the host had used that service least.
    """
    protocol, port, usual = _commonest(site, host)
    busy = dict(usual["start"].dt.hour().value_counts().rows())
    starts = [start, *(moment_in(site.later, random) for _ in range(30))]
    start = min(starts, key=lambda start: busy.get(start.hour, 0))
    peer, seconds = _stranger(random), _paced(random, random.integers(1, 6))
    like = usual.sample(len(seconds), with_replacement=True, seed=random.integers(2**31)).fill_null(0)
    flows = sites.flows(
        seconds, host, peer, port, sent=like["fwd_bytes"], received=like["bwd_bytes"], protocol=protocol, epoch=start
    )
    return Case(host, peer, _typed(flows))


ANOMALIES: dict[str, Callable[[Site, str, np.random.Generator, datetime], Case]] = {
    "new service": new_service,
    "unusual upload": unusual_upload,
    "rare destination": rare_destination,
}


def hidden_attacks(site: Site, random: np.random.Generator) -> Iterator[tuple[str, pl.DataFrame, Case]]:
    """Attacks by name: flows that make 2% of the learning data, and the same attack later."""
    count, host = round(len(site.learning) * 0.02 / 0.98), site.hosts[0]
    first = site.learning["start"].min()
    length = (site.split - first).total_seconds()
    if site.attacks is not None:
        earlier = site.attacks.filter(pl.col("start") < site.split).sample(count, seed=0)
        yield "the log's own", earlier, Case(host, "", site.attacks.filter(pl.col("start") >= site.split))
    protocol, port, _ = _commonest(site, host)
    later_start = site.split + _MARGIN
    for name, seconds, later, options in (
        ("beacon throughout", np.linspace(0, length, count), np.arange(40) * 300.0, {"port": 443}),
        ("guessing", length / 2 + np.arange(count) * 4.0, np.arange(40) * 4.0, {"port": 22, "received": 2500}),
        ("back door, one spell", length / 2 + random.uniform(0, 3000, count), _paced(random, 3), {"port": 6667}),
        ("back door, scattered", random.uniform(0, length, count), _paced(random, 3), {"port": 6667}),
        ("upload, one spell", length / 2 + random.uniform(0, 3000, count), _paced(random, count, 3000 / count),
            {"port": port, "protocol": protocol, "sent": 30e6 / count}),
    ):  # fmt: skip
        peer = _stranger(random)
        if name.startswith("back door"):  # a person's sessions differ in size
            earlier = sites.flows(seconds, host, peer, sent=random.lognormal(7.5, 1, count), epoch=first, **options)
        else:
            earlier = sites.flows(seconds, host, peer, epoch=first, **options)
        yield (
            name,
            _typed(earlier),
            Case(host, peer, _typed(sites.flows(later, host, peer, epoch=later_start, **options))),
        )


def moment_in(rows: pl.DataFrame, random: np.random.Generator) -> datetime:
    first, last = rows["start"].min(), rows["start"].max() - _MARGIN
    return first + (last - first) * random.random()


def _table(path: Path) -> pl.DataFrame:
    rows = pl.concat(read_rows(path, wirelex.Ledger()), how="diagonal_relaxed").sort("start")
    return _typed(to_public(rows)).hstack(rows.select(pl.col("^label$")))


def _typed(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(
        [
            pl.Schema(COLUMNS).to_frame(),
            rows.select(pl.col(name).cast(dtype) for name, dtype in COLUMNS.items() if name in rows),
        ],
        how="diagonal",
    )


def _site(name: str, host: str, rows: pl.DataFrame, hours: int, attacks: pl.DataFrame | None = None) -> Site:
    is_early = pl.col("start") < pl.col("start").min() + timedelta(hours=hours)
    return Site(name, (host,), rows.filter(is_early), rows.filter(~is_early), attacks)


def _stranger(random: np.random.Generator) -> str:
    return ".".join(map(str, (random.integers(11, 100), *random.integers(1, 255, 3))))


def _paced(random: np.random.Generator, count: int, gap: float = 180) -> np.ndarray:
    return np.cumsum([0, *random.exponential(gap, count - 1)])


def _ports(site: Site, host: str) -> set[int]:
    own = site.learning.filter((pl.col("src_ip") == host) | ((pl.col("dst_ip") == host) & (pl.col("bwd_bytes") > 0)))
    return set(own["dst_port"])


def _commonest(site: Site, host: str) -> tuple[int, int, pl.DataFrame]:
    """The protocol, port and flows of the TCP or UDP service that the host used most."""
    own = site.learning.filter(pl.col("src_ip") == host, pl.col("protocol").is_in([6, 17]))
    protocol, port, _ = own.group_by("protocol", "dst_port").len().sort("len", "dst_port").row(-1)
    return protocol, port, own.filter(protocol=protocol, dst_port=port)

"""Days of a whole site as a flow table, made in columns: far more hosts and hours than packets could be made for."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import polars as pl

from synth.traffic import TCP, UDP

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
HOUR, DAY = 3600, 86400
RESOLVER, FILE_SERVER, WEB_SERVER, PRINTER = "10.0.0.1", "10.0.0.5", "10.0.0.10", "10.0.0.20"
_CLOCK, _MAKER = "198.51.100.251", "198.51.100.77"
_SITES, _NETWORKS = 5000, 300

Each = Sequence | np.ndarray | pl.Series | str | int | float  # one value for all flows, or one for each


def flows(
    seconds: Sequence[float] | np.ndarray,
    source: Each,
    target: Each,
    port: Each,
    *,
    sent: Each = 900,
    received: Each = 6000,
    protocol: int = TCP,
    lasting: Each = 2.0,
    answered: bool = True,
    epoch: datetime = MONDAY,
) -> pl.DataFrame:
    """Connections that open so many seconds after `epoch`, in the columns that `wirelex flows` writes."""
    given = {"src_ip": source, "dst_ip": target, "dst_port": port, "sent": sent, "got": received, "lasting": lasting}
    rows = pl.DataFrame({"at": np.asarray(seconds, float)}).with_columns(
        (pl.lit(value) if np.isscalar(value) else pl.Series(value)).alias(name) for name, value in given.items()
    )
    start = pl.lit(epoch) + pl.duration(microseconds=(pl.col("at") * 1e6).cast(pl.Int64))
    forward, backward = (pl.col(name).cast(pl.Int64) * answered for name in ("sent", "got"))
    handshake, headers = (3, 52) if protocol == TCP else (0, 28)
    fwd_packets, bwd_packets = forward // 1400 + 1 + handshake * answered, (backward // 1400 + 1 + handshake) * answered
    return rows.select(
        start=start,
        end=start + pl.duration(microseconds=(pl.col("lasting") * 1e6).cast(pl.Int64)),
        src_ip="src_ip",
        src_port=(pl.col("at") * 1e6).cast(pl.Int64) % 28001 + 32768,
        dst_ip="dst_ip",
        dst_port=pl.col("dst_port").cast(pl.Int64),
        protocol=pl.lit(protocol, pl.Int64),
        fwd_packets=fwd_packets,
        bwd_packets=bwd_packets,
        fwd_bytes=forward,
        bwd_bytes=backward,
        fwd_ip_bytes=forward + fwd_packets * headers,
        bwd_ip_bytes=backward + bwd_packets * headers,
        state=pl.lit(("closed" if protocol == TCP else "answered") if answered else "unanswered"),
        dialect=pl.lit("zeek"),
    )


def desk(number: int) -> str:
    return f"10.{1 + number // 50_000}.{number // 200 % 250}.{20 + number % 200}"


def office(desks: int = 10, days: float = 3, *, first_day: int = 0, visits: int = 300, seed: int = 0) -> pl.DataFrame:
    """Desks that browse from 8 to 18 h, `visits` times a day each, with their servers and a printer."""
    random = np.random.default_rng([seed, first_day])
    names = pl.Series(list(map(desk, range(desks))))

    def times(a_day: float, *, at_work: bool = True) -> np.ndarray:
        count = random.poisson(a_day * np.ceil(days))
        hours = random.uniform(8, 18, count) if at_work else random.uniform(0, 24, count)
        seconds = random.integers(0, np.ceil(days), count) * DAY + hours * HOUR
        return first_day * DAY + seconds[seconds < days * DAY]

    def by_desks(
        a_day: float, target: Each | None, port: int, sent: int, received: int, **options: int
    ) -> pl.DataFrame:
        seconds = times(a_day * desks)
        sizes = random.lognormal(0, 1.3, (2, len(seconds)))
        source = names.gather(random.integers(0, desks, len(seconds)))
        target = target or _websites().gather(np.minimum(random.zipf(1.25, len(seconds)), 10**9) % _SITES)
        return flows(
            seconds, source, target, port, sent=sent * (0.3 + sizes[0]), received=received * (0.3 + sizes[1]), **options
        )

    def clock_of(hosts: pl.Series) -> pl.DataFrame:
        seconds = times(24 * len(hosts), at_work=False)
        source = hosts.gather(random.integers(0, len(hosts), len(seconds)))
        return flows(seconds, source, _CLOCK, 123, sent=48, received=48, protocol=UDP)

    odd = times(0.2 * desks)  # people do try new things
    parts = [
        by_desks(visits, None, 443, 2000, 30_000),
        by_desks(visits / 20, None, 80, 500, 8000),
        by_desks(visits / 3, RESOLVER, 53, 30, 90, protocol=UDP),
        by_desks(visits / 20, FILE_SERVER, 445, 20_000, 60_000),
        by_desks(visits / 20, WEB_SERVER, 443, 1500, 20_000),
        by_desks(1, PRINTER, 9100, 100_000, 100),
        flows(
            odd,
            names.gather(random.integers(0, desks, len(odd))),
            _MAKER,
            random.choice([22, 993, 5222, 8080, 8443], len(odd)),
        ),
        flows(times(12, at_work=False), PRINTER, _MAKER, 443),
        clock_of(pl.concat([names, pl.Series([FILE_SERVER, WEB_SERVER, PRINTER])])),
    ]
    return pl.concat(parts).sort("start")


def _websites() -> pl.Series:
    """Popular ones first. They crowd into the networks of a few providers."""
    random = np.random.default_rng(0)
    networks = random.zipf(1.3, _SITES) % _NETWORKS
    hosts = random.integers(1, 255, (_SITES, 2))
    return pl.Series(
        [f"{20 + network // 4}.{network % 4}.{a}.{b}" for network, (a, b) in zip(networks, hosts, strict=True)]
    )

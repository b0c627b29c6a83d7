"""Floods: of connections from one host or from spoofed ones, of packets, and of answers that nobody asked for."""

from dataclasses import replace

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import SOURCE, TARGET, Behaviour, Episode, Story
from wirelex.detection.traits import DROWNED, IS_ICMP, IS_TCP, IS_UDP, IS_WEB, NO_HANDSHAKE, PORT
from wirelex.language.history import Watch
from wirelex.schema.flows import DAY, MINUTE, SECOND
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind

_MEMORY_SECONDS = 5
_CONNECTIONS_A_SECOND = 80
_PAUSE = 15 * MINUTE
_FUTILE = pl.col("opens") & (pl.col("failed") | NO_HANDSHAKE)
_OUTGOING = pl.col("from_home") & ~pl.col("to_home")
_RATE = pl.col("recent") / _MEMORY_SECONDS
# A report that covers a long time counts for its busiest moment at most, taken as its mean.
_BURST_SECONDS = 2
_BURST = pl.col("fwd_packets") * (_BURST_SECONDS / pl.col("seconds").clip(_BURST_SECONDS))
# Services whose answers are far larger than the question. Port 0 stands for the fragments of such answers.
_AMPLIFIERS = (0, 17, 19, 53, 69, 111, 123, 137, 161, 177, 389, 520, 1434, 1900, 3283, 3702, 5353, 5683, 11211, 37810)


def _tell_connections(episode: Episode) -> Story:
    futile = wording.share(episode.totals["futile"], episode.count)
    # An address that is used about once is more likely made up than a machine.
    is_spoofed = (
        episode.distinct("sources") > max(episode.count / 10, 100) and episode.totals["futile"] == episode.count
    )
    return Story(
        f"{wording.sources(episode)}{', probably spoofed,' * is_spoofed} flooded {wording.targets(episode)} on "
        f"{wording.services(episode)}: {wording.rate(episode.count, episode, 'connection attempts')}, "
        f"of which {futile} came to nothing.",
        (
            Observation(
                "connections a second",
                f"{episode.count / max(episode.seconds, 1):,.0f} on average",
                f"under {_CONNECTIONS_A_SECOND}",
            ),
            Observation("attempts that came to nothing", futile, "few"),
        ),
    )


def _tell_packets(episode: Episode) -> Story:
    rate = f"{episode.peaks['burst'] / _BURST_SECONDS:,.0f}"
    return Story(
        f"{wording.sources(episode)} flooded {wording.targets(episode)} on {wording.services(episode)} "
        f"with up to {rate} packets a second, for {wording.lasting(episode)}.",
        (Observation("one-way packets a second", rate, "a few"),),
    )


def _tell_reflection(episode: Episode) -> Story:
    ports = sorted({row["src_port"] for row in episode.samples if row["src_port"]})
    services = f" (from UDP port {', '.join(map(str, ports))})" if ports else ""
    return Story(
        f"{wording.sources(episode)} sent {wording.targets(episode)} answers that it never asked for{services}: "
        f"{wording.rate(episode.totals['packets'], episode, 'packets')}. They are reflectors; the attacker is hidden.",
        (
            Observation("hosts that answered unasked", str(episode.varieties["sources"]), "none"),
            Observation("their payload", wording.size(episode.totals["bytes"]), "none"),
        ),
    )


CONNECTION_FLOOD = Behaviour(
    name="connection-flood",
    kind=Kind.FLOOD,
    technique="T1499",
    stream="openings",
    about=TARGET,
    where=(_FUTILE | (pl.col("opens") & IS_TCP & IS_WEB)) & ~DROWNED,
    watch=Watch(["src", "dst", "protocol", "dst_port"], _MEMORY_SECONDS * SECOND),
    trips=_RATE > _CONNECTIONS_A_SECOND,
    totals={"futile": _FUTILE},
    pause=_PAUSE,
    tell=_tell_connections,
)

DISTRIBUTED_FLOOD = replace(
    CONNECTION_FLOOD,
    name="distributed-flood",
    technique="T1498.001",
    where=_FUTILE & ~_OUTGOING,  # a popular server has many connections too, but they get somewhere
    watch=Watch(["dst", "protocol", "dst_port"], _MEMORY_SECONDS * SECOND),
)

REFLECTED_FLOOD = Behaviour(
    name="reflected-flood",
    kind=Kind.FLOOD,
    technique="T1498.002",
    stream="openings",
    about=TARGET,
    where=IS_UDP & pl.col("failed") & pl.col("src_port").is_in(_AMPLIFIERS),
    watch=Watch(["dst"], 10 * SECOND, {"packets": _BURST, "bytes": pl.col("sent")}, {"reflectors": pl.col("src")}),
    trips=(pl.col("reflectors") > 9) & ((pl.col("packets") > 2000) | (pl.col("bytes") > 200_000)),
    totals={"packets": pl.col("fwd_packets"), "bytes": pl.col("sent")},
    pause=_PAUSE,
    tell=_tell_reflection,
)

_ONE_WAY = pl.col("bwd_packets") * 100 <= pl.col("fwd_packets")
# Video and VPNs may run one way at thousands of packets a second; nothing does so by ICMP, SYN or to a system port.
_MAY_STREAM = ~IS_ICMP & ~IS_TCP & ~(IS_UDP & (PORT < 1024) & ~PORT.is_in([443, 500, 514]))
PACKET_FLOOD = Behaviour(
    name="packet-flood",
    kind=Kind.FLOOD,
    technique="T1498.001",
    stream="openings",
    about=TARGET,
    # Lone empty packets are a scan's, or a flood of connections.
    where=(IS_ICMP | pl.when(IS_TCP).then("failed").otherwise(_ONE_WAY & pl.col("state").is_not_null()))
    & (IS_ICMP | (pl.col("fwd_packets") > 8) | (pl.col("sent") > 200)),
    watch=Watch(["dst", _MAY_STREAM], _BURST_SECONDS * SECOND, {"burst": _BURST}),
    trips=pl.col("burst") / _BURST_SECONDS > pl.when(_MAY_STREAM).then(4000).otherwise(400),
    peaks={"burst": pl.col("burst")},
    pause=_PAUSE,
    tell=_tell_packets,
)


def _by_direction(flood: Behaviour) -> tuple[Behaviour, Behaviour]:
    """A flood that leaves the site is about its sender: a bot is one matter all day, whomever it is aimed at."""
    return replace(flood, where=flood.where & ~_OUTGOING), replace(
        flood, where=flood.where & _OUTGOING, about=SOURCE, pause=DAY
    )


FLOODS = (
    REFLECTED_FLOOD,
    *_by_direction(CONNECTION_FLOOD),
    DISTRIBUTED_FLOOD,
    *_by_direction(PACKET_FLOOD),
    # A flow that turns into a flood after its opening shows only when it is finished.
    *_by_direction(replace(PACKET_FLOOD, stream="flows")),
)

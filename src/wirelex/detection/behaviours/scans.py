"""Scans: of one host's ports, of a network's hosts, by many hands, and the Internet's constant background."""

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import SOURCE, TARGET, Behaviour, Episode, Story
from wirelex.detection.traits import DROWNED, IS_TCP, IS_UDP, IS_WEB, NO_HANDSHAKE, PORT, icmp_type_in
from wirelex.language.history import Watch, fingerprint
from wirelex.schema.addresses import IPV4_PREFIX
from wirelex.schema.flows import DAY, HOUR, MINUTE
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind, Severity

_WELL_KNOWN = PORT < 1024
# An answer whose question was not recorded: from a service's port to a client's.
_STRAY_ANSWER = (pl.col("src_port") < 1024) & ~_WELL_KNOWN
_TRACEROUTE = IS_UDP & PORT.is_between(33434, 33534)
_SMALL = pl.col("fwd_packets").is_between(1, 8) & (pl.col("sent") <= 200 * pl.col("fwd_packets"))
_BRIEF = pl.col("opens") & _SMALL & ~DROWNED & ~pl.col("in_background")
_ANSWERED = pl.col("state").is_in(["half-open", "open", "closed", "reset", "answered"])

_PROBE = _BRIEF & (IS_TCP | IS_UDP) & (pl.col("failed") | NO_HANDSHAKE) & ~_STRAY_ANSWER & ~_TRACEROUTE
# A connect scan's visits to open ports succeed, and say nothing.
_PROBE_OR_KNOCK = _PROBE | (_BRIEF & IS_TCP & (pl.col("sent") == 0) & pl.col("state").is_in(["closed", "reset"]))
_PING = pl.col("opens") & icmp_type_in([8, 13, 17], [128])  # echo, timestamp and address-mask requests
# The /24 of an IPv4 address, or the /64 of an IPv6 one.
_SUBNET = fingerprint("dst_hi", pl.when(pl.col("dst_lo") // 2**32 == IPV4_PREFIX >> 32).then(pl.col("dst_lo") // 256))
_OUTCOMES = {"answered": _ANSWERED}


def _unanswered(episode: Episode) -> Observation:
    failed = wording.share(episode.count - episode.totals["answered"], episode.count)
    return Observation("attempts refused or unanswered", failed, "few")


def _tell_ports(episode: Episode) -> Story:
    ports, opened = episode.varieties["ports"], episode.distinct("open")
    found = f"{opened:,} answered as open" if opened else "none answered as open"
    return Story(
        f"{wording.sources(episode)} probed {ports} ports of {wording.targets(episode)} "
        f"in {wording.lasting(episode)}; {found}.",
        (Observation("ports tried", str(ports), "a few"), _unanswered(episode)),
    )


def _tell_hosts(episode: Episode) -> Story:
    return Story(
        f"{wording.sources(episode)} swept {wording.targets(episode)} on {wording.services(episode)} "
        f"in {wording.lasting(episode)}.",
        (Observation("hosts tried", str(episode.varieties["targets"]), "a few, which answer"), _unanswered(episode)),
    )


def _tell_background(episode: Episode) -> Story | None:
    if episode.distinct("ports") < 3:
        return None  # clients of a service that is down
    return Story(
        f"{wording.sources(episode)} outside probed {wording.services(episode)} of {wording.targets(episode)} "
        f"in {wording.lasting(episode)}, as happens to any public address.",
        (Observation("outside hosts that probed", str(episode.varieties["sources"]), "thousands a day, if public"),),
        Severity.LOW,
    )


_OPEN_PORTS = {"open": pl.when(_ANSWERED).then(PORT)}

PORT_SCAN = Behaviour(
    name="port-scan",
    kind=Kind.SCAN,
    technique="T1046",
    stream="openings",
    about=SOURCE,
    where=_PROBE_OR_KNOCK,
    watch=Watch(
        ["src", "dst", "protocol"], 6 * HOUR, distinct={"ports": PORT, "low_ports": pl.when(_WELL_KNOWN).then(PORT)}
    ),
    # Calls and games try dozens of high UDP ports to get through address translation.
    trips=(pl.col("low_ports") > 9) | (pl.col("ports") > pl.when(IS_TCP).then(24).otherwise(99)),
    totals=_OUTCOMES,
    varieties=_OPEN_PORTS,
    pause=6 * HOUR,
    tell=_tell_ports,
)

HOST_SWEEP = Behaviour(
    name="host-sweep",
    kind=Kind.SCAN,
    technique="T1046",
    stream="openings",
    about=SOURCE,
    where=_PROBE_OR_KNOCK,
    watch=Watch(["src", "protocol", "dst_port", _SUBNET], 2 * HOUR, distinct={"hosts": pl.col("dst")}),
    # A host that is cut off fails against many neighbouring servers of one provider.
    trips=pl.col("hosts") > pl.when(IS_WEB & ~pl.col("to_home")).then(60).when("to_home").then(14).otherwise(29),
    totals=_OUTCOMES,
    pause=6 * HOUR,
    tell=_tell_hosts,
)

# Web, mail and name servers aside, nothing has cause to try a system port all over the Internet.
_WORM_PORT = IS_TCP & _WELL_KNOWN & ~IS_WEB & ~PORT.is_in([25, 53, 853])
WIDE_SWEEP = Behaviour(
    name="wide-sweep",
    kind=Kind.SCAN,
    technique="T1595",
    stream="openings",
    about=SOURCE,
    # File sharing fails against many peers too, but reaches a good part of them.
    where=_PROBE & (_WORM_PORT | (pl.col("src_failed_share") > 0.8)),
    watch=Watch(["src", "protocol", "dst_port"], 30 * MINUTE, distinct={"hosts": pl.col("dst")}),
    trips=pl.col("hosts") > pl.when(_WORM_PORT).then(39).when(IS_WEB | (IS_UDP & ~_WELL_KNOWN)).then(400).otherwise(80),
    totals=_OUTCOMES,
    tell=_tell_hosts,
)

PING_SWEEP = Behaviour(
    name="ping-sweep",
    kind=Kind.SCAN,
    technique="T1018",
    stream="openings",
    about=SOURCE,
    where=_PING,
    # On a local network only the hosts that exist get a ping at all, so answers do not excuse it.
    watch=Watch(["src", _SUBNET], 10 * MINUTE, distinct={"hosts": pl.col("dst")}),
    trips=pl.col("hosts") > 11,
    totals=_OUTCOMES,
    tell=_tell_hosts,
)

DISTRIBUTED_SCAN = Behaviour(
    name="distributed-scan",
    kind=Kind.SCAN,
    technique="T1595",
    stream="openings",
    about=TARGET,
    where=_PROBE & (IS_TCP | _WELL_KNOWN),
    watch=Watch(
        ["dst"],
        5 * MINUTE,
        distinct={
            "ports": PORT,
            "sources": pl.col("src"),
            "sharers": pl.when(pl.col("src_ports") > 2.5).then("src"),  # each takes a part of the ports
        },
    ),
    trips=(pl.col("ports") > 80) & ((pl.col("sharers") > 4) | (pl.col("sources") > 0.6 * pl.col("ports"))),
    totals=_OUTCOMES,
    varieties=_OPEN_PORTS,
    tell=_tell_ports,
)

BACKGROUND_SCANS = Behaviour(
    name="background-scans",
    kind=Kind.SCAN,
    technique="T1595",
    stream="openings",
    about=TARGET,
    where=_PROBE & ~pl.col("from_home"),
    watch=Watch(["dst"], 3 * HOUR, distinct={"sources": pl.col("src"), "ports": PORT}),
    trips=(pl.col("sources") > 5) & (pl.col("ports") > 5),
    pause=DAY,
    background=True,
    tell=_tell_background,
)

SCANS = (PORT_SCAN, HOST_SWEEP, WIDE_SWEEP, PING_SWEEP, DISTRIBUTED_SCAN, BACKGROUND_SCANS)

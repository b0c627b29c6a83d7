"""Beacons: a host that calls one server again and again, by a timer or because it cannot get through."""

from datetime import timedelta
from statistics import median

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import PAIR, Behaviour, Episode, Story
from wirelex.detection.behaviours.passwords import LOGIN_PORTS
from wirelex.detection.traits import CONNECTED, DROWNED, IS_TCP, IS_UDP, IS_WEB, PORT
from wirelex.language.history import Watch
from wirelex.schema.flows import HOUR, MINUTE
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind, Severity
from wirelex.text import duration

# Names, time, addresses, management, logging, NAT traversal, VPNs, telephony and discovery all run on timers.
_HOUSEKEEPING = (53, 67, 68, 123, 137, 138, 161, 162, 500, 514, 546, 547, 853, 1900, 3478, 3544, 4500, 5060, 5353, 5355)
# A call is small and soon over. Keep-alives ride on a connection that stays open.
_CALL = (
    pl.col("opens")
    & ((IS_TCP & (CONNECTED | pl.col("failed"))) | IS_UDP)
    & ~PORT.is_in(_HOUSEKEEPING)
    & ~DROWNED
    & ~pl.col("in_background")
    & ~(pl.col("from_home") & pl.col("to_home"))
    & (pl.col("sent") + pl.col("received") < 50_000)
    & (pl.col("failed") | (pl.col("seconds") < 30))
)
_SIZE = pl.col("sent").log1p()
_ALIKE = pl.col("squares") / pl.col("recent") - (pl.col("sizes") / pl.col("recent")) ** 2 < 0.3**2
_AGE = pl.col("start") - pl.col("since")
_RIPE = (pl.col("streak") >= 12) & (_AGE >= 3 * MINUTE)
# Sleeping for a time give or take half has a jitter of 0.35; calls at random times have one of 1.
_STEADY = _RIPE & (pl.col("jitter") < 0.45) & _ALIKE
# Retries come in bursts as TCP backs off, and have no single period.
_PERSISTENT = IS_TCP & (pl.col("recent") > 60) & (_AGE >= 10 * MINUTE) & (pl.col("stubs") > 0.9 * pl.col("recent"))
_STUB = pl.col("failed") | (~IS_WEB & (pl.col("sent") + pl.col("received") < 1000))
# A datagram socket that stays on one port is keeping a path open.
_NEW_SOCKETS = IS_TCP | (pl.col("sockets") > pl.col("recent") / 4)
_WEB_CALLS = 24  # updaters poll web servers too, so a short series there is unconfirmed


def _tell(episode: Episode) -> Story | None:
    is_dead = episode.totals["failed"] > 0.9 * episode.count
    is_steady = episode.totals["steady"] >= episode.totals["ripe"] / 2
    if episode.is_inbound and (is_dead or not is_steady or episode.samples[0]["dst_port"] in LOGIN_PORTS):
        return None  # an outsider who keeps knocking is background
    if is_dead and episode.totals["among_peers"] > episode.count / 2:
        return None  # file sharing retries its dead peers by a timer too
    if not is_steady and not episode.totals["persistent"]:
        return None  # random calls fall into step now and then
    seconds = median(row["period"] for row in episode.samples) if is_steady else episode.seconds / episode.count
    period = duration(timedelta(seconds=seconds))
    timing = f"every {period}" if is_steady else f"again and again, {period} apart on average"
    outcome = (
        "It does not answer."
        if is_dead
        else f"Each call sent about {wording.size(episode.totals['sent'] / episode.count)}."
    )
    is_weak = episode.totals["web"] == episode.count and (episode.count < _WEB_CALLS or not is_steady)
    is_weak |= is_dead and not episode.by_insiders  # it may be an outsider knocking
    return Story(
        f"{episode.source} called {episode.target} on {wording.services(episode)} {timing}: "
        f"{wording.rate(episode.count, episode, 'calls')}. {outcome} Find the program that does it.",
        (
            Observation("time between calls", timing, "irregular, in bursts"),
            Observation("calls that failed", wording.share(episode.totals["failed"], episode.count), "few"),
        ),
        Severity.LOW if is_weak else Severity.MEDIUM,
    )


BEACON = Behaviour(
    name="repeated-calls",
    kind=Kind.BEACON,
    technique="T1071",
    stream="flows",
    about=PAIR,
    where=_CALL,
    watch=Watch(
        ["src", "dst", "protocol", "dst_port"],
        6 * HOUR,
        {"sizes": _SIZE, "squares": _SIZE**2, "stubs": _STUB},
        {"sockets": pl.when(IS_UDP).then("src_port")},
        rhythm=True,
    ),
    trips=(_STEADY | _PERSISTENT) & _NEW_SOCKETS,
    totals={
        "failed": pl.col("failed"),
        "sent": pl.col("sent"),
        "web": IS_WEB,
        "among_peers": (pl.col("src_ports") > 15) & (pl.col("src_hosts") > 15),
        "ripe": _RIPE,
        "steady": _STEADY,
        "persistent": _PERSISTENT,
    },
    pause=30 * HOUR,
    tell=_tell,
)

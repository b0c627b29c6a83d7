"""Slow denial of service: many connections held open on a trickle, to use up a server's workers."""

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import TARGET, Behaviour, Episode, Story
from wirelex.detection.traits import CONNECTED, IS_WEB
from wirelex.language.history import Watch
from wirelex.schema.flows import MINUTE
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind

# The server never had a whole request to answer: at most an error page came back.
_STARVED = pl.col("received") <= pl.when(IS_WEB).then(600).otherwise(0)
_TRICKLE = (pl.col("seconds") >= 10) & (pl.col("sent") > 0) & (pl.col("sent") < 200 * pl.col("seconds"))
# Under TLS the handshake hides whether anything was answered, so it takes more connections to be sure.
_ONLY_A_HANDSHAKE = pl.col("dst_port").is_in([443, 8443]) & (pl.col("received") < 7000) & (pl.col("seconds") >= 30)


def _tell(episode: Episode) -> Story:
    seconds = episode.totals["seconds"] / episode.count
    return Story(
        f"{wording.sources(episode)} held {episode.count:,} connections to {wording.targets(episode)} on "
        f"{wording.services(episode)} open on a trickle of bytes, over {wording.lasting(episode)}.",
        (
            Observation("time held open", f"{seconds:,.0f} s on average", "until the answer, or a few idle ones"),
            Observation("answer to each", wording.size(episode.totals["received"] / episode.count), "a page"),
        ),
    )


SLOW_DOS = Behaviour(
    name="held-connections",
    kind=Kind.SLOW_DOS,
    technique="T1499.002",
    stream="flows",
    about=TARGET,
    where=CONNECTED & pl.col("opens") & _TRICKLE & (_STARVED | _ONLY_A_HANDSHAKE) & (pl.col("bwd_packets") > 0),
    watch=Watch(["src", "dst", "dst_port"], MINUTE, {"held": pl.when(_STARVED).then(1).otherwise(0.3)}),
    trips=pl.col("held") > 40,
    totals={"seconds": pl.col("seconds"), "received": pl.col("received")},
    tell=_tell,
)

"""ARP spoofing: answers that nobody asked for, which keep telling hosts that an address has moved."""

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import TARGET, Behaviour, Episode, Story
from wirelex.language.history import Watch
from wirelex.schema.flows import MINUTE
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind, Severity

_REPLY = pl.col("reply")


def _about_the_address(claims: pl.DataFrame) -> pl.DataFrame:
    """Make the address that is asked for, or answered for, the target. The sender has none: it is known by its MAC."""
    return claims.with_columns(
        *(
            pl.when(_REPLY).then(f"src{part}").otherwise(f"dst{part}").alias(f"dst{part}")
            for part in ("", "_hi", "_lo")
        ),
        *(pl.lit(None, pl.UInt64).alias(name) for name in ("src_hi", "src_lo")),
        to_all=pl.col("src") == pl.col("dst"),
    ).filter(_REPLY | ~pl.col("to_all"))


def _tell(episode: Episode) -> Story:
    mac = episode.samples[0]["mac"].to_bytes(8)[2:].hex(":")
    is_contested = episode.distinct("holders") > 1
    answers = wording.rate(episode.totals["unasked"], episode, "unasked ARP answers")
    rival = ", which another device holds" if is_contested else ""
    return Story(
        f"The device {mac} keeps claiming {episode.target}{rival}: {answers}. Traffic to that address may go to it.",
        (
            Observation("answers beyond the questions", f"{episode.totals['unasked']:,}", "none"),
            Observation("devices that answer for it", str(episode.distinct("holders")), "1"),
        ),
        Severity.HIGH if is_contested else Severity.MEDIUM if episode.totals["aimed"] > 30 else Severity.LOW,
    )


_UNASKED = pl.when(_REPLY).then(1).otherwise(-1)
ARP_SPOOFING = Behaviour(
    name="arp-spoofing",
    kind=Kind.SPOOFING,
    technique="T1557.002",
    stream="claims",
    about=TARGET,
    where=pl.lit(True),
    prepare=_about_the_address,
    watch=Watch(["dst"], 2 * MINUTE, {"unasked": _UNASKED}, {"holders": pl.when(_REPLY).then("mac")}),
    # A standby that takes over announces itself a few times; a spoofer must go on, or the truth comes back.
    trips=_REPLY & (pl.col("unasked") > pl.when(pl.col("holders") > 1.1).then(12).otherwise(20)),
    totals={"unasked": _UNASKED, "aimed": _REPLY & ~pl.col("to_all")},
    varieties={"holders": pl.when(_REPLY).then("mac")},
    tell=_tell,
)

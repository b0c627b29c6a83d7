"""ICMP tunnels. A ping's payload has one size and comes back unchanged; a tunnel's does neither."""

import polars as pl

from wirelex.detection import wording
from wirelex.detection.behaviour import PAIR, Behaviour, Episode, Story
from wirelex.detection.traits import icmp_type_in
from wirelex.language.history import Watch
from wirelex.schema.flows import MINUTE
from wirelex.schema.incidents import Observation
from wirelex.schema.kinds import Kind

_PACKETS, _BYTES = pl.col("fwd_packets") + pl.col("bwd_packets"), pl.col("sent") + pl.col("received")
_ONE_SIZE = (_BYTES % _PACKETS == 0) & (pl.col("sent") * _PACKETS == _BYTES * pl.col("fwd_packets"))


def _with_ordered_ends(flows: pl.DataFrame) -> pl.DataFrame:
    """Either end of a tunnel may send a flow's first echo, so the source is the end at home, or else the lower one."""
    is_reversed = (pl.col("src_hi") > pl.col("dst_hi")) | (
        (pl.col("src_hi") == pl.col("dst_hi")) & (pl.col("src_lo") > pl.col("dst_lo"))
    )
    swap = pl.when(pl.col("from_home") == pl.col("to_home")).then(is_reversed).otherwise("to_home")
    pairs = (("src", "dst"), ("src_hi", "dst_hi"), ("src_lo", "dst_lo"), ("from_home", "to_home"))
    return flows.with_columns(
        pl.when(swap).then(other).otherwise(one).alias(one) for pair in pairs for one, other in (pair, pair[::-1])
    )


def _tell(episode: Episode) -> Story:
    carried = wording.size(episode.totals["bytes"])
    return Story(
        f"{episode.source} and {episode.target} exchanged {carried} inside "
        f"{wording.rate(episode.totals['packets'], episode, 'ICMP echoes')}, of sizes that no ping has.",
        (Observation("payload of the echoes", f"{carried}, in changing sizes", "one size, copied back"),),
    )


ICMP_TUNNEL = Behaviour(
    name="icmp-tunnel",
    kind=Kind.TUNNEL,
    technique="T1095",
    stream="flows",
    about=PAIR,
    where=icmp_type_in([0, 8], [128, 129]) & (_PACKETS >= 6) & (_BYTES > 64 * _PACKETS) & ~_ONE_SIZE,
    prepare=_with_ordered_ends,
    watch=Watch(["src", "dst"], 30 * MINUTE, {"packets": _PACKETS, "bytes": _BYTES}),
    trips=(pl.col("packets") > 80) & (pl.col("bytes") > 15_000),
    totals={"packets": _PACKETS, "bytes": _BYTES},
    tell=_tell,
)

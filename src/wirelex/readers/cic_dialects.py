"""Which CICFlowMeter wrote a table, and what its columns therefore mean.

The versions share column names and differ in their definitions. A column that differs from ours is computed anew
where the table allows, and otherwise keeps its values under a name that says what it holds.
"""

from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from wirelex.schema.flows import COLUMNS, SECOND, TCP, UDP, connection_state

WAYS = ("fwd", "bwd")
_FLAGS = ("fin", "syn", "rst", "psh", "ack", "urg", "cwr", "ece")
# The code of early 2018 wrote its counters in the order of a hash map, under a fixed header.
_SHUFFLED = ("rst", "psh", "ece", "syn", "ack", "fin", "urg", "cwr")
_PADDING = 6  # what a short Ethernet frame adds to an empty TCP segment; the early code counted it as payload

Spelling = Literal["fork", "corrected", "java", "2017", "2018", "2019", "python"]


def _as_tool_has_it(*patterns: str) -> dict[str, str]:
    return {pattern.format(way): "cic_" + pattern.format(way) for pattern in patterns for way in WAYS}


_SUBFLOWS = _as_tool_has_it("{}_subflow_packets", "{}_subflow_bytes")
_BULKS = _as_tool_has_it("{}_bulk_bytes", "{}_bulk_packets", "{}_bulk_rate")
_BEFORE_FORK = {**_SUBFLOWS, "bwd_init_window": "bwd_last_window", "fwd_data_packets": "fwd_later_data_packets"}
_JAVA = {
    **_BEFORE_FORK,
    **_BULKS,
    **{f"{way}_{flag}": f"first_packet_{way}_{flag}" for way in WAYS for flag in ("psh", "urg")},
}
_PYTHON = {
    **_SUBFLOWS,
    **_BULKS,
    **_as_tool_has_it("{}_data_packets", "{}_header_bytes", "{}_header_min"),
    **{name: name.replace("_std", "_population_std") for name in COLUMNS if name.endswith("_std")},
    **{name: name.replace("length", "frame_length") for name in COLUMNS if "length" in name},
    **{name: name.replace("bytes", "frame_bytes") for name in ("fwd_bytes", "bwd_bytes", "bytes_per_s")},
    "cwr_count": "cic_cwr_count",
}
DIALECTS_OWN_COLUMNS = {
    *_JAVA.values(),
    *_PYTHON.values(),
    *(pattern.format(flag) for pattern in ("first_packet_{}", "cic_{}_flag") for flag in _FLAGS),
}


@dataclass(frozen=True)
class Version:
    dialect: str
    renamed: dict[str, str] = field(default_factory=dict)
    time_unit: int = 1  # in microseconds

    def interpret(self, flows: pl.DataFrame) -> pl.DataFrame:
        """From the table's numbers under our names to columns that mean what their names say."""
        if self.time_unit != 1:
            timed = [name for name in flows.columns if name in COLUMNS and COLUMNS[name].unit == "µs"]
            flows = flows.with_columns(pl.col(timed) * self.time_unit)
        flows = flows.rename(self.renamed, strict=False)
        steps = [_protocol(), _state(self.dialect, flows.columns), _continued()]
        if not self.dialect.endswith("corrected"):
            steps += _both_ways()
        for step in steps:
            name = step.meta.output_name()
            if set(step.meta.root_names()) <= set(flows.columns) and (name != "protocol" or name not in flows.columns):
                flows = flows.with_columns(step)
        return flows


def version_of(spelling: Spelling, first_rows: pl.DataFrame) -> Version:
    """The header narrows it down. Several versions share a header, and then the values tell."""

    def seen(test: pl.Expr) -> bool:
        return set(test.meta.root_names()) <= set(first_rows.columns) and bool(first_rows.select(test.any()).item())

    packets = pl.col("fwd_packets") + pl.col("bwd_packets")
    rate_by_duration = (pl.col("packets_per_s") * pl.col("duration") / packets).filter(pl.col("duration") > 0).median()
    if spelling in ("fork", "corrected"):
        return Version("cic-corrected", {} if spelling == "fork" else _BEFORE_FORK)
    if seen(rate_by_duration.is_between(0.5, 2)):
        return Version("cic-python", _PYTHON, SECOND)
    if spelling == "python":
        return Version("cic-python", _PYTHON)
    # Any connection of some length has more than one ACK, unless only its first packet was looked at.
    counted_all = (pl.col("ack_count") > 1).filter(pl.col("ack_count") + pl.col("syn_count") > 0, packets > 4).mean()
    if seen(counted_all > 0.5) or (spelling == "java" and not seen(counted_all <= 0.5)):
        return Version("cic-java", _JAVA)
    if spelling == "2019":  # shuffled too, in an order that nobody has published
        return Version("cic-2017", _JAVA | {f"{flag}_count": f"cic_{flag}_flag" for flag in _FLAGS})
    # A first packet without ACK is nearly always a SYN, so the column that is set in most of them holds it.
    syn_over_psh = (pl.col("syn_count") - pl.col("psh_count")).filter(pl.col("ack_count") == 0).sum()
    in_order = spelling == "java" or (spelling == "2018" and seen(syn_over_psh > 0))
    held = zip(_FLAGS, _FLAGS if in_order else _SHUFFLED, strict=True)
    return Version("cic-2017", _JAVA | {f"{headed}_count": f"first_packet_{flag}" for headed, flag in held})


def _protocol() -> pl.Expr:
    """For the files that dropped it. The tool knew TCP, which alone has a window, UDP, and 0 for the rest."""
    return (
        pl.when(pl.col("fwd_init_window").is_not_null()).then(TCP)
        .when(pl.col("dst_port") > 0).then(UDP)
        .otherwise(0).alias("protocol")
    )  # fmt: skip


def _continued() -> pl.Expr:
    is_older = pl.col("connection_time") > pl.col("duration")
    return pl.when(pl.col("protocol") == TCP).then(is_older & (pl.col("syn_count") == 0)).alias("continued")


def _both_ways() -> list[pl.Expr]:
    """The older tools count the first packet twice, and divide as integers. Each direction's own figures are right."""
    forward, backward = (pl.col(f"{way}_packets") for way in WAYS)
    packets = forward + backward
    mean = pl.when(packets > 0).then((pl.col("fwd_bytes") + pl.col("bwd_bytes")) / packets)
    squares = [
        (count - 1).clip(0) * pl.col(f"{way}_length_std") ** 2 + count * (pl.col(f"{way}_length_mean") - mean) ** 2
        for way, count in zip(WAYS, (forward, backward), strict=True)
    ]
    return [
        pl.when(forward > 0).then(backward / forward).alias("down_up_ratio"),
        mean.alias("length_mean"),
        ((squares[0] + squares[1]) / (packets - 1).clip(1)).alias("length_variance"),
        pl.col("length_variance").sqrt().alias("length_std"),
    ]


def _state(dialect: str, columns: list[str]) -> pl.Expr:
    forward, backward = (pl.col(f"{way}_packets") for way in WAYS)
    if dialect == "cic-2017":
        return _state_from_first_packet(forward, backward, flags_known="first_packet_syn" in columns)
    syns, resets = pl.col("syn_count"), pl.col("rst_count")
    # Without each direction's RSTs: a refusal has one for every SYN, and an answered SYN makes two.
    accepted = backward > pl.col("bwd_rst") if "bwd_rst" in columns else (backward > 0) & (syns > resets)
    return connection_state(
        opened=syns > 0,
        accepted=accepted,
        completed=forward + backward > syns + resets,
        finished=pl.col("fin_count") > 0,
        reset=resets > 0,
    )


def _state_from_first_packet(forward: pl.Expr, backward: pl.Expr, *, flags_known: bool) -> pl.Expr:
    """These tables hold one packet's flags and do not say how a flow ended, so some states stay unknown."""
    is_tcp, never = pl.col("protocol") == TCP, pl.lit(False)
    if not flags_known:
        return (
            pl.when(~is_tcp)
            .then(connection_state(opened=never, accepted=never, completed=never, finished=never, reset=never))
            .alias("state")
        )
    opened = pl.col("first_packet_syn") == 1
    talked = pl.max_horizontal("fwd_length_max", "bwd_length_max") > _PADDING
    rebuffed = (pl.col("bwd_last_window") == 0) & (forward == backward)
    state = connection_state(opened=opened, accepted=never, completed=talked, finished=never, reset=never)
    return pl.when(~is_tcp | ~opened | talked | rebuffed | (backward == 0)).then(state).alias("state")

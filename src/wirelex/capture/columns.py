"""The columns of flows, names and claims, as expressions over the meter's records."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import polars as pl
from polars._typing import PolarsDataType

from wirelex.capture.connections import ACCEPTED, ANSWERED, COMPLETED, FINISHED, OPENED, RESET
from wirelex.capture.fields import Projection, endpoints, looked_up
from wirelex.capture.records import CLAIM_RECORD, NAME_RECORD, PACKET
from wirelex.capture.table import REPORT
from wirelex.schema.batch import CLAIM, CORE, NAME, NAME_KIND
from wirelex.schema.flows import (
    COLUMNS,
    DIALECT,
    END_REASON,
    ICMP,
    ICMPV6,
    SECOND,
    STATE,
    TCP,
    UDP,
    connection_state,
)

_PROGRESS_VALUES = 2 * ANSWERED


def flow_columns(files: Sequence[str], wanted: Collection[str] | None) -> Projection:
    """CORE and the wanted columns beyond it; None is all of them."""
    columns = _identity(files) | _measures()
    extra = {name: column.dtype for name, column in COLUMNS.items() if name in columns and name not in CORE}
    schema = {**CORE, **{name: dtype for name, dtype in extra.items() if wanted is None or name in wanted}}
    return Projection(REPORT, _typed(columns, schema))


def name_columns(files: Sequence[str]) -> Projection:
    """All of NAME but its two texts."""
    kind = looked_up(NAME_KIND.categories, pl.col("kind"), NAME_KIND)
    columns = _sighting(files) | {
        "uid": pl.lit(None),
        "kind": kind,
        "type": pl.when(kind.is_in(["dns-question", "dns-answer"])).then(pl.col("type")),
        "result": pl.when(kind == "dns-answer").then(pl.col("result")),
        "size": pl.col("size"),
    }
    return Projection(NAME_RECORD, _typed(columns, {name: NAME[name] for name in columns}))


def claim_columns(files: Sequence[str]) -> Projection:
    return Projection(CLAIM_RECORD, _typed(_sighting(files) | {"mac": pl.col("mac"), "reply": pl.col("reply")}, CLAIM))


def datagram_columns() -> Projection:
    places = {"at": "payload_at", "size": "payload_seen", "length": "segment.payload", "start": "time", "row": "row"}
    return Projection(PACKET, {**endpoints("ends"), **{name: pl.col(field) for name, field in places.items()}})


def _typed(columns: Mapping[str, pl.Expr], schema: Mapping[str, PolarsDataType]) -> dict[str, pl.Expr]:
    return {name: columns[name].cast(dtype) for name, dtype in schema.items()}


def _sighting(files: Sequence[str]) -> dict[str, pl.Expr]:
    file = looked_up(files, pl.col("file"), pl.String())
    return {"start": pl.col("time"), **endpoints("ends"), "file": file, "row": pl.col("row")}


def _identity(files: Sequence[str]) -> dict[str, pl.Expr]:
    protocol = pl.col("flow.ends.protocol")
    end = pl.col("flow.start") + _statistic("iat.total")
    is_icmp = ((protocol == ICMP) | (protocol == ICMPV6)) & (pl.col("flow.has_transport") != 0)
    reason = pl.col("flow.end_reason")
    return {
        **{name: pl.col(f"flow.{name}") for name in ("start", "row", "continued")},
        **endpoints("flow.ends"),
        **{name: pl.when(is_icmp).then(pl.col(f"flow.{name}")) for name in ("icmp_type", "icmp_code")},
        "end": end,
        "connection_time": end - pl.col("flow.connection_start"),
        "state": looked_up(_states(), pl.col("flow.progress") + (protocol == TCP) * _PROGRESS_VALUES, STATE),
        "end_reason": looked_up(END_REASON.categories, reason, END_REASON),
        "file": looked_up(files, pl.col("flow.file"), pl.String()),
        "dialect": pl.lit("wirelex", DIALECT),
        "uid": pl.lit(None),
    }


@cache
def _states() -> pl.Series:
    """The state for each value of `progress`: in other protocols, then in TCP."""
    cases = pl.DataFrame(
        {
            "progress": [*range(_PROGRESS_VALUES)] * 2,
            "protocol": [UDP] * _PROGRESS_VALUES + [TCP] * _PROGRESS_VALUES,
        }
    )
    bits = {"opened": OPENED, "accepted": ACCEPTED, "completed": COMPLETED, "finished": FINISHED, "reset": RESET}
    state = connection_state(**{name: (pl.col("progress") & bit) != 0 for name, bit in bits.items()})
    return cases.with_columns(bwd_packets=pl.col("progress") & ANSWERED).select(state).to_series()


def _statistic(name: str) -> pl.Expr:
    return pl.col(f"statistics.{name}")


def _ratio(amount: pl.Expr, per: pl.Expr) -> pl.Expr:
    return pl.when(per > 0).then(amount / per).otherwise(0.0)


class _Spread(NamedTuple):
    size: pl.Expr
    total: pl.Expr
    squares: pl.Expr
    least: pl.Expr
    most: pl.Expr

    @classmethod
    def at(cls, name: str) -> "_Spread":
        return cls(*(_statistic(f"{name}.{field}") for field in ("count", "total", "squares", "min", "max")))

    def merged(self, other: "_Spread") -> "_Spread":
        least = pl.min_horizontal(pl.when(part.size > 0).then(part.least) for part in (self, other))
        sums = self.size + other.size, self.total + other.total, self.squares + other.squares
        return _Spread(*sums, least, pl.max_horizontal(self.most, other.most))

    def variance(self) -> pl.Expr:
        # squares - total² / size, with the large terms cancelled as integers, so that equal values give exactly 0.
        size = self.size.clip(1)
        whole = self.total // size
        rest = self.total - whole * size
        deviations = self.squares - whole * (self.total + rest) - rest * rest / size
        return deviations.clip(0) / (size - 1).clip(1)

    def columns(self, prefix: str) -> dict[str, pl.Expr]:
        return {
            f"{prefix}_min": self.least,
            f"{prefix}_max": self.most,
            f"{prefix}_mean": self.total / self.size.clip(1),
            f"{prefix}_std": self.variance().sqrt(),
        }


def _measures() -> dict[str, pl.Expr]:
    forward, backward = _Spread.at("fwd.length"), _Spread.at("bwd.length")
    length, duration = forward.merged(backward), _statistic("iat.total")
    return {
        "duration": duration,
        **_one_way("fwd"),
        **_one_way("bwd"),
        "bytes_per_s": pl.when(duration > 0).then(length.total / (duration / SECOND)),
        "packets_per_s": pl.when(duration > 0).then(length.size / (duration / SECOND)),
        **length.columns("length"),
        "length_variance": length.variance(),
        **{name: column for s in ("iat", "active", "idle") for name, column in _Spread.at(s).columns(s).items()},
        **{f"{flag}_count": _statistic(flag) for flag in ("fin", "syn", "ack", "ece", "cwr")},
        **{f"{flag}_count": _statistic(f"fwd.{flag}") + _statistic(f"bwd.{flag}") for flag in ("psh", "urg", "rst")},
        "down_up_ratio": _ratio(backward.size, forward.size),
    }


def _one_way(way: str) -> dict[str, pl.Expr]:
    def field(name: str) -> pl.Expr:
        return _statistic(f"{way}.{name}")

    length, iat = _Spread.at(f"{way}.length"), _Spread.at(f"{way}.iat")
    counted = "ip_bytes psh urg rst header_bytes header_min data_packets init_window retransmissions"
    columns = {
        "packets": length.size,
        "bytes": length.total,
        **length.columns("length"),
        "iat_total": iat.total,
        **iat.columns("iat"),
        **{name: field(name) for name in counted.split()},
        "packets_per_s": _ratio(length.size, _statistic("iat.total") / SECOND),
        "bulk_bytes": _ratio(field("bulk_bytes"), field("bulks")),
        "bulk_packets": _ratio(field("bulk_packets"), field("bulks")),
        "bulk_rate": _ratio(field("bulk_bytes"), field("bulk_time") / SECOND),
        "subflow_packets": _ratio(length.size, _statistic("pauses")),
        "subflow_bytes": _ratio(length.total, _statistic("pauses")),
    }
    return {f"{way}_{name}": column for name, column in columns.items()}

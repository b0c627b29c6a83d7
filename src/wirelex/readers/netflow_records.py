"""What the slots of NetFlow and IPFIX records mean: endpoints, times and scaled counts."""

import polars as pl

from wirelex.readers import sensors
from wirelex.readers.sensors import IS_ICMP, WAYS, amount
from wirelex.schema.addresses import IPV4_PREFIX
from wirelex.schema.flows import SECOND
from wirelex.schema.public import SIDES

MAX_SAMPLING = 1 << 24
_NTP_1970 = 2_208_988_800
_WRAP = 1 << 32
_ACTIVE_TIMEOUT = 2
_MILLISECOND = 1000


def _sampling_rate() -> pl.Expr:
    """Packets on the wire for each one that was seen, where a record or an options record says so."""
    taken = pl.when(pl.col("taken") > 0).then(pl.col("taken").cast(pl.Float64))
    rate = pl.coalesce((taken + pl.col("passed")) / taken, pl.col("population") / taken, pl.col("interval"))
    return pl.when(rate.is_between(1, MAX_SAMPLING)).then(rate)


def options_in(slots: pl.DataFrame) -> pl.DataFrame:
    """What options records say, in their order: a `fact`, which is "rate" or "booted", and its `value`."""
    about = ["order", "exporter", "domain"]
    booted = _scaled("booted_ms", _MILLISECOND).cast(pl.Float64)
    facts = slots.select(*about, pl.col("sampler").fill_null(0), rate=_sampling_rate(), booted=booted)
    listed = facts.unpivot(["rate", "booted"], index=[*about, "sampler"], variable_name="fact")
    return listed.drop_nulls("value").sort("order", maintain_order=True)


def interpret(slots: pl.DataFrame) -> pl.DataFrame:
    """Records for `pairing`, from the slots and what their messages and exporters say.

    That is: `row`, `exporter`, `exported` (the message's time), `uptime`, `booted` and `rate`.
    """
    rate = _sampling_rate().fill_null(pl.col("rate"))
    counts = [f"{way}_{name}" for way in WAYS for name in ("packets", "bytes", "ip_bytes")]
    start, end, duration = _time("start"), _time("end"), _duration()
    last_known = pl.coalesce(_scaled("observed_ms", _MILLISECOND), "exported")
    # Exporters without a field for ICMP put its type and code in the destination port.
    packed = [pl.col(name).cast(pl.Int64, strict=False) for name in ("icmp", "icmp_v6", "dst_port")]
    icmp = pl.coalesce(*(pl.when(value > 0).then(value) for value in packed), *packed)
    records = slots.select(
        *("row", pl.col("protocol").cast(pl.UInt8, strict=False), "src_port", "dst_port"),
        *(half for side in SIDES for half in _address(side)),
        *(amount((pl.col(name) * rate.fill_null(1.0)).round()).alias(name) for name in counts),
        *((pl.col(f"{way}_flags") & 0xFF).cast(pl.UInt8) for way in WAYS),
        start=pl.coalesce(start, pl.coalesce(end, last_known) - duration.fill_null(0)),
        duration=pl.coalesce(end - start, duration),
        icmp_type=pl.coalesce("icmp_type", icmp // 256),
        icmp_code=pl.coalesce("icmp_code", icmp % 256),
        two_way=pl.any_horizontal(pl.col("bwd_packets", "bwd_bytes", "bwd_ip_bytes").is_not_null()),
        # A record that names a sampler was sampled, even if its rate never came.
        sampled=(rate > 1).fill_null(pl.col("sampler") > 0),
        cut=pl.col("end_reason") == _ACTIVE_TIMEOUT,
        # A router that measures both ingress and egress exports a packet twice.
        observer=pl.struct("exporter", pl.col("direction").fill_null(0)).hash().reinterpret(signed=True),
    )
    icmp_columns = pl.when(IS_ICMP).then(pl.col("icmp_type", "icmp_code"))
    return records.with_columns(*sensors.ports(), icmp_columns, sensors.ended(pl.col("duration"))).drop("duration")


def _address(side: str) -> list[pl.Expr]:
    """A template may have both families; then the unused one is zero."""
    high, low, short = (pl.col(f"{side}_{part}") for part in ("hi", "lo", "v4"))
    is_ipv6 = short.is_null() | (pl.sum_horizontal(pl.col("src_hi", "src_lo", "dst_hi", "dst_lo") > 0) > 0)
    return [
        pl.when(is_ipv6).then(high).otherwise(0).alias(f"{side}_hi"),
        pl.when(is_ipv6).then(low).otherwise(short % _WRAP + IPV4_PREFIX).alias(f"{side}_lo"),
    ]


def _scaled(slot: str, unit: int) -> pl.Expr:
    return pl.when(pl.col(slot) < (1 << 60) // unit).then(pl.col(slot)).cast(pl.Int64) * unit


def _signed(milliseconds: pl.Expr) -> pl.Expr:
    """A difference of two uptimes, which wrap round every 49.7 days."""
    return ((milliseconds + _WRAP // 2) % _WRAP - _WRAP // 2) * _MILLISECOND


def _time(which: str) -> pl.Expr:
    ntp, exported = pl.col(f"{which}_ntp"), pl.col("exported")
    # NTP's seconds wrap round in 2036.
    seconds = ((ntp // _WRAP).cast(pl.Int64) - _NTP_1970) % _WRAP
    booted = pl.coalesce(_scaled("booted_ms", _MILLISECOND), "booted")
    uptime = pl.coalesce("uptime", (exported - booted) // _MILLISECOND)
    return pl.coalesce(
        pl.when(ntp > 0).then(seconds * SECOND + ((ntp % _WRAP).cast(pl.Int64) * SECOND + _WRAP // 2) // _WRAP),
        _scaled(f"{which}_ms", _MILLISECOND).replace(0, None),
        _scaled(f"{which}_s", SECOND).replace(0, None),
        exported - _scaled(f"{which}_ago", 1),
        exported + _signed(_scaled(f"{which}_uptime", 1) - uptime),
    )


def _duration() -> pl.Expr:
    uptimes = _signed(_scaled("end_uptime", 1) - _scaled("start_uptime", 1))
    return pl.coalesce(_scaled("duration_us", 1), _scaled("duration_ms", _MILLISECOND), uptimes)

"""Between the frames inside the package and the ones that users see, with datetimes and addresses as text."""

from functools import cache

import polars as pl

from wirelex.schema.addresses import IPV4_PREFIX
from wirelex.schema.flows import COLUMNS

SIDES = ("src", "dst")
_TIMES = ("start", "end")
_GROUP = 1 << 16
_GROUPS = r"(?:[0-9a-f]{1,4}:){8}"


def to_public(frame: pl.DataFrame) -> pl.DataFrame:
    """Every declared column in order, null where the frame lacks it, and then the frame's other columns."""
    frame = with_address_text(frame)
    declared = [
        (pl.col(name) if name in frame.columns else pl.repeat(None, pl.len())).cast(column.dtype).alias(name)
        for name, column in COLUMNS.items()
    ]
    return frame.select(*declared, *(pl.nth(at) for at, name in enumerate(frame.columns) if name not in COLUMNS))


def from_public(frame: pl.DataFrame) -> pl.DataFrame:
    """The reverse of `to_public`, for whichever columns the frame has. Text that is no address becomes null."""
    frame = frame.with_columns(pl.col(name).dt.epoch("us") for name in _TIMES if name in frame.columns)
    for side in SIDES:
        if f"{side}_ip" in frame.columns:
            frame = frame.drop(f"{side}_ip").with_columns(parse_addresses(frame[f"{side}_ip"], side))
    return frame


def with_address_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Replace each pair of halves by `src_ip` or `dst_ip`."""
    for side in SIDES:
        high, low = f"{side}_hi", f"{side}_lo"
        if high in frame.columns:
            text = format_addresses(frame[high], frame[low]).alias(f"{side}_ip")
            frame = frame.with_columns(text).drop(high, low)
    return frame


def format_addresses(high: pl.Series, low: pl.Series) -> pl.Series:
    """Dotted IPv4, and IPv6 in the short form of RFC 5952."""
    halves = pl.DataFrame({"high": high, "low": low}).cast(pl.UInt64)
    is_ipv4 = (pl.col("high") == 0) & (pl.col("low") // _GROUP**2 == IPV4_PREFIX // _GROUP**2)
    octet_pairs = [pl.lit(_octet_pairs()).gather(_group("low", place)) for place in (1, 0)]
    text = halves.select(pl.when(is_ipv4).then(pl.concat_str(octet_pairs, separator="."))).to_series()
    ipv6 = halves.with_row_index().filter(~is_ipv4)
    return text.scatter(ipv6["index"], _format_ipv6(ipv6)) if ipv6.height else text


def parse_addresses(text: pl.Series, side: str) -> list[pl.Series]:
    """The columns `SIDE_hi` and `SIDE_lo`, null where the text is no address."""
    text = text.cast(pl.String)
    distinct = text.drop_nulls().unique().to_frame("text").with_columns(low=_ipv4_number(pl.col("text")) + IPV4_PREFIX)
    parsed = distinct.drop_nulls().select("text", high=pl.col("low") * 0, low="low")
    if parsed.height < distinct.height:
        parsed = pl.concat([parsed, _parse_ipv6(distinct.filter(pl.col("low").is_null()).select("text"))])
    halves = text.to_frame("text").join(parsed, on="text", how="left", maintain_order="left")
    return [halves["high"].alias(f"{side}_hi"), halves["low"].alias(f"{side}_lo")]


def _group(half: str, place: int) -> pl.Expr:
    """Sixteen bits of a half, counted from the lowest."""
    return (pl.col(half) // _GROUP**place % _GROUP).cast(pl.UInt32)


@cache
def _octet_pairs() -> pl.Series:
    number = pl.int_range(_GROUP)
    return pl.select(pl.format("{}.{}", number // 256, number % 256)).to_series()


@cache
def _hex_groups() -> pl.Series:
    return pl.Series([f"{number:x}" for number in range(_GROUP)])


def _format_ipv6(halves: pl.DataFrame) -> pl.Series:
    groups = [pl.lit(_hex_groups()).gather(_group(half, place)) for half in ("high", "low") for place in (3, 2, 1, 0)]
    padded = halves.select(text=pl.format(":{}:", pl.concat_str(groups, separator=":")))
    text, zero_runs = pl.col("text"), [":" + "0:" * length for length in range(8, 1, -1)]
    shortened = (pl.when(text.str.contains(run, literal=True)).then(text.str.replace(run, "_")) for run in zero_runs)
    return padded.select(pl.coalesce(*shortened, text).str.strip_chars(":").str.replace("_", "::")).to_series()


def _ipv4_number(text: pl.Expr) -> pl.Expr:
    octets = [pl.field(f"field_{place}").cast(pl.UInt8, strict=False).cast(pl.UInt64) for place in range(4)]
    number = ((octets[0] * 256 + octets[1]) * 256 + octets[2]) * 256 + octets[3]
    return text.str.splitn(".", 4).struct.with_fields(number=number).struct.field("number")


def _parse_ipv6(texts: pl.DataFrame) -> pl.DataFrame:
    """Add `high` and `low` to the texts that are IPv6 addresses, and drop the others."""
    full, tail = pl.col("full"), pl.col("tail")
    gap = pl.lit(pl.Series([":" + "0:" * length for length in range(9)]))
    missing = (8 - full.str.count_matches("[^:]+").cast(pl.Int64)).clip(1, 8)

    def half(first: int) -> pl.Expr:
        groups = (full.list.get(first + place).str.to_integer(base=16).cast(pl.UInt64) for place in range(4))
        return pl.sum_horizontal(group * _GROUP ** (3 - place) for place, group in enumerate(groups))

    return (
        texts.with_columns(
            full=pl.col("text").str.to_lowercase().str.replace(r"^\[(.*)\]$", "$1").str.replace("%.*", "")
        )
        # The last two groups may be written as an IPv4 address.
        .with_columns(tail=_ipv4_number(full.str.extract(r":([^:]*)$")))
        .with_columns(pl.when(tail.is_null()).then(full).otherwise(full.str.replace("[^:]*$", "0:0")))
        .with_columns(parts=full.str.splitn("::", 2))
        .unnest("parts")
        .with_columns(
            full=pl.coalesce(pl.col("field_0") + gap.gather(missing) + pl.col("field_1"), full),
        )
        .with_columns(
            pl.when(pl.col("field_0") == "").then(full.str.strip_prefix(":")).otherwise(full).alias("full"),
        )
        .with_columns(pl.when(pl.col("field_1") == "").then(full).otherwise(full + ":"))
        .filter(full.str.contains(f"^{_GROUPS}$"))
        .with_columns(full.str.split(":"))
        .select("text", high=half(0), low=half(4) + tail.fill_null(0))
    )

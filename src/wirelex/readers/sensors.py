"""What the readers of sensors' logs share: a row's time and endpoints, its sizes, and the text of names."""

from collections.abc import Iterable, Mapping

import polars as pl
from polars._typing import PolarsDataType

from wirelex.readers.fields import label_text, protocol_number
from wirelex.readers.lines import Fault, note_unreadable, warn_of_lost
from wirelex.readers.table import Table
from wirelex.readers.times import Clock
from wirelex.readers.values import LINE
from wirelex.schema.flows import ICMP, ICMPV6, SECOND, TCP, UDP
from wirelex.schema.ledger import InputRecord
from wirelex.schema.public import SIDES, parse_addresses
from wirelex.schema.source import Source

WAYS = ("fwd", "bwd")
DNS_PORT = 53
ETHERNET_HEADER = 14
MAX_NAME, MAX_REQUEST = 255, 2048  # as from packets
_DNS_FRAMING = 30  # the header, and the fixed fields of a question and of one record
_LAST_TIME = 4_102_444_800 * SECOND  # the year 2100
_LONGEST = 10 * 365 * 86400 * SECOND
_MOST = 1 << 50  # packets or bytes: sums of them cannot overflow

HAS_TIME = pl.col("start").is_between(0, _LAST_TIME).fill_null(False)
IS_ICMP = pl.col("protocol").is_in([ICMP, ICMPV6])
IS_IPV6 = (pl.col("src_hi") != 0) | (pl.col("dst_hi") != 0)
IP_HEADER = 20 + 20 * IS_IPV6.cast(pl.Int64)
# The smallest transport header, where we know it.
TRANSPORT_HEADER = pl.when(pl.col("protocol") == TCP).then(20).when(IS_ICMP | (pl.col("protocol") == UDP)).then(8)

# For each of our names for a column: its type, and its spellings.
Fields = Mapping[str, tuple[PolarsDataType, tuple[str, ...]]]


def declared(dtype: PolarsDataType, **spellings: str) -> dict[str, tuple[PolarsDataType, tuple[str, ...]]]:
    """Fields of one type. Spaces part the spellings of each."""
    return {ours: (dtype, tuple(spelt.split())) for ours, spelt in spellings.items()}


def read_fields(source: Source, table: Table, fields: Fields, label: str | None) -> Iterable[pl.DataFrame]:
    """The table under our names, with nulls for what it lacks, and with `label` where it has that column."""
    found = {ours: table.find(*spellings) for ours, (_, spellings) in fields.items()}
    dtypes = {name: fields[ours][0] for ours, name in found.items() if name}
    columns = [(pl.col(name) if name else pl.lit(None, fields[ours][0])).alias(ours) for ours, name in found.items()]
    if label := table.label_column(label):
        dtypes, columns = {label: pl.String} | dtypes, [*columns, label_text(pl.col(label))]
    return (frame.select(LINE, *columns) for frame in table.read(source, dtypes))


def located(rows: pl.DataFrame, record: InputRecord) -> pl.DataFrame:
    """From `src_ip`, `dst_ip` and LINE to the halves and `row`. A row without a time or an address is unreadable.

    `protocol`, where it is text, becomes a number.
    """
    high, low = parse_addresses(pl.concat([rows["src_ip"], rows["dst_ip"]]), "")  # most stand on both sides
    count = rows.height
    rows = rows.with_columns(src_hi=high[:count], src_lo=low[:count], dst_hi=high[count:], dst_lo=low[count:])
    checks = {
        "src_ip": pl.col("src_lo").is_not_null(),
        "dst_ip": pl.col("dst_lo").is_not_null(),
        "start": HAS_TIME,
    }
    is_good = rows.select(pl.all_horizontal(checks.values())).to_series()
    if not is_good.all():
        bad = rows.filter(~is_good)
        column = next(name for name, check in checks.items() if not bad.select(check)[0, 0])
        text, why = ("", "it has no time") if column == "start" else (bad[0, column] or "", "it lacks an IP address")
        note_unreadable(record, Fault(bad[0, LINE], bad.height, text, why))
        rows = rows.filter(is_good)
    rows = _with_protocols(rows, record) if rows.schema.get("protocol") == pl.String else rows
    return rows.drop("src_ip", "dst_ip").rename({LINE: "row"})


def without(rows: pl.DataFrame, unwanted: pl.Expr, reason: str, record: InputRecord) -> pl.DataFrame:
    """Leave rows out, and count them as skipped."""
    kept = rows.remove(unwanted)
    if kept.height < rows.height:
        record.skipped[reason] += rows.height - kept.height
    return kept


def microseconds(seconds: pl.Expr) -> pl.Expr:
    return (seconds * SECOND).round().cast(pl.Int64, strict=False)


def ended(duration: pl.Expr) -> pl.Expr:
    """`end`, from a duration in microseconds. One that no connection can have leaves it null."""
    return pl.when(duration.is_between(0, _LONGEST)).then(pl.col("start") + duration).alias("end")


def with_times(rows: pl.DataFrame, clock: Clock) -> pl.DataFrame:
    """Read `start` and `end`, and drop `duration`. That is in seconds, and often the more exact, so it comes first."""
    start, end = (clock.read(rows[name], rows[LINE]) for name in ("start", "end"))
    duration = microseconds(pl.col("duration")).fill_null(end - start)
    return rows.with_columns(start=start).with_columns(ended(duration)).drop("duration")


def amount(count: pl.Expr) -> pl.Expr:
    """A number of packets or bytes, or null where it cannot be one."""
    return pl.when(count.is_between(0, _MOST)).then(count).cast(pl.Int64)


def _with_protocols(rows: pl.DataFrame, record: InputRecord) -> pl.DataFrame:
    numbers = looked_up(rows["protocol"], protocol_number(pl.first().str.strip_chars()), pl.UInt8)
    warn_of_lost(record, "protocols", rows["protocol"], numbers, rows[LINE], lambda _: "which wirelex does not know.")
    return rows.with_columns(numbers)


def looked_up(text: pl.Series, meaning: pl.Expr, dtype: PolarsDataType) -> pl.Series:
    """For a column with few distinct values: work out the meaning of each once. `pl.first()` stands for them."""
    distinct = text.drop_nulls().unique()
    meanings = distinct.to_frame().select(meaning.cast(dtype, strict=False)).to_series()
    return meanings.gather(text.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32)).alias(text.name)


def ports() -> list[pl.Expr]:
    """Both ports, 0 in a protocol without them."""
    has_ports = pl.col("protocol").is_in([TCP, UDP, 33, 132, 136]).fill_null(True)  # with DCCP, SCTP and UDP-Lite
    return [pl.when(has_ports).then(pl.col(f"{side}_port")).otherwise(0).alias(f"{side}_port") for side in SIDES]


def least_slack(rows: pl.DataFrame) -> float:
    """By how much the mean packet of any direction exceeds the bare IP and transport headers, at least.

    A log does not say whether its `fwd_ip_bytes` and `bwd_ip_bytes` count a link header; a few bare packets do.
    """
    packets = {way: pl.col(f"{way}_packets") for way in WAYS}
    means = [pl.when(packets[way] > 0).then(pl.col(f"{way}_ip_bytes") / packets[way]) for way in WAYS]
    least = rows.select((pl.min_horizontal(means) - IP_HEADER - TRANSPORT_HEADER).min()).item()
    return float("inf") if least is None else least


def less_per_packet(header: pl.Expr | int) -> list[pl.Expr]:
    """Both `ip_bytes` columns, less a header for each packet."""
    return [amount(pl.col(f"{way}_ip_bytes") - header * pl.col(f"{way}_packets")) for way in WAYS]


def host_name(text: pl.Expr) -> pl.Expr:
    return text.str.to_lowercase().str.strip_suffix(".").str.head(MAX_NAME).alias("name")


def answer_size(name: pl.Expr, data_bytes: pl.Expr) -> pl.Expr:
    """An estimate from the text of its records, which is near enough to show a tunnel that downloads."""
    return (_DNS_FRAMING + name.str.len_bytes() + data_bytes).alias("size")


def http_host(text: pl.Expr) -> pl.Expr:
    """A Host header without its port, or an IPv6 address's brackets."""
    return host_name(text.str.replace(r"^(?:\[(.*)\]|([^:]*))(?::\d*)?$", "$1$2").replace("", None))


def http_request(method: pl.Expr, target: pl.Expr) -> pl.Expr:
    return pl.concat_str(method.fill_null("-"), target, separator=" ").str.head(MAX_REQUEST).alias("request")

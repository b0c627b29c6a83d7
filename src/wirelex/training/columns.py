"""Which columns of a labelled table may be features. Identifiers, clock times and copies of the label may not."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

import polars as pl

from wirelex.errors import UsageError
from wirelex.schema.flows import COLUMNS
from wirelex.schema.labels import key

_IDENTIFIER = "an identifier"
CLOCK = "a clock time"
_LABEL = "gives the label away"
_SIDE = "(src|source|dst|dest|destination|orig|resp|client|server|s|d)"
_BY_NAME = (
    (rf"(flow|row|record|session|conn|pkseq)?(id|uid|uuid|index)|unnamed\d*|(ipv[46]|id)?{_SIDE}(ip|addr|address|mac|h)"
     r"(addr|address)?|ip|mac|[sd]tcpb|table(file|row)", _IDENTIFIER),
    (r"(l4|tcp|udp)?(src|source|client|s)port|idorigp", "the source port, which is the sender's counter"),
    (r"ts|[sl]time|timestamp|date|datetime|(start|end|first|last)(time|seen)|frametime(epoch)?", CLOCK),
    (r"table(day|start|end)", CLOCK),  # the readers put "table_" before a name that is also ours
    (r"(table|detailed|sub|binary)?label|isattack|attack(cat|category|type|name)?", _LABEL),
    (r"difficulty|attemptedcategory|inbound", _LABEL),  # of NSL-KDD, the corrected CIC-IDS2017 and CICDDoS2019
)  # fmt: skip
_ADDRESS = r"^(\d{1,3}(\.\d{1,3}){3}|[0-9A-Fa-f]{0,4}(:[0-9A-Fa-f]{0,4}){2,7})$"
_DATE = r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T]|$)"
_ENOUGH_TO_JUDGE, _ENOUGH_NORMAL_ROWS = 50, 10


def of_flows(flows: pl.DataFrame) -> pl.DataFrame:
    """A flow table's numbers and outcome, in one order whatever the file's."""
    unwanted = ("start", "end", "src_port", "src_hi", "src_lo", "dst_hi", "dst_lo")
    wanted = flows.select(
        pl.selectors.numeric() | pl.selectors.by_name("state", "continued", require_all=False)
    ).columns
    ordered = [*(name for name in COLUMNS if name in wanted), *sorted(set(wanted) - set(COLUMNS))]
    return flows.select(name for name in ordered if name not in unwanted)


def barred_by_name(name: str) -> str | None:
    """Why a column is no feature, if its name says so."""
    return next((reason for pattern, reason in _BY_NAME if re.fullmatch(pattern, key(name))), None)


def barred_by_content(column: pl.Series, is_attack: pl.Series) -> str | None:
    """Why it is no feature, if its values say so. The rows are in the file's order."""
    values = column.drop_nulls()
    if column.dtype.is_temporal():
        return CLOCK
    if len(values) >= _ENOUGH_TO_JUDGE and (reason := _identifies(values)):
        return reason
    of_normal = column.filter(~is_attack).unique()
    is_copy = len(of_normal) == 1 and not column.filter(is_attack).eq_missing(of_normal[0]).any()
    if is_copy and (~is_attack).sum() >= _ENOUGH_NORMAL_ROWS:
        return _LABEL
    return None


def _identifies(values: pl.Series) -> str | None:
    if values.dtype.is_numeric():
        if _share(values.diff().drop_nulls() == 1) > 0.9:
            return _IDENTIFIER
        # Seconds to nanoseconds since 1970, all within a few years of one another.
        low, high = values.min(), values.max()
        assert isinstance(low, int | float) and isinstance(high, int | float)
        dated = any(9e8 * unit < low < high < min(low + 3e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9))
        return CLOCK if dated else None
    text = values.cast(pl.String)
    if _share(text.str.contains(_DATE)) > 0.5:
        return CLOCK
    if _share(text.str.contains(_ADDRESS)) > 0.5 or text.n_unique() > len(text) / 2:
        return _IDENTIFIER
    return None


def _share(flags: pl.Series) -> float:
    return int(flags.sum()) / len(flags)


def lean(features: pl.DataFrame) -> pl.DataFrame:
    """Wide numbers as Float32, which halves the memory of a large table."""
    return features.cast({pl.Int64: pl.Float32, pl.UInt64: pl.Float32, pl.Float64: pl.Float32})


def named(wanted: Iterable[str], present: Iterable[str]) -> list[str]:
    """The columns that `--drop` names, in our spelling or CICFlowMeter's."""
    present = list(present)
    spellings = {key(name): column.name for column in COLUMNS.values() for name in (column.name, *column.cic_names)}
    spellings |= {key(name): name for name in present}
    found = []
    for name in wanted:
        ours = spellings.get(key(name), name)
        if ours in present:
            found.append(ours)
        elif not barred_by_name(ours) and ours not in ("start", "end"):
            close = get_close_matches(ours, present, 6, cutoff=0.4) or present[:6]
            raise UsageError(f"--drop {name}: the table has no such column. Among its columns: {', '.join(close)}.")
    return found

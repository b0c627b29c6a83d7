"""Numbers from text, as tools and spreadsheets spell them."""

import math
import re
from collections import Counter
from collections.abc import Mapping

import polars as pl
from polars._typing import PolarsDataType

from wirelex.readers.lines import Fault
from wirelex.schema.ledger import InputRecord

LINE = "#line"  # the column that holds a row's line number while it is read

NO_NUMBER = ("", "-", "?", "na", "n/a", "#n/a", "<na>", "null", "none", "\\n", "#div/0!", "#num!")
_NUMBER = re.compile(
    r"[-+\u2212]?(\d{1,3}([.,' \u00a0\u202f]\d{3})+|\d+|(?=[.,]\d))([.,]\d*)?([eE][-+]?\d+)?|0x[0-9a-fA-F]+"
)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and text.count(".") < 3


def number(text: pl.Expr, *, decimal_comma: bool = False) -> pl.Expr:
    """The number in a text, or null. Marks between thousands go only where they stand every three digits."""
    point, thousands = (",", r"[.' \u00a0\u202f]") if decimal_comma else (r"\.", r"[,' \u00a0\u202f]")
    text = text.str.strip_chars().str.replace_many({"\u2212": "-", "∞": "inf"})
    is_grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({thousands}\d{{3}})+({point}\d*)?$")
    text = pl.when(is_grouped).then(text.str.replace_all(thousands, "")).otherwise(text)
    decimal = (text.str.replace(",", ".", literal=True) if decimal_comma else text).cast(pl.Float64, strict=False)
    return decimal.fill_null(text.str.extract("^0x([0-9a-fA-F]+)$").str.to_integer(base=16, strict=False))


def numbers_in(
    text: pl.Series, dtype: PolarsDataType = pl.Float64, *, decimal_comma: bool = False
) -> tuple[pl.Series, pl.Series]:
    """The numbers, and the places of text that is neither a number nor a way to write "none"."""
    # With decimal commas, what Polars would take for a fraction may be a number of thousands.
    plain = text.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True) if decimal_comma else text
    values = plain.cast(dtype, strict=False)
    odd = (values.is_null() & text.is_not_null()).arg_true()
    if odd.is_empty():
        return values, odd
    spelt = text.gather(odd)
    mended = pl.select(number(pl.lit(spelt), decimal_comma=decimal_comma)).to_series()
    values = values.scatter(odd, (mended if dtype == pl.Float64 else mended.round()).cast(dtype, strict=False))
    return values, odd.filter(mended.is_null() & ~spelt.str.strip_chars().str.to_lowercase().is_in(NO_NUMBER))


def typed(
    text: pl.DataFrame, dtypes: Mapping[str, PolarsDataType], *, decimal_comma: bool = False
) -> tuple[pl.DataFrame, list[Fault]]:
    """Convert columns of text. A row with other text for a number is dropped; the first is told, with their count."""
    converted, faults, faulty = [], [], pl.repeat(False, text.height, eager=True)
    for name, dtype in dtypes.items():
        if dtype != pl.String:
            column = text[name].cast(pl.String)
            values, wrong = numbers_in(column, dtype, decimal_comma=decimal_comma)
            converted.append(values)
            if wrong.len():
                faulty = faulty.scatter(wrong, True)
                faults.append(Fault(text[LINE][wrong[0]], 0, column[wrong[0]], f"{name} is not a number"))
    frame = text.with_columns(converted)
    return (frame.filter(~faulty), [min(faults)._replace(lines=int(faulty.sum()))]) if faults else (frame, [])


def finite(frame: pl.DataFrame, record: InputRecord) -> pl.DataFrame:
    """Infinity and NaN become null. The record counts the infinities."""
    mended = []
    for column in frame:
        # One pass finds the few columns that need a closer look.
        if column.dtype == pl.Float64 and not math.isfinite(column.sum()):
            record.infinite += Counter({column.name: int(column.is_infinite().sum())})
            mended.append(column.set(~column.is_finite().fill_null(True), None))
    return frame.with_columns(mended)

"""Times as tools and spreadsheets write them, to microseconds since 1970. A time without a zone is taken as UTC."""

import re
from dataclasses import dataclass
from pathlib import PurePath

import polars as pl

from wirelex.readers.lines import warn_of_lost
from wirelex.schema.flows import SECOND
from wirelex.schema.ledger import InputRecord

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_HOUR, _DAY = 3600 * SECOND, 86400 * SECOND

_SPELT = (
    r"(?i)^(?:[a-z]{3,9},\s*)?(?<a>\d{1,4}|[a-z]{3,9})(?<mark>[-/. ])\s?(?<b>\d{1,2}|[a-z]{3,9})[-/., ]\s?(?<c>\d{1,4})"
    r"[\sT,]+(?<hour>\d{1,2})[:.](?<minute>\d\d)(?:[:.](?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r"\s*(?<half>[ap])?(?:\.?m\.?)?\s*(?<zone>Z|UTC|GMT)?(?:(?<sign>[-+])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?$"
)
_ISO = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.fZ", "%Y-%m-%dT%H:%M:%S%.f%z")
_SPREADSHEET_1970 = 25569  # in its days since 1900


@dataclass
class Clock:
    """Reads one file's times. What the first rows leave open, later ones can settle; until then, times are null."""

    record: InputRecord
    day_first: bool | None = None  # how the tool writes 01/02/2024, unless the file's own dates show otherwise
    working_day: bool = False  # whether the tool writes hours of 8 to 5 without AM or PM
    week: tuple[str, str] | None = None  # first and last date of a data set that the file may be from

    def __post_init__(self) -> None:
        self._settled = False

    def read(self, text: pl.Series, lines: pl.Series) -> pl.Series:
        """The times, null where they cannot be known. The first of those puts a warning in the record."""
        if isinstance(text.dtype, pl.Datetime):
            return text.dt.epoch("us")
        text = text.str.strip_chars().replace("", None)
        times = None if self.working_day else _all_iso(text)
        if times is None:
            spellings = text.unique().drop_nulls()
            times = text.replace_strict(spellings, self._spelt(spellings), default=None, return_dtype=pl.Int64)
        warn_of_lost(self.record, "times", text, times, lines, self._why)
        return times

    def _why(self, example: str) -> str:
        if re.fullmatch(r"\d+:\d\d(:\d\d)?([.,]\d+)?", example):
            return "with no date. A spreadsheet cuts times so when it saves a file; use the original."
        if self.day_first is None and re.match(r"(0?\d|1[0-2])[-/](0?\d|1[0-2])[-/]\d+\D+\d", example):
            return "where the day or the month could come first. Save the times as 2024-02-01 13:00:00."
        return "which is not a date with a time of day. Save the times as 2024-02-01 13:00:00."

    def _spelt(self, text: pl.Series) -> pl.Series:
        parts = text.str.extract_groups(_SPELT).struct.unnest()
        a, b, c, hour = (_whole(name) for name in ("a", "b", "c", "hour"))
        year_first = pl.col("a").str.contains(r"^\d{4}$")
        numeric = ~year_first & a.is_not_null() & b.is_not_null()
        year = pl.when(c >= 100).then(c).when(c >= 70).then(c + 1900).otherwise(c + 2000)
        day_first, month_first = _date(year, b, a), _date(year, a, b)
        self._settle(parts.filter(numeric).select(day_first=day_first, month_first=month_first, mark="mark"))
        either = {True: day_first, False: month_first, None: pl.when(day_first == month_first).then(day_first)}
        date = (
            pl.when(year_first).then(_date(a, b.fill_null(_month("b")), c))
            .when(numeric).then(either[self.day_first])
            .otherwise(_date(year, _month("a").fill_null(_month("b")), a.fill_null(b)))
        )  # fmt: skip
        half, bare = pl.col("half").str.to_lowercase(), pl.all_horizontal(pl.col("fraction", "zone", "sign").is_null())
        self.working_day &= not parts.select((hour > 12).any()).item()
        hours = (
            pl.when(half.is_not_null() & (hour <= 12)).then(hour % 12 + 12 * (half == "p"))
            .when(pl.lit(self.working_day) & bare & hour.is_between(1, 7)).then(hour + 12)
            .otherwise(hour)
        )  # fmt: skip
        minute, second = _whole("minute"), _whole("second").fill_null(0)
        fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
        offset = (_whole("zone_hour") * 60 + _whole("zone_minute").fill_null(0)).fill_null(0)
        offset = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset)
        time = date * _DAY + hours * _HOUR + ((minute - offset) * 60 + second) * SECOND + fraction
        valid = (hours < 24) & (minute < 60) & (second <= 60)
        return parts.select(pl.when(valid).then(time).fill_null(_counted(pl.lit(text)))).to_series()

    def _settle(self, dates: pl.DataFrame) -> None:
        """Take the order of day and month that makes more of the dates possible."""
        if self._settled or dates.is_empty():
            return
        day_first, month_first = dates["day_first"], dates["month_first"]
        scores = (day_first.count(), month_first.count())
        if scores[0] == scores[1] and self.week:
            first, last = pl.Series(self.week).str.to_date().cast(pl.Int64)
            scores = (int(day_first.is_between(first, last).all()), int(month_first.is_between(first, last).all()))
        if scores[0] != scores[1]:
            self.day_first, self._settled = scores[0] > scores[1], True
        elif (dates["mark"] == ".").all():
            self.day_first = True


def with_day(frame: pl.DataFrame, file: str) -> pl.DataFrame:
    """Add `day` where it can be known: the weekday of `start`, or else the one in the file's name."""
    readings = []
    if "start" in frame.columns and frame["start"].count():
        readings.append(pl.lit(pl.Series(DAYS)).gather((pl.col("start") // _DAY + DAYS.index("thursday")) % 7))
    named = [day for day in DAYS if day in PurePath(file).name.lower()]
    if len(named) == 1:
        readings.append(pl.lit(named[0]))
    return frame.with_columns(day=pl.coalesce(readings)) if readings else frame


def _all_iso(text: pl.Series) -> pl.Series | None:
    """The fast way, where every time has the same standard spelling."""
    if text.head(10).str.contains(r"^\d{4}-").all():
        for pattern in _ISO:
            if text.head(10).str.to_datetime(pattern, strict=False).count():
                times = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
                return times.dt.epoch("us") if times.null_count() == text.null_count() else None
    return None


def _whole(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False)


def _month(name: str) -> pl.Expr:
    numbers = {month: at + 1 for at, month in enumerate(_MONTHS)}
    return pl.col(name).str.to_lowercase().str.head(3).replace_strict(numbers, default=None, return_dtype=pl.Int64)


def _date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """Days since 1970, or null where there is no such date."""
    return pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)


def _counted(text: pl.Expr) -> pl.Expr:
    """Times written as a number: a spreadsheet's days, or seconds to nanoseconds since 1970, between 1973 and 2100."""
    value = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    days = pl.when(value.is_between(26_700, 73_000) & text.str.contains("[.,]"))
    readings = [days.then(((value - _SPREADSHEET_1970) * _DAY / 1000).round() * 1000)]
    readings += [pl.when((value * unit).is_between(1e14, 4.1e15)).then(value * unit) for unit in (1e6, 1e3, 1, 1e-3)]
    return pl.coalesce(readings).round().cast(pl.Int64)

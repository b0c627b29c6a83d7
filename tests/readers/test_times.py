from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirelex.readers.times import Clock
from wirelex.schema.ledger import InputRecord


def read(*texts, **settings):
    record = InputRecord("table")
    times = Clock(record, **settings).read(pl.Series(texts, dtype=pl.String), pl.int_range(2, 9, eager=True))
    return [time and str(time) for time in times.cast(pl.Datetime("us"))], record.warnings


@pytest.mark.parametrize(
    "text",
    [
        *("2024-02-13 15:04:00", "2024-02-13T15:04:00.000Z", "2024-02-13T16:34:00+01:30", "2024-02-13 10:04 -0500"),
        *("2024/2/13 15:04", "13/02/2024 03:04:00 PM", "2/13/24 3:04 pm", "13.02.2024, 15:04", "13-Feb-24 15:04"),
        *("Feb 13, 2024 3:04 p.m.", "Tue, 13 Feb 2024 15:04:00 GMT", " 2024-02-13 15:04:00,0 UTC "),
        *("1707836640", "1707836640000", "1707836640000000", "45335.6277777778"),
    ],
)
def test_spellings_of_one_time(text):
    assert read(text) == (["2024-02-13 15:04:00"], [])


@given(st.datetimes(datetime(1975, 1, 1), datetime(2060, 1, 1)))
def test_twelve_hour_times_with_their_half_of_the_day(time):
    assert read(f"{time:%d/%m/%Y %I:%M:%S.%f %p}", day_first=True)[0] == [str(time)]


def test_an_ambiguous_date_is_null_with_its_cause():
    times, [warning] = read("02/02/2024 10:00", "01/02/2024 10:00")
    assert times == ["2024-02-02 10:00:00", None]
    assert "line 3 has '01/02/2024 10:00', where the day or the month could come first" in warning


def test_the_files_own_dates_overrule_the_tools_habit():
    assert read("01/02/2024 10:00", day_first=True)[0] == ["2024-02-01 10:00:00"]
    assert read("01/02/2024 10:00", "01/13/2024 10:00", day_first=True)[0][0] == "2024-01-02 10:00:00"


def test_a_data_sets_week_settles_the_order():
    assert read("7/4/2017 10:00", day_first=True, week=("2017-07-03", "2017-07-07"))[0] == ["2017-07-04 10:00:00"]


def test_a_working_day_without_am_and_pm():
    hours = [f"7/7/2017 {hour}:00" for hour in (8, 12, 1, 5)]
    assert [time[11:13] for time in read(*hours, working_day=True)[0]] == ["08", "12", "13", "17"]
    assert read("7/7/2017 3:00", "7/7/2017 15:00", working_day=True)[0][0] == "2017-07-07 03:00:00"


@pytest.mark.parametrize(
    ("text", "cause"), [("17:12.6", "no date"), ("2024-02-30 10:00", "not a date"), ("7", "not a date")]
)
def test_a_destroyed_time_is_null_with_its_cause(text, cause):
    times, [warning] = read(text)
    assert times == [None]
    assert cause in warning


def test_stored_datetimes_keep_their_instant():
    stored = pl.Series([datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)]).dt.convert_time_zone("Asia/Tokyo")
    assert Clock(InputRecord("")).read(stored, stored).to_list() == [1_000_000]

from dataclasses import replace
from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from tests.outputs.examples import GUESSING, NINE, PLACELESS, detection_of
from wirelex.outputs.timeline import lay_out

LEDGER = detection_of().ledger


def test_an_incident_lies_where_it_happened():
    timeline = lay_out([GUESSING, PLACELESS], LEDGER)
    assert [lane.bars for lane in timeline.lanes] == [[(0, 50)]]
    assert timeline.ticks[:2] == [(0, "09:00"), (20, "09:02")]
    assert lay_out([PLACELESS], LEDGER) is None


def test_a_clock_that_starts_in_1970_does_not_flatten_it():
    assert lay_out([GUESSING], replace(LEDGER, first_time=0)).first == NINE - timedelta(hours=1)


@given(st.lists(st.tuples(st.floats(-2e9, 2e9), st.floats(0, 1e8)), min_size=1, max_size=60))
def test_every_bar_is_visible_and_inside(spans):
    incidents = [
        replace(GUESSING, first_seen=NINE + timedelta(seconds=at), last_seen=NINE + timedelta(seconds=at + length))
        for at, length in spans
    ]
    timeline = lay_out(incidents, LEDGER)
    assert 1 <= len(timeline.ticks) <= 7
    assert all(left >= 0 and 0.5 < width <= 100.02 - left for lane in timeline.lanes for left, width in lane.bars)

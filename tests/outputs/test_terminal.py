from dataclasses import replace

from hypothesis import example, given
from hypothesis import strategies as st

from tests.outputs.examples import GUESSING, HOSTILE, PLACELESS, carrying, detection_of
from wirelex import to_table

LONG_ADDRESS = "2001:db8:aaaa:bbbb:cccc:dddd:eeee:ffff"


def test_a_narrow_table_moves_the_time_and_id_down():
    assert to_table(detection_of(GUESSING)).splitlines() == [
        "SEVERITY  KIND         SOURCE -> TARGET         COUNT",
        "high      brute-force  203.0.113.5 -> 10.0.0.2  1,200",
        "          203.0.113.5 tried 1,200 SSH log-ins on 10.0.0.2, and the last became a",
        "          long session. Check the account.",
        "          2026-03-02 09:00:00 to 09:05:00 UTC  id 0123456789ab",
        "",
        "1 incident: 1 high.",
    ]


def test_a_wide_table_has_every_column_on_one_line():
    row = to_table(detection_of(GUESSING), width=120).splitlines()[1]
    assert row == "high      brute-force  203.0.113.5 -> 10.0.0.2  1,200  2026-03-02 09:00:00 to 09:05:00  0123456789ab"


@given(st.integers(50, 200))
def test_it_fits_and_cuts_nothing(width):
    table = to_table(detection_of(GUESSING, replace(GUESSING, source=LONG_ADDRESS, target=LONG_ADDRESS)), width=width)
    assert max(map(len, table.splitlines())) <= width
    assert table.count(LONG_ADDRESS) == table.count(GUESSING.id) == 2


def test_many_hosts_differ_from_none():
    table = to_table(detection_of(replace(GUESSING, source=None), PLACELESS))
    assert "many -> 10.0.0.2" in table
    assert "(no addresses)" in table


def test_no_incidents_comes_with_how_much_was_read():
    assert to_table(detection_of()) == "No incidents in 1,300 flows (read 5,000 packets from a.pcap).\n"


@given(st.text())
@example(HOSTILE)
def test_text_stays_inert(text):
    for detection in (carrying(text), replace(carrying(text), incidents=[])):
        assert to_table(detection).replace("\n", "").isprintable()


def test_markup_is_shown_as_typed():
    assert r"\x1b[2J\x9b\u202e\r\n[bold]" in to_table(carrying(HOSTILE), colour=True)

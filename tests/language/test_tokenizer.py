import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirelex.language.fields import Field
from wirelex.language.tokenizer import Tokenizer
from wirelex.language.words import SOURCE_COLUMNS, WORDS
from wirelex.schema.flows import STATE

EDGES = (-4.0, 0.0, 1.0, 2.0, 3.0, 1536.0)
SIZE = Field("fwd_bytes", "number", ("", "under -4", "negative", "0", "1", "2", "some", "many"), edges=EDGES)
WITH_HEADERS = Field("fwd_ip_bytes", "number", ("", "small", "large"), edges=(64.0,), stands_in_for="fwd_bytes")
PORT = Field("dst_port", "port", ("", "web", "ssh", "low", "middle", "high"), values=("80", "22"))
PROTOCOL = Field("protocol", "category", ("", "tcp", "udp", "other"), values=("6", "17"))
TOKENIZER = Tokenizer({"service": [PROTOCOL, PORT], "sent": [SIZE, WITH_HEADERS]})


@given(st.lists(st.floats(0, 2.0**100, width=32), max_size=50))
def test_the_look_up_agrees_with_a_search(numbers):
    expected = 1 + np.searchsorted(EDGES, numbers, side="right")
    assert SIZE.bins(pl.Series(numbers, dtype=pl.Float64)).tolist() == expected.tolist()


def test_what_is_missing_or_no_number_is_absent_and_zero_is_not():
    assert SIZE.bins(pl.Series([None, np.nan, 0.0, -0.0, np.inf, -np.inf, -1])).tolist() == [0, 0, 3, 3, 7, 1, 2]
    assert SIZE.bins(pl.Series(["2", "many", None])).tolist() == [5, 0, 0]


def test_a_port_has_its_own_bin_or_that_of_its_range():
    ports = pl.Series([80, 22, 0, 1023, 1024, 49151, 49152, 65535, None, -1, 70000])
    assert PORT.bins(ports).tolist() == [1, 2, 3, 3, 4, 4, 5, 5, 0, 0, 5]


@pytest.mark.parametrize("dtype", [pl.UInt8, pl.Int64, pl.Float32, pl.String])
def test_a_category_is_the_same_in_any_type(dtype):
    assert PROTOCOL.bins(pl.Series([6, 17, 47, None]).cast(dtype)).tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize("column", [pl.Series(["open", "reset", None], dtype=STATE), pl.Series([" OPEN", "x", None])])
def test_text_is_matched_in_any_case(column):
    assert Field("state", "category", ("", "open", "other"), values=("open",)).bins(column).tolist() == [1, 2, 0]


def test_sentences_read_as_text():
    flows = pl.DataFrame(
        {
            "dst_port": [80, None, None],
            "protocol": [6, 17, None],
            "fwd_bytes": [2, None, None],
            "fwd_ip_bytes": [99, 40, None],
        }
    )
    text = TOKENIZER.text(TOKENIZER.encode(flows))
    assert text.rows() == [("tcp, web", "2"), ("udp", "small"), ("absent", "absent")]


def test_a_long_frame_is_encoded_like_its_rows():
    flows = pl.DataFrame({"fwd_bytes": [0, 1, 2000]})
    assert (TOKENIZER.encode(pl.concat([flows] * 30_000)) == np.tile(TOKENIZER.encode(flows), (30_000, 1))).all()


def test_it_survives_json():
    again = Tokenizer.from_json(json.loads(json.dumps(TOKENIZER.to_json())))
    flows = pl.DataFrame({"dst_port": [22], "fwd_bytes": [5]})
    assert again.encode(flows).tolist() == [[0, 2, 6, 0]]


def test_every_column_of_a_source_is_in_a_word():
    assert {name for names in SOURCE_COLUMNS.values() for name in names} <= {c for w in WORDS.values() for c in w}

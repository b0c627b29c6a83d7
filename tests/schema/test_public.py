from datetime import UTC, datetime
from ipaddress import IPv6Address, ip_address

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirelex.schema.addresses import from_halves, halves
from wirelex.schema.batch import CORE
from wirelex.schema.flows import COLUMNS
from wirelex.schema.public import format_addresses, from_public, parse_addresses, to_public

with_zero_runs = st.lists(st.sampled_from([0, 0, 1, 0x10, 0xFFFF]), min_size=8, max_size=8).map(
    lambda groups: IPv6Address(":".join(f"{group:x}" for group in groups))
)


def parsed(texts):
    return list(zip(*parse_addresses(pl.Series(texts, dtype=pl.String), "src"), strict=True))


@given(st.lists(st.ip_addresses() | with_zero_runs, min_size=1, max_size=50))
def test_addresses_agree_with_the_standard_library(addresses):
    pairs = [halves(address) for address in addresses]
    high, low = (pl.Series(half, dtype=pl.UInt64) for half in zip(*pairs, strict=True))
    assert format_addresses(high, low).to_list() == [str(from_halves(*pair)) for pair in pairs]
    assert parsed([str(address) for address in addresses]) == pairs
    assert parsed([address.exploded.upper() for address in addresses]) == pairs


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("::ffff:1.2.3.4", "1.2.3.4"),
        ("64:ff9b::1.2.3.4", "64:ff9b::102:304"),
        ("[::1]", "::1"),
        ("fe80::1%eth0", "fe80::1"),
    ],
)
def test_other_spellings_of_an_address(text, address):
    assert parsed([text]) == [halves(ip_address(address))]


def test_text_that_is_no_address_is_null():
    texts = [
        None,
        "",
        "1.2.3",
        "1.2.3.4.5",
        "1.2.3.256",
        "host",
        "1::2::3",
        ":::",
        "0:1:2:3:4:5",
        "1:2:3:4:5:6:7:8::",
        ":1",
    ]
    assert parsed(texts) == [(None, None)] * len(texts)


def test_a_frame_goes_out_and_comes_back():
    high, low = halves(ip_address("10.0.0.1"))
    inner = pl.DataFrame({"start": [1, None], "src_hi": [high, None], "src_lo": [low, None], "label": ["a", "b"]})
    public = to_public(inner)
    assert public.columns == [*COLUMNS, "label"]
    assert public["start"][0] == datetime(1970, 1, 1, microsecond=1, tzinfo=UTC)
    assert public["src_ip"].to_list() == ["10.0.0.1", None]
    assert from_public(public).select(inner.columns).rows() == inner.rows()


def test_no_rows_stay_no_rows():
    assert to_public(CORE.to_frame()).shape == (0, len(COLUMNS))

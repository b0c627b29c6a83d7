from ipaddress import ip_network

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from wirelex.schema.addresses import from_halves, halves, within

ADDRESSES = st.one_of(st.ip_addresses(v=4), st.ip_addresses(network="2000::/3"))


@given(st.lists(st.tuples(ADDRESSES, st.integers(3, 128)), max_size=4), st.lists(ADDRESSES, min_size=1, max_size=4))
def test_within_agrees_with_the_standard_library(prefixes, others):
    networks = [ip_network((first, min(bits, first.max_prefixlen)), strict=False) for first, bits in prefixes]
    addresses = [*others, *(network[end] for network in networks for end in (0, -1))]
    rows = pl.DataFrame(map(halves, addresses), {"src_hi": pl.UInt64, "src_lo": pl.UInt64}, orient="row")
    found = rows.with_columns(inside=within("src", networks))["inside"].to_list()
    assert found == [any(address in network for network in networks) for address in addresses]
    assert [from_halves(*row) for row in rows.rows()] == addresses

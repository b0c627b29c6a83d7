from ipaddress import ip_address

import communityid
from hypothesis import given
from hypothesis import strategies as st

from wirelex.schema.addresses import halves
from wirelex.schema.community import community_id


def flow(protocol, source, target, first=0, second=0):
    ends = dict(zip(("src_hi", "src_lo", "dst_hi", "dst_lo"), (*halves(source), *halves(target)), strict=True))
    return {
        **ends,
        "protocol": protocol,
        "src_port": first,
        "dst_port": second,
        "icmp_type": first,
        "icmp_code": second,
    }


def test_the_specifications_own_example():
    example = flow(6, ip_address("128.232.110.120"), ip_address("66.35.250.204"), 34855, 80)
    assert community_id(example) == "1:LQU9qZlK+B5F3KDmev6m5PMibrg="


@given(st.data(), st.sampled_from([1, 6, 17, 46, 58, 132]), st.integers(0, 146), st.integers(0, 255))
def test_agrees_with_the_reference_library(data, protocol, first, second):
    hosts = st.ip_addresses(network="2001:db8::/32" if protocol == 58 else "192.0.2.0/30")
    source, target = data.draw(hosts), data.draw(hosts)
    ports = () if protocol == 46 else (first, second)
    expected = communityid.CommunityID().calc(communityid.FlowTuple(protocol, str(source), str(target), *ports))
    assert community_id(flow(protocol, source, target, first, second)) == expected


def test_a_row_that_lacks_a_port_has_none():
    assert community_id(flow(6, ip_address("192.0.2.1"), ip_address("192.0.2.2"), None, 80)) is None

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, fragment
from scapy.layers.inet6 import ICMPv6EchoRequest, IPv6ExtHdrFragment, fragment6
from scapy.layers.l2 import ARP, GRE

from tests.capture.samples import ETHER, EXTENDED, INNER, OUTER, V4, V6, WRAPPED
from tests.capture.wire import flows, ipv4, metered, pcap, rows, tcp, udp

DATAGRAM = UDP(sport=53, dport=4000) / bytes(3000)


@pytest.mark.parametrize("name", WRAPPED)
def test_the_innermost_packet_is_metered(name):
    link, frame = WRAPPED[name]
    seen = flows(pcap([frame], link=link), "src_ip src_port dst_ip dst_port protocol fwd_bytes fwd_ip_bytes")
    assert seen == [("10.0.0.1", 40000, "10.0.0.2", 80, 6, 5, 45)]


@pytest.mark.parametrize("name", EXTENDED)
def test_options_and_extension_headers_are_not_payload(name):
    frame = bytes(EXTENDED[name])
    assert flows([frame], "dst_port protocol fwd_bytes fwd_ip_bytes") == [(80, 6, 5, len(frame) - 14)]


def test_a_tunnel_without_ip_inside_is_a_flow_itself():
    frames = [OUTER / GRE(proto=0x1234) / b"data", udp(b"\x08" + bytes(30), dst=("10.0.0.2", 4789))]
    assert flows(frames, "src_ip protocol fwd_bytes") == [("192.0.2.1", 47, 8), ("10.0.0.1", 17, 31)]


def test_tunnels_are_opened_to_a_stated_depth():
    frame = udp()
    for depth in range(20):
        frame = ipv4(f"10.1.1.{20 - depth}", "10.2.2.2", 4, frame[14:])
    assert flows([frame], "src_ip protocol") == [("10.1.1.9", 4)]


@pytest.mark.parametrize(
    "pieces", [fragment(V4 / DATAGRAM, 1200), fragment6(V6 / IPv6ExtHdrFragment(id=7) / DATAGRAM, 1280)], ids=["4", "6"]
)
def test_fragments_join_the_first_or_else_count_without_ports(pieces):
    frames = [ETHER / piece for piece in pieces]
    assert flows(frames, "src_port fwd_packets fwd_bytes fwd_header_bytes fwd_header_min") == [(53, 3, 3000, 8, 8)]
    assert flows(frames[1:], "src_port dst_port protocol fwd_packets") == [(0, 0, 17, 2)]
    assert flows([(0, frames[0]), (31, frames[1])], "src_port") == [(53,), (0,)]


def test_fragments_of_a_tunnel_add_up_to_the_packet_inside():
    pieces = fragment(IP(src="192.0.2.1", dst="192.0.2.2") / GRE() / V4 / DATAGRAM, 1200)
    assert flows([ETHER / piece for piece in pieces], "src_port fwd_bytes fwd_ip_bytes") == [(53, 3000, 3028)]


def test_icmp_has_its_first_message_and_no_ports():
    ping, pong = V4 / ICMP(type=8) / bytes(56), IP(src="10.0.0.2", dst="10.0.0.1") / ICMP(type=0) / bytes(56)
    frames = [ETHER / ping, ETHER / pong, ETHER / V6 / ICMPv6EchoRequest(code=3), udp()]
    assert flows(frames, "src_port icmp_type icmp_code fwd_bytes bwd_bytes") == [
        (0, 8, 0, 56, 56),
        (0, 128, 3, 0, 0),
        (40000, None, None, 0, 0),
    ]


def test_sctp_has_ports_and_other_protocols_have_none():
    frames = [ipv4("10.0.0.1", "10.0.0.2", protocol, b"\x00\x05\x00\x06" + bytes(16)) for protocol in (132, 50)]
    assert flows(frames, "src_port dst_port protocol fwd_bytes") == [(5, 6, 132, 8), (0, 0, 50, 20)]


def test_an_offloaded_segment_takes_its_length_from_the_frame():
    frame = ETHER / IP(src="10.0.0.1", dst="10.0.0.2", len=0) / TCP() / bytes(70_000)
    assert flows(pcap([frame], snap=96), "fwd_bytes") == [(70_000,)]


def test_each_skipped_packet_has_its_reason():
    whole = bytes(ETHER / INNER)
    short_header, bad_offset = whole[:14] + b"\x44" + whole[15:], whole[:46] + b"\x40" + whole[47:]
    arp = ETHER / ARP(op=2, hwsrc="02:aa:00:00:00:09", psrc="10.0.0.9", pdst="10.0.0.1")
    result = metered([tcp("S"), whole[:40], b"", short_header, bad_offset, bytes(60), arp])
    assert (result.record.read, result.record.used) == (7, 1)
    assert result.record.skipped == {"headers cut off": 2, "malformed headers": 2, "not IP": 1, "ARP": 1}
    assert rows(result.claims, "src_ip dst_ip mac reply row") == [("10.0.0.9", "10.0.0.1", 0x02AA00000009, True, 7)]

import polars as pl
import pytest
from scapy.utils import rdpcap

from tests.capture.wire import (
    handshake,
    interface,
    metered,
    packet_block,
    pcap,
    rows,
    section,
    source,
    tcp,
    timed,
    udp,
)
from wirelex.capture.extract import write_packets
from wirelex.capture.stream import udp_payloads

FIRST = [*handshake(), (1, udp(b"other")), (2, tcp("PA", b"GET / HTTP/1.1\r\n")), (3, tcp("R", back=True))]
SECOND = handshake(4)


def read_back(path):
    return [(round(packet.time * 1_000_000), bytes(packet)) for packet in rdpcap(str(path))]


@pytest.mark.parametrize(("name", "magic"), [("out.pcap", b"\xd4\xc3\xb2\xa1"), ("out.pcapng", b"\n\r\r\n")])
def test_a_flow_gives_its_own_packets_and_not_those_of_a_later_use_of_its_ports(tmp_path, name, magic):
    capture, path = pcap(FIRST + SECOND), tmp_path / name
    assert write_packets([source(capture)], metered(source(capture)).flows.head(1), path) == 5
    assert read_back(path) == timed(FIRST[:3] + FIRST[4:])
    assert path.read_bytes()[:4] == magic


def test_a_name_gives_its_one_packet(tmp_path):
    wanted = metered(source(pcap(FIRST))).names.with_columns(end=pl.lit(None, pl.Int64))
    write_packets([source(pcap(FIRST)), source(pcap(FIRST), "another")], wanted, tmp_path / "out.pcap")
    assert read_back(tmp_path / "out.pcap") == timed(FIRST[4:5])


def test_different_links_give_pcapng_in_order_of_the_captures(tmp_path):
    captures = [pcap([(9, udp()[14:])], link=101), pcap([udp(bytes(200))], snap=61)]
    wanted = metered(*captures).flows
    assert write_packets([source(data, f"capture{n}") for n, data in enumerate(captures)], wanted, tmp_path / "o") == 2
    assert [(p.name, p.wirelen) for p in rdpcap(str(tmp_path / "o"))] == [("Ethernet", 242), ("IP", 28)]


def test_nanoseconds_are_kept(tmp_path):
    capture = section() + interface(resolution=9) + packet_block(udp(), 1_700_000_000_123_456_789)
    write_packets([source(capture)], metered(capture).flows, tmp_path / "out.pcap")
    assert str(rdpcap(str(tmp_path / "out.pcap"))[0].time) == "1700000000.123456789"


def test_nothing_wanted_is_an_empty_capture(tmp_path):
    assert write_packets([source(pcap(FIRST))], metered(FIRST).flows.clear(), tmp_path / "out.pcap") == 0
    assert read_back(tmp_path / "out.pcap") == []


def test_udp_payloads_come_with_their_sender():
    [(data, datagrams)] = udp_payloads(source(pcap([tcp("S"), udp(b"abc"), udp(b"0123456789" * 9)], snap=62)))
    assert [bytes(data[at : at + size]) for at, size in datagrams["at", "size"].rows()] == [b"abc", b"0123456789" * 2]
    assert rows(datagrams, "src_ip dst_port row length") == [("10.0.0.1", 80, 2, 3), ("10.0.0.1", 80, 3, 90)]

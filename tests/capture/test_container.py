import gzip
import struct

import pytest
from polars.testing import assert_frame_equal

import wirelex
from tests.capture.wire import (
    EPOCH,
    block,
    flows,
    handshake,
    interface,
    metered,
    microseconds,
    packet_block,
    packets_in,
    pcap,
    pcapng,
    section,
    tcp,
    udp,
)
from wirelex.capture import container
from wirelex.capture.stream import is_capture
from wirelex.schema.ledger import Ledger

TALK = [*handshake(0.123456), (1.5, tcp("PA", b"hello")), (2.5, udp(b"abc"))]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("nano", [False, True])
def test_every_kind_of_pcap_gives_what_pcapng_does(order, nano):
    capture = pcap(TALK, order=order, nano=nano)
    assert is_capture(capture)
    assert_frame_equal(metered(capture).flows, metered(pcapng(TALK)).flows)
    assert flows(capture, "start row") == [(microseconds(0.123456), 1), (microseconds(2.5), 5)]


def test_each_section_has_its_own_byte_order_interfaces_and_resolutions():
    first = section() + interface(resolution=9) + interface(101, resolution=0x80 | 10, offset=EPOCH)
    first += packet_block(udp(b"a"), EPOCH * 10**9 + 999) + block(0xBAD, b"unknown") + packet_block(udp()[14:], 512, 1)
    second = section(">") + interface(order=">", resolution=3) + packet_block(udp(), EPOCH * 1000 + 750, order=">")
    assert flows(first + second, "start fwd_packets iat_max iat_min") == [(microseconds(0), 3, 500_000, 250_000)]


def test_simple_and_obsolete_packet_blocks_are_read():
    packet = udp(b"abc")
    old = struct.pack("<HH4I", 0, 7, *divmod(microseconds(5), 1 << 32), len(packet), len(packet))
    capture = section() + interface() + block(2, old + packet) + block(3, struct.pack("<I", len(packet)) + packet)
    assert flows(capture, "start duration fwd_bytes") == [(microseconds(5), 0, 6)]


@pytest.mark.parametrize("written", [pcap, pcapng])
@pytest.mark.parametrize("size", [32, 100, 257])
def test_the_buffer_size_changes_nothing(monkeypatch, written, size):
    expected = metered(written(TALK)).flows
    monkeypatch.setattr(container, "BUFFER_BYTES", size)
    assert_frame_equal(metered(written(TALK)).flows, expected)


@pytest.mark.parametrize("written", [pcap, pcapng])
@pytest.mark.parametrize("lost", [1, 50])
def test_a_cut_capture_gives_its_whole_packets_and_a_warning(written, lost):
    result = metered(written(TALK)[:-lost])
    assert (result.record.read, packets_in(result.flows), result.record.error) == (4, 4, None)
    assert "cut off" in result.record.warnings[0]


def test_a_cut_compressed_capture_is_a_warning_too(tmp_path):
    path, ledger = tmp_path / "cut.pcap.gz", Ledger()
    path.write_bytes(gzip.compress(pcap([udp(bytes(1000))] * 1000), 0)[:-100_000])
    assert 500 < wirelex.flows(path, ledger=ledger)["fwd_packets"].sum() < 1000
    assert not ledger.failed
    assert "cut off" in ledger.inputs[0].warnings[0]


@pytest.mark.parametrize(
    ("sound", "damage"),
    [
        (pcap(TALK), struct.pack("<4I", EPOCH, 0, 0xFFFFFFF0, 60)),
        (pcapng(TALK), struct.pack("<3I", 6, 0, 0)),
        (pcapng(TALK), struct.pack("<3I", 6, 1 << 31, 0)),
        (pcapng(TALK), packet_block(udp(), 0, number=9)),
        (pcapng(TALK), packet_block(udp(), 0)[:-4] + b"oops"),
        (pcapng(TALK), block(1, b"")),
        (pcapng(TALK), interface(resolution=100)),
    ],
    ids=["huge packet", "empty block", "huge block", "no such interface", "trailer", "short interface", "resolution"],
)
def test_damage_is_an_error_that_keeps_what_came_before(sound, damage):
    result = metered(sound + damage)
    assert packets_in(result.flows) == 5
    assert f"damaged at byte {len(sound):,}" in result.record.error


def test_an_unsupported_link_fails_alone():
    result = metered(pcap(TALK, link=127), TALK)
    assert "link type 127 (802.11 radiotap) is not supported" in result.record.error
    assert packets_in(result.flows) == 5


def test_one_unsupported_interface_among_others_is_a_warning():
    result = metered(pcapng(TALK) + interface(4000) + packet_block(b"?", 0, 1))
    assert (result.record.error, result.record.skipped) == (None, {"unsupported link type": 1})
    assert "link type 4000" in result.record.warnings[0]


def test_no_flows_is_never_silent():
    assert metered(pcap([])).record.warnings == ["holds no packets"]
    assert metered([bytes(12) + b"\x88\xcc" + bytes(40)]).record.warnings == ["holds no IP packets that can be read"]
    assert "header" in metered(pcap([])[:10]).record.error

"""Seeded damage to sound input. NUMBA_BOUNDSCHECK=1 makes a stray read fail; FUZZ_ROUNDS makes the run longer."""

import os
import random
import struct

import numpy as np
import pytest
from scapy.layers.inet import UDP, fragment
from scapy.layers.l2 import ARP

from tests.capture.samples import ETHER, EXTENDED, V4, WRAPPED, client_hello, dns
from tests.capture.wire import block, handshake, interface, metered, packets_in, pcap, pcapng, section, tcp, udp
from wirelex.capture.decode import SKIP_REASONS, decode
from wirelex.capture.names import find_names
from wirelex.capture.packets import fragment_table
from wirelex.capture.records import CLAIM_RECORD, FRAME, PACKET

ROUNDS = range(int(os.environ.get("FUZZ_ROUNDS", "1")))
RESOLVER = ("10.0.0.53", 53)
PAYLOADS = [
    udp(dns(b"www", b"example", b"org"), dst=RESOLVER),
    tcp("A", b"\x00\x15" + dns(b"abc", flags=0x8000), dst=RESOLVER, back=True),
    tcp("A", client_hello(b"example.org")),
    tcp("A", b"GET /a HTTP/1.1\r\nHost: [::1]:80\r\n\r\n"),
    ETHER / ARP(hwsrc="02:00:00:00:00:01", psrc="10.0.0.1", pdst="10.0.0.2"),
    *(ETHER / piece for piece in fragment(V4 / UDP() / bytes(40), 24)),
]
SEEDS = [
    *((link & 0xFFFF, bytes(frame)) for link, frame in WRAPPED.values()),
    *((1, bytes(frame)) for frame in (*EXTENDED.values(), *PAYLOADS * 3)),
]


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(0, 4)):
        at = chance.randrange(len(data))
        word = chance.choice([b"\0", b"\0\0", b"\xff", b"\xff\xff\xff\xff", b"\n", b" ", chance.randbytes(1)])
        data[at : at + len(word)] = word
    return bytes(data[: chance.randint(0, len(data))] if chance.random() < 0.4 else data)


def assert_sound(result):
    assert result.record.read == packets_in(result.flows) + result.record.skipped.total()
    assert result.openings.height == result.flows.height
    numbers = result.flows.select(name for name, dtype in result.flows.schema.items() if dtype.is_numeric())
    assert all(column.is_finite().all() and (column >= 0).all() for column in numbers)
    for column in ("name", "request"):
        assert result.names[column].str.contains("^[ -~]*$").all()


@pytest.mark.parametrize("seed", ROUNDS)
def test_a_damaged_packet_is_never_read_past_its_end(seed):
    chance, fragments, verdicts = random.Random(seed), fragment_table(), np.zeros(len(SKIP_REASONS) + 1, np.int64)
    packets, claims = np.empty(2, PACKET), np.empty(1, CLAIM_RECORD)
    cases = [(link, frame[:size]) for link, frame in SEEDS for size in range(len(frame))]
    cases += [(link, damaged(frame, chance)) for link, frame in SEEDS for _ in range(400)]
    for link, frame in cases:
        # Alone in its buffer, so that a bounds check sees every byte too far.
        data = np.frombuffer(bytearray(frame), np.uint8)
        frames = np.array([(0, 0, len(frame), chance.choice([0, len(frame), 2**32 - 1]), link)], FRAME)
        if decode(data, frames, 0, 1, fragments, packets, claims, verdicts)[0]:
            assert 0 <= packets[0]["segment"]["payload"] <= packets[0]["segment"]["ip_bytes"]
            find_names(data, packets[:1])
    assert verdicts.sum() == len(cases)


@pytest.mark.parametrize("seed", ROUNDS)
def test_damaged_packets_at_wild_times_are_all_accounted_for(seed):
    chance = random.Random(seed)
    frames = [damaged(frame, chance) for link, frame in SEEDS if link == 1 for _ in range(700)]
    times = (at / 50 + chance.choice([0, 0, 0, -0.005, -1, -500, 1e9]) for at in range(len(frames)))
    assert_sound(metered(list(zip(times, frames, strict=True))))


@pytest.mark.parametrize("seed", ROUNDS)
def test_a_damaged_file_gives_an_account_and_no_exception(seed):
    chance, talk = random.Random(seed), [*handshake(), PAYLOADS[0]]
    simple = section(">") + interface(order=">") + block(3, struct.pack(">I", 42) + udp(), ">")
    for capture in (pcap(talk), pcap(talk, order=">", nano=True), pcapng(talk[:1]) + simple, pcapng(talk)):
        for _ in range(25):
            assert_sound(metered(damaged(capture, chance)))

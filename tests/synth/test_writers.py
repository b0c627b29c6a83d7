import csv
from collections import Counter

import pytest
from scapy.layers.dns import DNS
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.utils import RawPcapReader, rdpcap

import synth

ATTACKER, VICTIM = "203.0.113.5", "192.168.1.10"
ATTACKS = [
    getattr(synth, name)
    for name in synth.__all__
    if name.islower() and name not in ("everyday", "write_pcap", "write_zeek")
]


def mixed(seed=0):
    traffic = synth.Traffic(seed)
    synth.everyday(traffic, hosts=1, duration=100)
    synth.icmp_tunnel(traffic, VICTIM, ATTACKER, count=3)
    synth.dns_tunnel(traffic, VICTIM, count=2)
    synth.port_scan(traffic, "2001:db8::5", "fd00::10", count=3)
    return traffic


def zeek_rows(path):
    lines = path.read_text().splitlines()
    fields = next(line for line in lines if line.startswith("#fields")).split("\t")[1:]
    return list(csv.DictReader((line for line in lines if line[0] != "#"), fields, delimiter="\t"))


def test_the_seed_decides_the_bytes(tmp_path):
    first, again, other = (synth.write_pcap(mixed(seed), tmp_path / "a").read_bytes() for seed in (1, 1, 2))
    assert first == again != other


def test_another_parser_agrees_on_checksums_and_names(tmp_path):
    traffic = mixed()
    packets = rdpcap(str(synth.write_pcap(traffic, tmp_path / "a.pcap")))
    for packet in packets:
        if IP in packet or IPv6 in packet:
            blanked = packet.copy()
            for layer in (IP, TCP, UDP, ICMP):
                if layer in blanked:
                    del blanked[layer].chksum
            assert bytes(blanked) == bytes(packet)
    asked = [packet[DNS].qd[0].qname.decode() for packet in packets if DNS in packet and not packet[DNS].qr]
    assert asked == [row["query"] + "." for row in zeek_rows(synth.write_zeek(traffic, tmp_path) / "dns.log")]


@pytest.mark.parametrize("attack", ATTACKS, ids=lambda attack: attack.__name__)
def test_an_attack_starts_on_time_and_is_the_same_in_both_formats(attack, tmp_path):
    traffic = synth.Traffic()
    attack(traffic, ATTACKER, VICTIM, start=50, count=3)
    frames = list(RawPcapReader(str(synth.write_pcap(traffic, tmp_path / "a.pcap", snap=64))))
    times = [meta.sec + meta.usec / 1e6 - traffic.epoch.timestamp() for _, meta in frames]
    assert times == sorted(times)
    assert times[0] == 50
    assert max(len(frame) for frame, _ in frames) <= 64

    ip_lengths = [int.from_bytes(frame[16:18]) for frame, _ in frames if frame[12:14] == b"\x08\x00"]
    synth.write_zeek(traffic, tmp_path)
    rows = zeek_rows(tmp_path / "conn.log") if traffic.connections else []
    assert len(ip_lengths) == sum(int(row["orig_pkts"]) + int(row["resp_pkts"]) for row in rows)
    assert sum(ip_lengths) == sum(int(row["orig_ip_bytes"]) + int(row["resp_ip_bytes"]) for row in rows)


def test_a_connect_scan_has_zeeks_states(tmp_path):
    traffic = synth.Traffic()
    synth.port_scan(traffic, ATTACKER, VICTIM, count=100, style="connect")
    rows = zeek_rows(synth.write_zeek(traffic, tmp_path) / "conn.log")
    assert Counter((row["conn_state"], row["history"]) for row in rows) == {("REJ", "Sr"): 98, ("RSTO", "ShAR"): 2}

"""Seeded, made-up traffic for the demo, the tests and the benchmarks. It is written to files and never sent.

A `Traffic` collects connections. `everyday` and each attack add theirs, and a writer turns them into a file:

    traffic = synth.Traffic(seed=1)
    synth.everyday(traffic, hosts=5, duration=600)
    synth.port_scan(traffic, "203.0.113.5", "192.168.1.10", start=60, rate=100, count=1000)
    synth.write_pcap(traffic, path)

Times are seconds after `Traffic.epoch`, and rates are per second. Where an attack takes a source or a target, a network
or a list stands for many hosts.
"""

from synth.covert import beacon, dga, dns_tunnel, exfiltration, icmp_tunnel
from synth.floods import http_flood, icmp_flood, reflected_flood, slowloris, syn_flood, udp_flood
from synth.intrusions import (
    arp_spoofing,
    heartbleed,
    lateral_movement,
    password_guessing,
    password_spraying,
    web_attack,
)
from synth.office import FILE_SERVER, GATEWAY, RESOLVER, WEB_SERVER, everyday
from synth.pcap import write_pcap
from synth.scans import distributed_scan, host_sweep, ping_sweep, port_scan, slow_scan
from synth.traffic import INTERNET, Traffic
from synth.zeek import write_zeek

__all__ = [
    "FILE_SERVER", "GATEWAY", "INTERNET", "RESOLVER", "WEB_SERVER", "Traffic", "arp_spoofing", "beacon", "dga",
    "distributed_scan", "dns_tunnel", "everyday", "exfiltration", "heartbleed", "host_sweep", "http_flood",
    "icmp_flood", "icmp_tunnel", "lateral_movement", "password_guessing", "password_spraying", "ping_sweep",
    "port_scan", "reflected_flood", "slow_scan", "slowloris", "syn_flood", "udp_flood", "web_attack", "write_pcap",
    "write_zeek",
]  # fmt: skip

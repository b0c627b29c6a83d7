"""Looking for open ports and live hosts."""

from collections.abc import Collection
from typing import Literal

from synth import protocols
from synth.traffic import ACK, FIN, PSH, RST, SYN, UDP, URG, Hosts, Traffic, nth_host

Style = Literal["syn", "connect", "udp", "fin", "xmas"]


def port_scan(
    traffic: Traffic,
    source: Hosts,
    target: str,
    *,
    start: float = 0,
    rate: float = 200,
    count: int = 1000,
    style: Style = "syn",
    open_ports: Collection[int] = (22, 80, 443),
    filtered: bool = False,
) -> None:
    """Probe the first `count` ports in random order. A `filtered` target says nothing on a closed port."""
    ports = traffic.random.sample(range(1, count + 1), count)
    for number, (time, port) in enumerate(zip(traffic.times(start, rate, count), ports, strict=True)):
        _probe(traffic, nth_host(source, number), target, port, time, style, port in open_ports, filtered)


def slow_scan(
    traffic: Traffic, source: str, target: str, *, start: float = 0, rate: float = 1 / 15, count: int = 200
) -> None:
    port_scan(traffic, source, target, start=start, rate=rate, count=count)


def distributed_scan(
    traffic: Traffic, source: Hosts, target: str, *, start: float = 0, rate: float = 5, count: int = 500
) -> None:
    """The hosts of `source` take turns, so that each probes only a few ports."""
    port_scan(traffic, source, target, start=start, rate=rate, count=count)


def host_sweep(
    traffic: Traffic,
    source: str,
    target: Hosts,
    *,
    start: float = 0,
    rate: float = 50,
    count: int = 254,
    port: int = 445,
    style: Style = "syn",
    alive: float = 0.1,
) -> None:
    """Probe one port on each host. The share `alive` answers, half of them with an open port."""
    for number, time in enumerate(traffic.times(start, rate, count)):
        luck = traffic.random.random()
        _probe(traffic, source, nth_host(target, number), port, time, style, luck < alive / 2, luck >= alive)


def ping_sweep(
    traffic: Traffic,
    source: str,
    target: Hosts,
    *,
    start: float = 0,
    rate: float = 50,
    count: int = 254,
    alive: float = 0.1,
) -> None:
    for number, time in enumerate(traffic.times(start, rate, count)):
        reply = b"" if traffic.random.random() < alive else None
        protocols.echo(protocols.ping(traffic, source, nth_host(target, number), time), b"", reply)


def _probe(
    traffic: Traffic, source: str, target: str, port: int, time: float, style: Style, is_open: bool, silent: bool
) -> None:
    if style == "udp":
        probe = traffic.connect(source, target, port, time, UDP).send()
        if is_open:
            probe.receive(size=48)
        return
    probe = traffic.connect(source, target, port, time)
    probe.packet(True, {"fin": FIN, "xmas": FIN | PSH | URG}.get(style, SYN))
    if is_open and style == "syn":
        probe.packet(False, SYN | ACK).packet(True, RST)
    elif is_open and style == "connect":
        probe.packet(False, SYN | ACK).packet(True, ACK).reset()
    elif not is_open and not silent:
        probe.packet(False, RST | ACK)

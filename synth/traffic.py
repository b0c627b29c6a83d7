"""Connections as lists of packets, before any file format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from ipaddress import ip_address, ip_network
from random import Random
from typing import NamedTuple, Self

TCP, UDP, ICMP = 6, 17, 1
FIN, SYN, RST, PSH, ACK, URG = 1, 2, 4, 8, 16, 32
ECHO_REPLY, ECHO = 0, 8
SEGMENT = 1460

# An address, a network, or several of either.
Hosts = str | Sequence[str]
INTERNET = ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24")

_INSIDE = [ip_network(network) for network in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")]
_FIRST_EPHEMERAL, _EPHEMERAL_PORTS = 32768, 28232


class Packet(NamedTuple):
    time: float
    forward: bool
    flags: int  # TCP's flags, or ICMP's type
    head: bytes  # how the payload starts; zeros fill the rest, so that captures compress
    size: int


class Claim(NamedTuple):
    """An ARP packet in which `mac` says that it holds `address`."""

    time: float
    mac: bytes
    address: str
    to: str
    reply: bool


@dataclass
class Connection:
    """A scripted conversation. Each step adds packets and moves `clock` on."""

    protocol: int
    src: str
    src_port: int
    dst: str
    dst_port: int
    clock: float
    round_trip: float
    random: Random
    service: str | None = None
    packets: list[Packet] = field(default_factory=list)
    # What a sensor would log besides the connection: (the log's name, the time, its fields).
    events: list[tuple[str, float, dict[str, object]]] = field(default_factory=list)

    def packet(self, forward: bool, flags: int = 0, head: bytes = b"", size: int = 0) -> Self:
        if self.packets:
            # Seen from beside the client, only an answer waits for the network.
            answer = not forward and self.packets[-1].forward
            self.clock += self.round_trip * self.random.uniform(1, 1.2) if answer else self.random.uniform(2e-5, 3e-4)
        self.packets.append(Packet(self.clock, forward, flags, head, max(size, len(head))))
        return self

    def wait(self, seconds: float) -> Self:
        self.clock += seconds
        return self

    def at(self, time: float) -> Self:
        """Wait until `time`, unless it has passed."""
        return self.wait(max(time - self.clock, 0))

    def open(self) -> Self:
        return self.packet(True, SYN).packet(False, SYN | ACK).packet(True, ACK)

    def send(self, head: bytes = b"", size: int = 0) -> Self:
        return self._message(True, head, max(size, len(head)))

    def receive(self, head: bytes = b"", size: int = 0) -> Self:
        return self._message(False, head, max(size, len(head)))

    def close(self, *, by_client: bool = True) -> Self:
        return self.packet(by_client, FIN | ACK).packet(not by_client, FIN | ACK).packet(by_client, ACK)

    def reset(self) -> Self:
        return self.packet(True, RST | ACK)

    def refused(self) -> Self:
        return self.packet(True, SYN).packet(False, RST | ACK)

    def unanswered(self, tries: int = 3) -> Self:
        for attempt in range(tries):
            self.packet(True, SYN).wait(2**attempt)
        return self

    def log(self, name: str, time: float, **fields: object) -> None:
        self.events.append((name, time, fields))

    def _message(self, forward: bool, head: bytes, size: int) -> Self:
        if self.protocol != TCP:
            return self.packet(forward, 0, head, size)
        for number, offset in enumerate(range(0, size, SEGMENT), 1):
            last = offset + SEGMENT >= size
            self.packet(forward, ACK | PSH * last, head[offset : offset + SEGMENT], min(SEGMENT, size - offset))
            if (number % 4 == 0 and not last) or (last and not forward):
                # An acknowledgement arrives amid the data, which does not wait for it.
                self.clock += 2e-5
                self.packets.append(Packet(self.clock, not forward, ACK, b"", 0))
        return self


class Traffic:
    def __init__(self, seed: int = 0, epoch: datetime = datetime(2026, 3, 2, 9, tzinfo=UTC)) -> None:
        self.random = Random(seed)
        self.epoch = epoch
        self.connections: list[Connection] = []
        self.claims: list[Claim] = []
        self._ports: dict[str, int] = {}

    def connect(
        self, src: str, dst: str, port: int, start: float, protocol: int = TCP, *, src_port: int | None = None
    ) -> Connection:
        """A connection without packets yet. In ICMP, the source port serves as the echo's identifier."""
        if src_port is None:
            self._ports[src] = (self._ports.get(src) or self.random.randrange(_EPHEMERAL_PORTS)) + 1
            src_port = _FIRST_EPHEMERAL + self._ports[src] % _EPHEMERAL_PORTS
        round_trip = self.random.uniform(*((3e-4, 1e-3) if is_inside(src) and is_inside(dst) else (0.01, 0.06)))
        self.connections.append(Connection(protocol, src, src_port, dst, port, start, round_trip, self.random))
        return self.connections[-1]

    def times(self, start: float, rate: float, count: int) -> Iterator[float]:
        """`count` times at a mean rate, as unevenly as a busy tool sends."""
        for _ in range(count):
            yield start
            start += self.random.uniform(0.5, 1.5) / rate

    def arrivals(self, start: float, end: float, mean_gap: float) -> Iterator[float]:
        """Times as people cause them: each independent of the last."""
        while (start := start + self.random.expovariate(1 / mean_gap)) < end:
            yield start

    def any_of(self, hosts: Hosts) -> str:
        return nth_host(hosts, self.random.getrandbits(48))

    def size(self, median: float, spread: float = 1.0) -> int:
        """A heavy-tailed number of bytes."""
        return 1 + int(median * min(self.random.lognormvariate(0, spread), 30))

    def microseconds(self, time: float) -> int:
        return round(self.epoch.timestamp() * 1e6) + round(time * 1e6)


def nth_host(hosts: Hosts, index: int) -> str:
    """The hosts in turn, starting over after the last."""
    networks = [hosts] if isinstance(hosts, str) else hosts
    index, which = divmod(index, len(networks))
    if "/" not in networks[which]:
        return networks[which]
    network = _network(networks[which])
    return str(network[1 + index % (network.num_addresses - 2)] if network.num_addresses > 2 else network[0])


@cache
def is_inside(address: str) -> bool:
    return any(ip_address(address) in network for network in _INSIDE)


@cache
def packed(address: str) -> bytes:
    return ip_address(address).packed


def mac_of(address: str) -> bytes:
    """A locally administered hardware address, the same for a host in every file."""
    return b"\x02\x00" + packed(address)[-4:]


_network = cache(ip_network)

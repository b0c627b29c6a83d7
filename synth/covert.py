"""What a host does once it is taken: calling home, and carrying data out."""

from base64 import b32encode, b64encode
from string import ascii_lowercase

from synth import protocols
from synth.office import RESOLVER
from synth.traffic import UDP, Traffic


def beacon(
    traffic: Traffic,
    source: str,
    target: str,
    *,
    start: float = 0,
    period: float = 60,
    count: int = 60,
    jitter: float = 0,
    alive: bool = True,
    port: int = 443,
    name: str | None = None,
) -> None:
    """Call every `period` seconds, give or take the share `jitter`: by HTTP on port 80, else by TLS."""
    for _ in range(count):
        connection = traffic.connect(source, target, port, start)
        if not alive:
            connection.unanswered()
        elif port == 80:
            protocols.http_exchange(connection.open(), name or target, "/pixel.gif", size=48).close()
        else:
            protocols.tls_handshake(connection, name)
            protocols.tls_exchange(connection, 310 + traffic.random.randrange(8), 140).close()
        start += period * traffic.random.uniform(1 - jitter, 1 + jitter)


def dns_tunnel(
    traffic: Traffic,
    source: str,
    target: str = RESOLVER,
    *,
    start: float = 0,
    rate: float = 5,
    count: int = 300,
    domain: str = "t.relay.example",
    size: int = 60,
    one_flow: bool = False,
) -> None:
    """Questions to the resolver `target` that each carry `size` bytes (at most 135) in the name."""
    connection = None
    for time in traffic.times(start, rate, count):
        if connection is None or not one_flow:
            connection = traffic.connect(source, target, 53, time, UDP)
        data = b32encode(traffic.random.randbytes(size)).decode().rstrip("=").lower()
        labels = [data[offset : offset + 60] for offset in range(0, len(data), 60)]
        answer = b64encode(traffic.random.randbytes(traffic.random.randint(6, 60))).decode()
        protocols.look_up(connection.at(time), ".".join([*labels, domain]), answer, protocols.TXT)


def icmp_tunnel(
    traffic: Traffic, source: str, target: str, *, start: float = 0, rate: float = 5, count: int = 300, size: int = 1000
) -> None:
    """Echoes of up to `size` bytes whose replies are no copies of them."""
    random, connection = traffic.random, protocols.ping(traffic, source, target, start)
    for time in traffic.times(start, rate, count):
        data, reply = (random.randbytes(random.randint(size // 20, size)) for _ in range(2))
        protocols.echo(connection.at(time), data, reply)


def dga(
    traffic: Traffic, source: str, target: str = RESOLVER, *, start: float = 0, rate: float = 1, count: int = 100
) -> None:
    """Look-ups of random names at the resolver `target`. Only the last exists."""
    for number, time in enumerate(traffic.times(start, rate, count), 1):
        label = "".join(traffic.random.choices(ascii_lowercase, k=traffic.random.randint(10, 18)))
        name = f"{label}.{traffic.random.choice(('example', 'test'))}"
        protocols.resolve(traffic, source, target, time, name, "203.0.113.200" if number == count else None)


def exfiltration(
    traffic: Traffic,
    source: str,
    target: str,
    *,
    start: float = 0,
    rate: float = 1,
    count: int = 100,
    size: int = 1_000_000,
    connections: int = 1,
    port: int = 443,
) -> None:
    """Upload `count` pieces of `size` bytes. Write a large one with a snap length, or as logs."""
    times = list(traffic.times(start, rate, count))
    for part in range(connections):
        share = times[count * part // connections : count * (part + 1) // connections]
        connection = protocols.tls_handshake(traffic.connect(source, target, port, share[0]), None)
        for time in share:
            protocols.tls_exchange(connection.at(time), size, 40)
        connection.close()

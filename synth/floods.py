"""Denial of service, by volume or by holding connections open."""

from synth import protocols
from synth.traffic import ACK, SYN, UDP, Connection, Hosts, Traffic


def syn_flood(
    traffic: Traffic,
    source: Hosts,
    target: str,
    *,
    start: float = 0,
    rate: float = 1000,
    count: int = 5000,
    port: int = 80,
    answered: float = 0.3,
) -> None:
    """For a spoofed flood, give a network or `INTERNET` as the source."""
    for time in traffic.times(start, rate, count):
        connection = traffic.connect(traffic.any_of(source), target, port, time).packet(True, SYN)
        if traffic.random.random() < answered:
            connection.packet(False, SYN | ACK)


def udp_flood(
    traffic: Traffic,
    source: Hosts,
    target: str,
    *,
    start: float = 0,
    rate: float = 1000,
    count: int = 5000,
    port: int = 80,
    size: int = 512,
    src_port: int | None = None,
) -> None:
    """Each packet comes from a new port and is a flow of its own, unless `src_port` is given."""
    flows: dict[str, Connection] = {}
    for time in traffic.times(start, rate, count):
        sender = traffic.any_of(source)
        if src_port is None or sender not in flows:
            flows[sender] = traffic.connect(sender, target, port, time, UDP, src_port=src_port)
        flows[sender].at(time).send(size=size)


def icmp_flood(
    traffic: Traffic,
    source: Hosts,
    target: str,
    *,
    start: float = 0,
    rate: float = 1000,
    count: int = 5000,
    size: int = 56,
) -> None:
    flows: dict[str, Connection] = {}
    for time in traffic.times(start, rate, count):
        sender = traffic.any_of(source)
        if sender not in flows:
            flows[sender] = protocols.ping(traffic, sender, target, time)
        protocols.echo(flows[sender].at(time), bytes(size), None)


def reflected_flood(
    traffic: Traffic,
    source: Hosts,
    target: str,
    *,
    start: float = 0,
    rate: float = 1000,
    count: int = 5000,
    port: int = 53,
) -> None:
    """Large answers from the service `port` of many reflectors, to questions that the target never asked."""
    answer = protocols.dns_answer(protocols.dns_question(1, "large.example", protocols.TXT), "x" * 1300)
    for time in traffic.times(start, rate, count):
        asked_from = traffic.random.randrange(1024, 65536)
        reflection = traffic.connect(traffic.any_of(source), target, asked_from, time, UDP, src_port=port)
        reflection.send(answer if port == 53 else bytes(468))


def http_flood(
    traffic: Traffic, source: Hosts, target: str, *, start: float = 0, rate: float = 200, count: int = 2000
) -> None:
    for time in traffic.times(start, rate, count):
        connection = traffic.connect(traffic.any_of(source), target, 80, time).open()
        protocols.http_exchange(connection, target, f"/?{traffic.random.getrandbits(32)}", size=2400).close()


def slowloris(
    traffic: Traffic,
    source: str,
    target: str,
    *,
    start: float = 0,
    rate: float = 50,
    count: int = 200,
    duration: float = 180,
    period: float = 15,
) -> None:
    """Hold `count` connections for `duration`, with one more header of an unfinished request every `period`."""
    for time in traffic.times(start, rate, count):
        connection = traffic.connect(source, target, 80, time).open()
        request = f"GET /?{traffic.random.randrange(2000)} HTTP/1.1\r\nUser-Agent: {protocols.BROWSER}\r\n"
        connection.send(request.encode()).packet(False, ACK)
        for _ in range(int(duration / period)):
            connection.wait(period).send(f"X-a: {traffic.random.randrange(5000)}\r\n".encode()).packet(False, ACK)
        connection.close()

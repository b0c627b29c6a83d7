"""Generated training traffic: each attack at many rates and in many shapes, in offices of many sizes."""

import math
from collections.abc import Iterator
from random import Random

import synth
from synth import protocols
from synth.traffic import ACK, PSH, RST, TCP, UDP
from wirelex.schema.kinds import Kind

SCENES = 48
_SEED = 7000  # apart from the seeds of the tests and the benchmarks
_MINUTES = 10
_LOG_IN_PORTS = (21, 22, 22, 23, 25, 110, 139, 445, 445, 1433, 3306, 3389, 5900)
_SERVER = "192.168.1.11"

Marker = tuple[str, str]  # "src" or "dst", and the address or network on that side of one attack's flows alone


def scenes() -> Iterator[tuple[synth.Traffic, dict[Marker, Kind]]]:
    """Each scene's traffic, and the kinds of its attacks."""
    for number in range(SCENES):
        traffic = synth.Traffic(_SEED + number)
        random = traffic.random
        desks = synth.everyday(traffic, random.randint(1, 4), _MINUTES * 60, pace=_between(random, 0.5, 5))
        _visit_server(traffic)
        _poll(traffic, desks[0])
        _meet_peers(traffic, "192.168.7.1")
        for viewer in ("192.168.7.2", "192.168.7.3", desks[0]):
            _stream(traffic, viewer)
        yield traffic, _attack(traffic, number, desks)


def _between(random: Random, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def _visit_server(traffic: synth.Traffic) -> None:
    """A busy server, so that many marked or many requests alone do not make a flood."""
    random = traffic.random
    visitors = random.choice(("198.18.200.0/22", "198.18.200.0/26", "198.18.200.0/29"))
    for time in traffic.times(random.uniform(0, 300), _between(random, 0.5, 15), 250):
        visitor = traffic.any_of(visitors)
        if random.random() < 0.3:
            protocols.resolve(traffic, visitor, "192.168.1.53", time, "www.office.test", _SERVER)
        elif random.random() < 0.5:
            connection = traffic.connect(visitor, _SERVER, 80, time).open()
            for _ in range(random.randint(1, 3)):
                protocols.http_exchange(
                    connection, "office.test", "/" + "a" * random.randrange(60), size=traffic.size(3000)
                )
            connection.wait(random.choice((0, 5)) * random.random()).close()
        else:
            connection = protocols.tls_handshake(traffic.connect(visitor, _SERVER, 443, time), "office.test")
            protocols.tls_exchange(connection, traffic.size(400, 0.6), traffic.size(3500, 1.3)).close()


def _poll(traffic: synth.Traffic, desk: str) -> None:
    """Look-ups as steady as a clock, so that rhythm alone does not make a beacon."""
    period = _between(traffic.random, 1, 60)
    for turn in range(40):
        protocols.resolve(traffic, desk, "192.168.1.2", turn * period, "status.cloudmail.example", "198.51.100.7")


def _meet_peers(traffic: synth.Traffic, desk: str) -> None:
    """File sharing and calls try many hosts, each on a port of its own, and many are gone: yet it is no scan."""
    random = traffic.random
    gone = random.uniform(0.2, 0.95)
    for time in traffic.times(0, _between(random, 0.5, 20), 120):
        protocol = random.choice((TCP, UDP, UDP))
        peer = traffic.connect(desk, traffic.any_of("198.18.0.0/17"), random.randrange(1024, 65536), time, protocol)
        if random.random() > gone:
            (peer.open() if protocol == TCP else peer).send(size=traffic.size(80)).receive(size=traffic.size(200))
        elif protocol == TCP:
            peer.unanswered(random.randint(2, 5))
        else:
            peer.send(size=random.randint(18, 150))


def _stream(traffic: synth.Traffic, desk: str) -> None:
    """A video fetched piece by piece, so that small requests with large answers alone do not make an exploit."""
    random = traffic.random
    connection = protocols.tls_handshake(traffic.connect(desk, "198.51.100.9", 443, 0), "video.example")
    asked, piece = _between(random, 60, 900), _between(random, 3000, 40_000)
    for time in traffic.times(connection.clock, _between(random, 0.3, 8), int(_between(random, 20, 150))):
        protocols.tls_exchange(connection.at(time), traffic.size(int(asked), 0.2), traffic.size(int(piece), 0.4))
    connection.close()


def _retry(traffic: synth.Traffic, source: str, server: str) -> None:
    """A bot whose server is gone. Sensors split its repeated SYNs into flows at uneven gaps."""
    random, time = traffic.random, 0.0
    port, period = random.randrange(1, random.choice((1024, 10_000, 49152))), _between(random, 3, 90)
    tries, jitter, refused = random.randint(1, 4), random.choice((0, 0.3, 0.9)), random.random() < 0.25
    burst = random.choice((1, 1, 2, 4))
    for number in range(1, 200):
        connection = traffic.connect(source, server, port, time)
        connection.refused() if refused else connection.unanswered(tries)
        time += period * random.uniform(1 - jitter, 1 + jitter) if number % burst == 0 else random.uniform(2, 8)


def _guess(traffic: synth.Traffic, source: str, target: str) -> None:
    """Guessing by some other tool or protocol: the same short exchange with a log-in service, again and again."""
    random = traffic.random
    port, by_client, resets = random.choice(_LOG_IN_PORTS), random.random() < 0.6, random.random() < 0.3
    script = [(int(_between(random, 10, 600)), int(_between(random, 10, 900))) for _ in range(random.randint(2, 9))]
    pause = random.choice((0, 0, 0.5, 2))
    for time in traffic.times(0, _between(random, 0.2, 100), int(_between(random, 30, 300))):
        connection = traffic.connect(source, target, port, time).open()
        for sent, received in script:
            connection.send(size=sent + random.randrange(8)).wait(pause * random.random()).receive(size=received)
        connection.reset() if resets else connection.close(by_client=by_client)


def _stray_flood(traffic: synth.Traffic, source: str, target: str) -> None:
    """Segments of no connection, as in ACK and RST floods."""
    random = traffic.random
    port, flags, size = random.choice((80, 443, 22)), random.choice((ACK, ACK | PSH, RST)), random.choice((0, 0, 512))
    for time in traffic.times(0, _between(random, 100, 20_000), 2000):
        traffic.connect(traffic.any_of(source), target, port, time).packet(True, flags, size=size)


def _attack(traffic: synth.Traffic, scene: int, desks: list[str]) -> dict[Marker, Kind]:
    random, marked = traffic.random, {}

    def sender(kind: Kind, *, many: bool = False) -> tuple[synth.Traffic, str, str]:
        """The first arguments of an attack. Near marked are answered sooner than far ones."""
        prefix = f"{random.choice(('198.19', '10.19'))}.{4 * len(marked)}"
        source = f"{prefix}.0/22" if many else f"{prefix}.1"
        marked["src", source] = kind
        return traffic, source, _SERVER if random.random() < 0.15 else f"192.168.9.{len(marked)}"

    def rate(low: float, high: float) -> float:
        return _between(random, low, high)

    style = ("syn", "connect", "udp", "syn", "fin", "xmas")[scene % 6]
    synth.port_scan(*sender(Kind.SCAN), rate=rate(0.5, 2000), count=600, style=style, filtered=random.random() < 0.5)
    port = random.choice((21, 22, 23, 80, 443, 445, 1433, 3389, 5555, 8080))
    synth.host_sweep(
        *sender(Kind.SCAN)[:2], "192.168.16.0/22", rate=rate(0.5, 500), count=400, port=port, alive=random.random() / 3
    )
    synth.ping_sweep(*sender(Kind.SCAN)[:2], "192.168.24.0/24", rate=rate(1, 500), alive=random.random() / 3)

    for service in random.sample(("ssh", "ftp", "rdp", "smb"), 2):
        synth.password_guessing(
            *sender(Kind.BRUTE_FORCE), rate=rate(0.1, 15), count=random.randint(20, 90), service=service
        )

    for _ in range(2):
        _guess(*sender(Kind.BRUTE_FORCE))

    flooder, port = sender(Kind.FLOOD, many=random.random() < 0.5), random.choice((80, 443, 22, 53, 8080, 25565))
    match scene % 5:
        case 0:
            synth.syn_flood(
                *flooder, rate=rate(100, 20_000), count=6000, port=port, answered=random.choice((0, 0.3, 1))
            )
        case 1:
            synth.udp_flood(*flooder, rate=rate(100, 20_000), count=6000, port=port, size=int(rate(1, 1400)))
        case 2:
            synth.reflected_flood(
                *sender(Kind.FLOOD, many=True), rate=rate(100, 20_000), count=3000, port=random.choice((53, 123))
            )
        case 3:
            _stray_flood(*flooder)
        case _:
            synth.http_flood(*flooder, rate=rate(80, 1000), count=1200)
    synth.slowloris(
        *sender(Kind.SLOW_DOS), rate=rate(5, 500), count=int(rate(40, 300)), duration=rate(60, 240), period=rate(5, 30)
    )

    def bot() -> tuple[synth.Traffic, str, str]:
        server = f"203.0.113.{len(marked)}"
        marked["dst", server] = Kind.BEACON
        return traffic, random.choice((*desks, f"192.168.8.{len(marked)}")), server

    for alive in (False, True):
        port = random.choice((80, 443, random.randrange(1024, 49152), random.randrange(1024, 49152)))
        synth.beacon(
            *bot(), period=rate(2, 120), count=80, jitter=random.choice((0, 0.05, 0.2)), alive=alive, port=port
        )
    _retry(*bot())
    for port in (443, 443, random.choice((465, 993, 8443))):
        synth.heartbleed(*sender(Kind.EXPLOIT), rate=rate(0.3, 8), count=int(rate(20, 250)), port=port)
    return marked

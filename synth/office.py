"""Everyday traffic of a small office, with the habits that look like attacks and are not."""

from random import Random

from synth import protocols
from synth.traffic import ACK, UDP, Claim, Traffic, mac_of, nth_host

GATEWAY = RESOLVER = "192.168.1.1"
FILE_SERVER, WEB_SERVER = "192.168.1.5", "192.168.1.10"
_TIME_SERVER, _PUSH_SERVER = "198.51.100.251", "198.51.100.252"

_FIRST_WORDS = ("north", "daily", "open", "river", "green", "metro", "bright", "cloud", "silver", "market")
_SECOND_WORDS = ("news", "mail", "docs", "weather", "shop", "travel", "bank", "video", "maps", "forum")
_SITES = [f"{first}{second}.example" for first in _FIRST_WORDS for second in _SECOND_WORDS]
Random(0).shuffle(_SITES)
_POPULARITY = [1 / rank for rank in range(1, len(_SITES) + 1)]
_PAGES = (
    *("/", "/index.html", "/news/today", "/static/css/site.css", "/static/js/app.min.js", "/images/logo.png"),
    *("/search?q=quarterly+report&page=2", "/api/v1/items?limit=20&sort=name", "/wiki/Holiday_calendar"),
    "/login?next=%2Faccount%2Fsettings",
)
_SSDP = b'M-SEARCH * HTTP/1.1\r\nHOST: 239.255.255.250:1900\r\nMAN: "ssdp:discover"\r\nMX: 1\r\nST: ssdp:all\r\n\r\n'


def everyday(
    traffic: Traffic, hosts: int = 5, duration: float = 600, *, start: float = 0, pace: float = 1
) -> list[str]:
    """Add the traffic of `hosts` desks, from 192.168.1.20 up, and return their addresses.

    At a `pace` of 1, a desk opens a page a minute, and sends about 7,000 packets an hour.
    """
    desks = [f"192.168.{1 + number // 200}.{20 + number % 200}" for number in range(hosts)]
    end = start + duration
    for desk in desks:
        for time in traffic.arrivals(start, end, 60 / pace):
            _browse(traffic, desk, time)
        for time in traffic.arrivals(start, end, 300 / pace):
            _read_intranet(traffic, desk, time)
        for time in traffic.arrivals(start, end, 500 / pace):
            _use_file_share(traffic, desk, time)
        for time in traffic.arrivals(start, end, 600 / pace):
            _fail(traffic, desk, time)
        _keep_alive(traffic, desk, start, end)
        _housekeeping(traffic, desk, start, end)
    for desk in desks[:1]:
        session = protocols.ssh_handshake(traffic.connect(desk, FILE_SERVER, 22, start + duration / 5))
        protocols.typing(session.send(size=500).receive(size=28), min(int(duration / 15), 20)).close()
    return desks


def _browse(traffic: Traffic, desk: str, time: float) -> None:
    random = traffic.random
    for site in random.choices(range(len(_SITES)), _POPULARITY, k=random.randint(1, 4)):
        name = f"{random.choice(('www', 'www', 'cdn', 'static', 'api'))}.{_SITES[site]}"
        server = nth_host("198.51.100.0/24", site)
        time = protocols.resolve(traffic, desk, RESOLVER, time + random.uniform(0, 0.4), name, server) + 0.001
        if site % 8 == 7:
            connection = traffic.connect(desk, server, 80, time).open()
            protocols.http_exchange(connection, name, random.choice(_PAGES), size=traffic.size(5000))
        else:
            connection = protocols.tls_handshake(traffic.connect(desk, server, 443, time), name)
            for _ in range(random.randint(1, 4)):
                protocols.tls_exchange(connection, traffic.size(400, 0.6), traffic.size(3500, 1.3))
                connection.wait(random.expovariate(2))
        connection.wait(random.choice((0, 5, 30)) * random.random())
        if random.random() < 0.1:
            connection.reset()
        else:
            connection.close(by_client=random.random() < 0.7)


def _read_intranet(traffic: Traffic, desk: str, time: float) -> None:
    connection = traffic.connect(desk, WEB_SERVER, 80, time).open()
    for page in traffic.random.sample(_PAGES, traffic.random.randint(1, 4)):
        protocols.http_exchange(connection, "intranet.office.test", page, size=traffic.size(3000))
    connection.wait(5).close(by_client=False)


def _use_file_share(traffic: Traffic, desk: str, time: float) -> None:
    connection = protocols.smb_handshake(traffic.connect(desk, FILE_SERVER, 445, time))
    for _ in range(traffic.random.randint(2, 8)):
        size = 200 + traffic.size(6000)
        sizes = (size, 84) if traffic.random.random() < 0.25 else (117, size)
        protocols.smb_exchange(connection.wait(traffic.random.expovariate(0.5)), *sizes)
    connection.wait(10).reset()


def _fail(traffic: Traffic, desk: str, time: float) -> None:
    match traffic.random.randrange(3):
        case 0:
            protocols.resolve(traffic, desk, RESOLVER, time, f"ww.{traffic.random.choice(_SITES)}", None)
        case 1:
            traffic.connect(desk, FILE_SERVER, 631, time).refused()
        case _:
            traffic.connect(desk, traffic.any_of("198.51.100.128/26"), 443, time).unanswered()


def _keep_alive(traffic: Traffic, desk: str, start: float, end: float) -> None:
    opened = start + traffic.random.uniform(0, min(30, end - start))
    connection = protocols.tls_handshake(traffic.connect(desk, _PUSH_SERVER, 443, opened), "push.cloudmail.example")
    while connection.clock + 45 < end:
        if traffic.random.random() < 0.8:
            connection.wait(45).packet(True, ACK).packet(False, ACK)
        else:
            protocols.tls_exchange(connection.wait(45), 40, traffic.size(200))


def _housekeeping(traffic: Traffic, desk: str, start: float, end: float) -> None:
    def every(period: int) -> list[float]:
        first = start + traffic.random.uniform(0, period)
        return [first + period * turn for turn in range(int((end - first) // period) + 1)]

    for time in every(64):
        clock = traffic.connect(desk, _TIME_SERVER, 123, time, UDP)
        clock.send(b"\x23", 48).receive(b"\x24\x02", 48).service = "ntp"
    for time in every(120):
        search = traffic.connect(desk, "239.255.255.250", 1900, time, UDP)
        for _ in range(3):
            search.send(_SSDP).wait(1)
    for time in every(180):
        name = "_ipp._tcp.local"
        query = traffic.connect(desk, "224.0.0.251", 5353, time, UDP, src_port=5353)
        query.send(protocols.dns_question(0, name, protocols.PTR)).service = "dns"
        query.log("dns", time, trans_id=0, query=name, qtype=protocols.PTR)
    for time in every(90):
        traffic.claims.append(Claim(time, mac_of(desk), desk, GATEWAY, reply=False))
        traffic.claims.append(Claim(time + 0.0004, mac_of(GATEWAY), GATEWAY, desk, reply=True))

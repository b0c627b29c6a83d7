"""Getting in, and moving on."""

from collections.abc import Sequence
from typing import Literal
from urllib.parse import quote

from synth import protocols
from synth.office import GATEWAY
from synth.traffic import Claim, Connection, Hosts, Traffic, mac_of, nth_host

Service = Literal["ssh", "ftp", "http", "rdp", "smb"]
WebStyle = Literal["sql", "xss", "traversal", "command"]

_PORTS = {"ssh": 22, "ftp": 21, "http": 80, "rdp": 3389, "smb": 445}
# Textbook probes. `{}` stands for a number.
_PROBES = {
    "sql": ("{}' OR '1'='1", "{}' UNION SELECT name, password FROM users--", "{} AND SLEEP(5)", "1' ORDER BY {}--"),
    "xss": ("<script>alert({})</script>", '"><img src=x onerror=alert({})>', "<svg onload=alert({})>"),
    "traversal": ("../../../../etc/passwd", "..\\..\\..\\windows\\win.ini", "....//....//....//proc/{}/environ"),
    "command": ("{};cat /etc/passwd", "{}|id", "$(sleep {})", "{} && uname -a"),
}


def password_guessing(
    traffic: Traffic,
    source: Hosts,
    target: str,
    *,
    start: float = 0,
    rate: float = 1,
    count: int = 100,
    service: Service = "ssh",
    success: bool = False,
) -> None:
    """`count` failed log-ins, a connection each. With `success`, one more follows and becomes a session."""
    for number, time in enumerate(traffic.times(start, rate, count + success)):
        connection = traffic.connect(nth_host(source, number), target, _PORTS[service], time)
        _log_in(connection, service, succeeds=number == count)


def password_spraying(
    traffic: Traffic,
    source: str,
    target: Hosts,
    *,
    start: float = 0,
    rate: float = 0.5,
    count: int = 60,
    service: Service = "ssh",
) -> None:
    """Failed log-ins at the hosts of `target` in turn."""
    for number, time in enumerate(traffic.times(start, rate, count)):
        _log_in(traffic.connect(source, nth_host(target, number), _PORTS[service], time), service, succeeds=False)


def lateral_movement(
    traffic: Traffic,
    source: str,
    target: Hosts,
    *,
    start: float = 0,
    rate: float = 0.1,
    count: int = 12,
    services: Sequence[Service] = ("smb", "rdp", "ssh"),
) -> None:
    """Working sessions of administration protocols, to the hosts of `target` in turn."""
    for number, time in enumerate(traffic.times(start, rate, count)):
        service = traffic.random.choice(services)
        _log_in(traffic.connect(source, nth_host(target, number), _PORTS[service], time), service, succeeds=True)


def web_attack(
    traffic: Traffic,
    source: str,
    target: str,
    *,
    start: float = 0,
    rate: float = 2,
    count: int = 30,
    style: WebStyle = "sql",
) -> None:
    random = traffic.random
    for time in traffic.times(start, rate, count):
        page = random.choice(("/item.php?id=", "/search?q=", "/view?file="))
        probe = quote(random.choice(_PROBES[style]).format(random.randint(1, 99)), safe="/=()")
        connection = traffic.connect(source, target, 80, time).open()
        status = random.choice((200, 404, 500))
        protocols.http_exchange(connection, target, page + probe, size=traffic.size(900, 0.4), status=status).close()


def heartbleed(
    traffic: Traffic, source: str, target: str, *, start: float = 0, rate: float = 1, count: int = 110, port: int = 443
) -> None:
    """One connection in which tiny messages each draw 16 KB. It has the attack's sizes and none of its bytes."""
    connection = protocols.tls_handshake(traffic.connect(source, target, port, start), None)
    for time in traffic.times(connection.clock, rate, count):
        connection.at(time).send(size=8).receive(size=16389)
    connection.close()


def arp_spoofing(
    traffic: Traffic,
    source: str,
    target: str,
    *,
    start: float = 0,
    rate: float = 0.5,
    count: int = 30,
    claimed: str = GATEWAY,
) -> None:
    """After the true holder has answered once, `source` tells `target` that it holds `claimed`, and the reverse."""
    traffic.claims.append(Claim(start, mac_of(source), source, target, reply=False))
    traffic.claims.append(Claim(start + 0.001, mac_of(target), target, claimed, reply=False))
    traffic.claims.append(Claim(start + 0.002, mac_of(claimed), claimed, target, reply=True))
    for time in traffic.times(start + 1, rate, count):
        traffic.claims.append(Claim(time, mac_of(source), claimed, target, reply=True))
        traffic.claims.append(Claim(time + 0.001, mac_of(source), target, claimed, reply=True))


def _log_in(connection: Connection, service: Service, *, succeeds: bool) -> None:
    {"ssh": _ssh, "ftp": _ftp, "http": _http, "rdp": _rdp, "smb": _smb}[service](connection, succeeds)


def _guess(connection: Connection) -> str:
    return f"guess{connection.random.randrange(10 ** connection.random.randint(1, 5))}"


def _ssh(connection: Connection, succeeds: bool) -> None:
    protocols.ssh_handshake(connection).send(size=68).receive(size=52).send(size=84 + len(_guess(connection)) // 8 * 16)
    if succeeds:
        protocols.typing(connection.receive(size=28).send(size=112).receive(size=1100), 15)
    else:
        connection.wait(connection.random.uniform(1.8, 2.4)).receive(size=52)
    connection.close()


def _ftp(connection: Connection, succeeds: bool) -> None:
    connection.service = "ftp"
    connection.open().receive(b"220 Ready\r\n").send(b"USER admin\r\n").receive(b"331 Password required\r\n")
    connection.send(f"PASS {_guess(connection)}\r\n".encode())
    if succeeds:
        connection.receive(b"230 Logged in\r\n")
        for number in range(30):
            connection.wait(connection.random.uniform(1, 4)).send(f"STAT /files/{number}\r\n".encode())
            connection.receive(b"213-Status follows\r\n" + b"-rw-r--r-- 1 ftp ftp 0 file\r\n" * 20 + b"213 End\r\n")
    else:
        connection.wait(connection.random.uniform(2.5, 3.2)).receive(b"530 Login incorrect\r\n")
    connection.close()


def _http(connection: Connection, succeeds: bool) -> None:
    form = f"user=admin&password={_guess(connection)}"
    status, size = (302, 0) if succeeds else (401, 1240)
    protocols.http_exchange(connection.open(), connection.dst, "/login", size=size, status=status, body=form)
    for page in ("/admin", "/admin/users", "/admin/export") if succeeds else ():
        protocols.http_exchange(connection.wait(4), connection.dst, page, size=connection.random.randint(20000, 60000))
    connection.close()


def _rdp(connection: Connection, succeeds: bool) -> None:
    connection.service = "rdp"
    connection.open().send(b"\x03\x00\x00\x2b\x26\xe0", 43).receive(b"\x03\x00\x00\x13\x0e\xd0", 19)
    for sent, received in ((173, 1180), (318, 51), (85, 277), (630 + 2 * len(_guess(connection)), 45)):
        protocols.tls_exchange(connection, sent, received)
    for _ in range(60 if succeeds else 0):
        protocols.tls_exchange(
            connection.wait(connection.random.uniform(0.1, 2)), 90, connection.random.randint(200, 9000)
        )
    connection.reset()


def _smb(connection: Connection, succeeds: bool) -> None:
    protocols.smb_handshake(connection)
    if succeeds:
        protocols.smb_exchange(connection, connection.random.randint(50000, 90000), 84)
        for _ in range(20):
            protocols.smb_exchange(connection.wait(connection.random.uniform(0.1, 2)), 220, 400)
    connection.reset()

"""The conversations of single protocols, shared by everyday traffic and attacks."""

import struct

from synth.traffic import ECHO, ECHO_REPLY, ICMP, UDP, Connection, Traffic, packed

A, PTR, TXT, AAAA = 1, 12, 16, 28
NO_SUCH_NAME = 3
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
TLS_DATA = b"\x17\x03\x03"

_REASONS = {200: "OK", 302: "Found", 401: "Unauthorized", 404: "Not Found", 500: "Internal Server Error"}


def dns_question(number: int, name: str, kind: int) -> bytes:
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return struct.pack(">6H", number, 0x0100, 1, 0, 0, 0) + labels + struct.pack(">BHH", 0, kind, 1)


def dns_answer(question: bytes, answer: str | None) -> bytes:
    """The reply to a question. Without an answer, it says that there is no such name."""
    if answer is None:
        return question[:2] + struct.pack(">H", 0x8180 | NO_SUCH_NAME) + question[4:]
    kind = int.from_bytes(question[-4:-2])
    text = answer.encode()
    parts = (text[offset : offset + 255] for offset in range(0, len(text), 255))
    data = packed(answer) if kind in (A, AAAA) else b"".join(bytes([len(part)]) + part for part in parts)
    record = struct.pack(">HHHIH", 0xC00C, kind, 1, 300, len(data)) + data
    return question[:2] + struct.pack(">5H", 0x8180, 1, 1, 0, 0) + question[12:] + record


def look_up(connection: Connection, name: str, answer: str | None, kind: int = A) -> Connection:
    number = connection.random.getrandbits(16)
    question = dns_question(number, name, kind)
    asked = connection.send(question).clock
    connection.wait(connection.random.uniform(0, 0.03)).receive(dns_answer(question, answer))
    connection.service = "dns"
    result = NO_SUCH_NAME if answer is None else 0
    connection.log("dns", asked, trans_id=number, query=name, qtype=kind, rcode=result, answers=answer)
    return connection


def resolve(traffic: Traffic, client: str, resolver: str, start: float, name: str, answer: str | None) -> float:
    """Look a name up from a fresh port, and return when the answer came."""
    return look_up(traffic.connect(client, resolver, 53, start, UDP), name, answer).clock


def http_exchange(
    connection: Connection, host: str, target: str, *, size: int, status: int = 200, body: str = ""
) -> Connection:
    method, length = ("POST", f"Content-Length: {len(body)}\r\n") if body else ("GET", "")
    headers = f"Host: {host}\r\nUser-Agent: {BROWSER}\r\nAccept: */*\r\n{length}"
    asked = connection.send(f"{method} {target} HTTP/1.1\r\n{headers}\r\n{body}".encode()).clock
    reply = f"HTTP/1.1 {status} {_REASONS[status]}\r\nContent-Length: {size}\r\n\r\n".encode()
    connection.wait(connection.random.uniform(0.001, 0.04)).receive(reply, len(reply) + size)
    connection.service = "http"
    lengths = {"request_body_len": len(body), "response_body_len": size}
    connection.log("http", asked, method=method, host=host, uri=target, status_code=status, **lengths)
    return connection


def tls_handshake(connection: Connection, name: str | None) -> Connection:
    """Open the connection and agree on keys. Only the client's hello is real bytes."""
    extensions = b""
    if name:
        extensions = struct.pack(">HHHBH", 0, len(name) + 5, len(name) + 3, 0, len(name)) + name.encode()
    padding = 461 - len(extensions)
    extensions += struct.pack(">HH", 21, padding) + bytes(padding)
    hello = b"\x03\x03" + bytes(33) + b"\x00\x02\x13\x01\x01\x00" + struct.pack(">H", len(extensions)) + extensions
    record = struct.pack(">BHHI", 22, 0x0301, len(hello) + 4, 1 << 24 | len(hello)) + hello
    connection.service = "ssl"
    connection.log("ssl", connection.open().send(record).clock, server_name=name)
    # A server's certificate keeps its size.
    certificate = 2800 + sum(packed(connection.dst)) * 37 % 1600
    return connection.receive(_tls_record(certificate), certificate).send(_tls_record(80), 80)


def tls_exchange(connection: Connection, sent: int, received: int) -> Connection:
    sent, received = max(sent, 24), max(received, 24)
    connection.send(_tls_record(sent), sent).wait(connection.random.uniform(0.001, 0.05))
    return connection.receive(_tls_record(received), received)


def ssh_handshake(connection: Connection) -> Connection:
    connection.service = "ssh"
    connection.open().send(b"SSH-2.0-OpenSSH_9.6\r\n").receive(b"SSH-2.0-OpenSSH_9.2p1\r\n")
    return connection.send(size=1392).receive(size=1080).send(size=48).receive(size=596).send(size=60).receive(size=44)


def typing(connection: Connection, commands: int) -> Connection:
    """Someone at a remote shell: echoed keys, then a command's output."""
    random = connection.random
    for _ in range(commands):
        connection.wait(random.uniform(1, 9))
        for _ in range(random.randint(3, 9)):
            connection.wait(random.uniform(0.08, 0.4)).send(size=36).receive(size=36)
        connection.receive(size=random.randint(200, 6000))
    return connection


def smb_handshake(connection: Connection) -> Connection:
    connection.service = "smb"
    connection.open()
    for sent, received in ((178, 252), (166, 347), (560, 77)):
        smb_exchange(connection, sent, received)
    return connection


def smb_exchange(connection: Connection, sent: int, received: int) -> Connection:
    connection.send(struct.pack(">I", sent - 4) + b"\xfeSMB@", sent)
    return connection.receive(struct.pack(">I", received - 4) + b"\xfeSMB@", received)


def ping(traffic: Traffic, source: str, target: str, start: float) -> Connection:
    return traffic.connect(source, target, 0, start, ICMP)


def echo(connection: Connection, data: bytes, reply: bytes | None) -> Connection:
    connection.packet(True, ECHO, data)
    return connection if reply is None else connection.packet(False, ECHO_REPLY, reply)


def _tls_record(size: int) -> bytes:
    return TLS_DATA + struct.pack(">H", min(size - 5, 16384))

import struct

import pytest

from tests.capture.samples import client_hello, dns
from tests.capture.wire import metered, rows, tcp, udp

RESOLVER = ("10.0.0.53", 53)


def names(packets, columns="kind name request"):
    return rows(metered(packets).names, columns)


def test_a_dns_answer_has_the_client_as_its_source():
    question, answer = dns(b"WWW", b"Example", b"org", kind=16), dns(b"www", b"example", b"org", flags=0x8183, kind=16)
    packets = [udp(question, dst=RESOLVER), udp(answer, dst=RESOLVER, back=True)]
    assert names(packets, "kind name type result request size src_ip dst_port row") == [
        ("dns-question", "www.example.org", 16, None, None, 33, "10.0.0.1", 53, 1),
        ("dns-answer", "www.example.org", 16, 3, None, 33, "10.0.0.1", 53, 2),
    ]


def test_dns_over_tcp_has_the_size_of_the_whole_message():
    packet = tcp("PA", struct.pack(">H", 4000) + dns(b"a", flags=0x8180), dst=RESOLVER, back=True)
    assert names([packet], "name size") == [("a", 4000)]


def test_any_bytes_become_printable_text():
    packet = udp(dns(b"a.b\n\x1b\xff\\", b"c"), dst=RESOLVER)
    assert names([packet], "name") == [(r"a\x2eb\x0a\x1b\xff\x5c.c",)]


def test_the_root_is_the_empty_name():
    assert names([udp(dns(), dst=RESOLVER)], "name") == [("",)]


def test_tls_and_http_are_found_on_any_port():
    packets = [tcp("PA", client_hello(b"Mail.Example.org."), dst=RESOLVER), tcp("PA", b"GET / HTTP/1.0\r\n\r\n")]
    assert names(packets) == [("tls", "mail.example.org", None), ("http", None, "GET /")]


@pytest.mark.parametrize(
    ("payload", "host", "request_line"),
    [
        (b"GET /A?b=%27 HTTP/1.1\r\nX: y\r\nhOsT:  Example.org:8080\r\n\r\n", "example.org", "GET /A?b=%27"),
        (b"PROPFIND /a b\xe9 HTTP/1.1\nHost: [2001:db8::1]:80\n\n", "2001:db8::1", r"PROPFIND /a b\xe9"),
        (b"POST / HTTP/1.1\r\n\r\nHost: body\r\n", None, "POST /"),
        (b"GET / HTTP/1.1\r\nHost: cut.exam", None, "GET /"),
        (b"GET /" + b"a" * 3000, None, "GET /" + "a" * 2043),
    ],
    ids=["plain", "odd", "host in the body", "cut host", "long"],
)
def test_http_requests(payload, host, request_line):
    assert names([tcp("PA", payload)]) == [("http", host, request_line)]


@pytest.mark.parametrize(
    "packet",
    [
        udp(dns(b"printer", b"local"), dst=("224.0.0.251", 5353)),
        udp(dns(b"zone", flags=5 << 11), dst=RESOLVER),
        udp(dns(b"example")[:-3], dst=RESOLVER),
        udp(dns(*[b"a" * 60] * 5), dst=RESOLVER),
        udp(dns()[:12] + b"\xc0\x0c\x00\x01\x00\x01", dst=RESOLVER),
        udp(b"NOTIFY * HTTP/1.1\r\nHost: 239.255.255.250\r\n\r\n"),
        tcp("PA", client_hello(b"example.org")[:-1]),
        tcp("PA", b"HTTP/1.1 200 OK\r\n\r\n"),
        tcp("PA", b"RETR /etc/motd\r\n"),
        tcp("PA", b"OPTIONS rtsp://camera RTSP/1.0\r\n"),
    ],
    ids=["mdns", "update", "cut", "too long", "pointer", "ssdp", "cut hello", "response", "ftp", "rtsp"],
)
def test_what_is_no_name(packet):
    assert names([packet]) == []

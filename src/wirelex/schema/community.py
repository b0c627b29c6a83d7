"""Community ID, version 1: the name that Zeek, Suricata and Wireshark all give the same flow."""

import base64
import hashlib
import struct
from collections.abc import Mapping
from typing import Any

from wirelex.schema.addresses import from_halves
from wirelex.schema.flows import ICMP, ICMPV6, TCP, UDP

_SCTP = 132
_REQUESTS_AND_REPLIES = {
    ICMP: ((8, 0), (13, 14), (15, 16), (10, 9), (17, 18)),
    ICMPV6: ((128, 129), (133, 134), (135, 136), (130, 131), (139, 140), (144, 145)),
}


def community_id(flow: Mapping[str, Any]) -> str | None:
    """None where the row lacks a part of it."""
    protocol = flow["protocol"]
    ports: tuple[Any, ...] = ()
    is_two_way = True
    if protocol in _REQUESTS_AND_REPLIES:
        pairs = _REQUESTS_AND_REPLIES[protocol]
        counterpart = {**dict(pairs), **{reply: request for request, reply in pairs}}.get(flow.get("icmp_type", -1))
        is_two_way = counterpart is not None
        ports = (flow.get("icmp_type"), counterpart if is_two_way else flow.get("icmp_code"))
    elif protocol in (TCP, UDP, _SCTP):
        ports = (flow["src_port"], flow["dst_port"])
    if None in (protocol, flow["src_lo"], flow["dst_lo"], *ports):
        return None
    hosts = tuple(from_halves(flow[f"{side}_hi"], flow[f"{side}_lo"]).packed for side in ("src", "dst"))
    if is_two_way and (hosts[0], ports[:1]) > (hosts[1], ports[1:]):
        hosts, ports = hosts[::-1], ports[::-1]
    digest = hashlib.sha1(bytes(2) + b"".join(hosts) + struct.pack(f"!Bx{len(ports)}H", protocol, *ports)).digest()
    return "1:" + base64.b64encode(digest).decode()

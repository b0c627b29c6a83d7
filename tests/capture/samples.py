"""One TCP segment under every header that the meter reads."""

import struct

from scapy.contrib.geneve import GENEVE
from scapy.contrib.mpls import MPLS
from scapy.layers.inet import IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrFragment, IPv6ExtHdrHopByHop, IPv6ExtHdrRouting
from scapy.layers.l2 import GRE, LLC, SNAP, CookedLinux, CookedLinuxV2, Dot1AD, Dot1Q, Dot3, Ether
from scapy.layers.ppp import PPPoE
from scapy.layers.vxlan import VXLAN

ADDRESSED = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}
ETHER = Ether(**ADDRESSED)
V4, V6 = IP(src="10.0.0.1", dst="10.0.0.2"), IPv6(src="2001:db8::1", dst="2001:db8::2")
SEGMENT = TCP(sport=40000, dport=80, flags="PA") / b"hello"
INNER = V4 / SEGMENT
OUTER = ETHER / IP(src="192.0.2.1", dst="192.0.2.2")

# By name: the link type and the frame.
WRAPPED = {
    "ethernet": (1, ETHER / INNER),
    "padding": (1, bytes(ETHER / INNER) + bytes(20)),
    "checksum bits in the link type": (0x24000001, bytes(ETHER / INNER) + bytes(4)),
    "vlans": (1, ETHER / Dot1AD() / Dot1Q() / Dot1Q() / INNER),
    "snap": (1, Dot3(**ADDRESSED) / LLC() / SNAP() / INNER),
    "mpls": (1, ETHER / MPLS(s=0) / MPLS(s=1) / INNER),
    "pseudowire": (1, bytes(ETHER / MPLS(s=1)) + bytes(4) + bytes(ETHER / INNER)),
    "pppoe": (1, ETHER / Dot1Q() / PPPoE() / b"\x00\x21" / INNER),
    "cooked": (113, CookedLinux() / INNER),
    "cooked 2": (276, CookedLinuxV2() / INNER),
    "raw": (101, INNER),
    "ipv4": (228, INNER),
    "null": (0, struct.pack("<I", 2) + bytes(INNER)),
    "loop": (108, struct.pack(">I", 2) + bytes(INNER)),
    "4in4": (1, OUTER / INNER),
    "4in6": (1, ETHER / V6 / INNER),
    "gre": (1, OUTER / GRE(chksum_present=1, key_present=1, seqnum_present=1) / INNER),
    "gre in gre": (1, OUTER / GRE() / IP(src="1.1.1.1", dst="2.2.2.2") / GRE(proto=0x6558) / ETHER / INNER),
    "pptp": (1, OUTER / GRE(bytes.fromhex("3081880b") + bytes(12)) / b"\xff\x03\x00\x21" / INNER),
    "erspan 1": (1, OUTER / GRE(proto=0x88BE) / bytes(ETHER / INNER)),
    "erspan 2": (1, OUTER / GRE(proto=0x88BE, seqnum_present=1) / (bytes(8) + bytes(ETHER / INNER))),
    "erspan 3": (1, OUTER / GRE(proto=0x22EB, seqnum_present=1) / (bytes(12) + bytes(ETHER / INNER))),
    "vxlan": (1, OUTER / UDP(sport=5, dport=4789) / VXLAN(flags=8) / ETHER / INNER),
    "geneve": (1, OUTER / UDP(sport=5, dport=6081) / GENEVE(proto=0x6558) / ETHER / INNER),
}

EXTENDED = {
    "options": ETHER / IP(src="10.0.0.1", dst="10.0.0.2", options=[IPOption_NOP()] * 8) / SEGMENT,
    "plain": ETHER / V6 / SEGMENT,
    "chain": ETHER / V6 / IPv6ExtHdrHopByHop() / IPv6ExtHdrRouting() / IPv6ExtHdrDestOpt() / SEGMENT,
    "atomic fragment": ETHER / V6 / IPv6ExtHdrFragment() / SEGMENT,
    "authentication": ETHER / IPv6(src="::1", dst="::2", nh=51) / (bytes([6, 4]) + bytes(22) + bytes(INNER)[20:]),
}


def dns(*labels, flags=0x0100, kind=1):
    name = b"".join(bytes([len(label)]) + label for label in labels)
    return struct.pack(">HHH6x", 7, flags, 1) + name + struct.pack(">xHH", kind, 1)


def client_hello(name):
    extensions = struct.pack(">HH3xHHHBH", 10, 3, 0, len(name) + 5, len(name) + 3, 0, len(name)) + name
    hello = (
        b"\x03\x03" + bytes(32) + b"\x02id\x00\x02\x13\x01\x01\x00" + struct.pack(">H", len(extensions)) + extensions
    )
    return struct.pack(">BHHI", 22, 0x0301, len(hello) + 4, 1 << 24 | len(hello)) + hello

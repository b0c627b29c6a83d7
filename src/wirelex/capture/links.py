"""The layers below IP and inside tunnels.

Each function takes the offset of its header and the end of the captured bytes, and returns the next layer and its
offset. A layer is an EtherType, or one of the negative verdicts.
"""

import numpy as np

from wirelex.capture.octets import be16, be32, u8
from wirelex.kernels import inline

IPV4, ARP, IPV6, ETHERNET = 0x0800, 0x0806, 0x86DD, 0x6558
_VLANS = (0x8100, 0x88A8, 0x9100)
_MPLS = (0x8847, 0x8848)
_PPPOE, _PPP, _ERSPAN_2, _ERSPAN_3 = 0x8864, 0x880B, 0x88BE, 0x22EB
_LONGEST_802_3 = 1500

NOT_IP, CUT, MALFORMED, UNSUPPORTED = -1, -2, -3, -4

_NULL, _ETHERNET_LINK, _LOOP, _COOKED, _COOKED_2 = 0, 1, 108, 113, 276
_RAW = (12, 14, 101, 228, 229)
SUPPORTED_LINKS = frozenset((_NULL, _ETHERNET_LINK, _LOOP, _COOKED, _COOKED_2, *_RAW))
_COOKED_LLC = 4

_VXLAN_PORTS = (4789, 8472)
_GENEVE_PORT = 6081


@inline
def first_layer(data: np.ndarray, at: int, end: int, link: int) -> tuple[int, int]:
    if link == _ETHERNET_LINK:
        return ETHERNET, at
    if link in (_COOKED, _COOKED_2):
        size, type_at = (16, 14) if link == _COOKED else (20, 0)
        if at + size > end:
            return CUT, at
        layer = be16(data, at + type_at)
        return (layer if layer > _LONGEST_802_3 or layer == _COOKED_LLC else NOT_IP), at + size
    if link in (_NULL, _LOOP):
        # The address family's number differs between systems; the IP version does not.
        return _bare_ip(data, at + 4, end)
    if link in _RAW:
        return _bare_ip(data, at, end)
    return UNSUPPORTED, at


@inline
def network_layer(data: np.ndarray, at: int, end: int, layer: int) -> tuple[int, int]:
    """Pass every header that comes before IP or ARP."""
    while layer >= 0 and layer not in (IPV4, IPV6, ARP):
        if layer == ETHERNET:
            layer, at = _typed(data, at + 12, end)
        elif layer in _VLANS:
            layer, at = _typed(data, at + 2, end)
        elif layer in _MPLS:
            layer, at = _mpls(data, at, end)
        elif layer in (_PPPOE, _PPP):
            layer, at = _ppp(data, at + (6 if layer == _PPPOE else 0), end)
        elif layer <= _LONGEST_802_3:
            layer, at = _snap(data, at, end)
        else:
            layer = NOT_IP
    return layer, at


@inline
def _typed(data: np.ndarray, at: int, end: int) -> tuple[int, int]:
    return (be16(data, at) if at + 2 <= end else CUT), at + 2


@inline
def _bare_ip(data: np.ndarray, at: int, end: int) -> tuple[int, int]:
    if at >= end:
        return CUT, at
    version = u8(data, at) >> 4
    return (IPV4 if version == 4 else IPV6 if version == 6 else NOT_IP), at


@inline
def _snap(data: np.ndarray, at: int, end: int) -> tuple[int, int]:
    if at + 8 > end or be32(data, at) != 0xAAAA0300 or be16(data, at + 4) not in (0, 0xF8):
        return NOT_IP, at
    return be16(data, at + 6), at + 8


@inline
def _mpls(data: np.ndarray, at: int, end: int) -> tuple[int, int]:
    if at + 5 > end:
        return CUT, at
    if not u8(data, at + 2) & 1:
        return _MPLS[0], at + 4
    if u8(data, at + 4) >> 4 == 0:
        return ETHERNET, at + 8  # a pseudowire, after its control word
    return _bare_ip(data, at + 4, end)


@inline
def _ppp(data: np.ndarray, at: int, end: int) -> tuple[int, int]:
    if at + 4 > end:
        return CUT, at
    if be16(data, at) == 0xFF03:
        at += 2
    # An odd first byte is a protocol number compressed to one byte.
    protocol, at = (u8(data, at), at + 1) if u8(data, at) & 1 else (be16(data, at), at + 2)
    return (IPV4 if protocol == 0x21 else IPV6 if protocol == 0x57 else _MPLS[0] if protocol == 0x281 else NOT_IP), at


@inline
def inside_gre(data: np.ndarray, at: int, end: int) -> tuple[int, int]:
    if at + 4 > end:
        return CUT, at
    flags, layer = be16(data, at), be16(data, at + 2)
    if flags & 0x4000 or flags & 7 > 1 or layer <= _LONGEST_802_3:
        return NOT_IP, at  # source routes, unknown versions and keep-alives
    sequenced = flags >> 12 & 1
    acknowledges = flags >> 7 & flags & 1  # version 1 only
    at += 4 * (1 + (flags >> 15) + (flags >> 13 & 1) + sequenced + acknowledges)
    if layer == _ERSPAN_2:
        return ETHERNET, at + 8 * sequenced  # type I has neither a sequence number nor a header
    if layer == _ERSPAN_3:
        return (ETHERNET, at + 12 + 8 * (u8(data, at + 11) & 1)) if at + 12 <= end else (CUT, at)
    return layer, at


@inline
def inside_udp(data: np.ndarray, at: int, end: int, port: int) -> tuple[int, int]:
    if port in _VXLAN_PORTS and at + 8 <= end and u8(data, at) & 0x08:
        return ETHERNET, at + 8
    if port == _GENEVE_PORT and at + 8 <= end and u8(data, at) >> 6 == 0:
        return be16(data, at + 2), at + 8 + 4 * (u8(data, at) & 0x3F)
    return NOT_IP, at

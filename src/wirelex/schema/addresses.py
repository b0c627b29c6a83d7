"""An address inside a frame is two UInt64 columns, `SIDE_hi` and `SIDE_lo`. IPv4 is mapped into `::ffff:0:0/96`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from typing import Any

import polars as pl

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

IPV4_PREFIX = 0xFFFF << 32
_LOW_HALF = (1 << 64) - 1

PRIVATE = tuple(
    ip_network(network)
    for network in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "169.254.0.0/16"),
        *("fc00::/7", "fe80::/10", "::1/128"),
    )
)
# Multicast, broadcast and "no address yet": never one host.
NOT_A_HOST = tuple(
    ip_network(network) for network in ("224.0.0.0/4", "255.255.255.255/32", "0.0.0.0/32", "ff00::/8", "::/128")
)


def halves(address: Address) -> tuple[int, int]:
    number = int(address) | (IPV4_PREFIX if address.version == 4 else 0)
    return number >> 64, number & _LOW_HALF


def from_halves(high: int, low: int) -> Address:
    address = IPv6Address(high << 64 | low)
    return address.ipv4_mapped or address


def address_text(row: Mapping[str, Any], side: str) -> str | None:
    """One row's address in `side`, "src" or "dst"."""
    return None if row[f"{side}_lo"] is None else str(from_halves(row[f"{side}_hi"], row[f"{side}_lo"]))


def within(side: str, networks: Iterable[Network]) -> pl.Expr:
    """Whether the address in `side` ("src" or "dst") lies in any of the networks."""
    return _within(side, tuple(networks))


@lru_cache(64)
def _within(side: str, networks: tuple[Network, ...]) -> pl.Expr:
    def between(half: str, first: int, last: int) -> pl.Expr:
        return pl.col(f"{side}_{half}").is_between(pl.lit(first, pl.UInt64), pl.lit(last, pl.UInt64))

    # A prefix ends in one half and leaves the rest free. All of IPv4 has the same upper half.
    tests, by_upper_half = [pl.lit(False)], defaultdict(list)
    for network in networks:
        (first_high, first_low), (last_high, last_low) = halves(network[0]), halves(network[-1])
        if first_high == last_high:
            by_upper_half[first_high].append(between("lo", first_low, last_low))
        else:
            tests.append(between("hi", first_high, last_high))
    tests += [between("hi", high, high) & pl.any_horizontal(lows) for high, lows in by_upper_half.items()]
    return pl.any_horizontal(tests)

"""The phrases that summaries are made of."""

from datetime import timedelta

from wirelex.detection.behaviour import Episode, Row
from wirelex.schema.flows import ICMP, ICMPV6, TCP, UDP
from wirelex.text import counted, duration

_PROTOCOLS = {TCP: "TCP", UDP: "UDP", ICMP: "ICMP", ICMPV6: "ICMP"}


def sources(episode: Episode) -> str:
    return episode.source or f"{episode.varieties['sources']} hosts"


def targets(episode: Episode) -> str:
    return episode.target or f"{episode.varieties['targets']} hosts"


def service(row: Row) -> str:
    protocol, port = row["protocol"], row["dst_port"]
    if protocol is None:
        return "an unknown service" if port is None else f"port {port}"
    name = _PROTOCOLS.get(protocol, f"protocol {protocol}")
    return f"{name} port {port}" if protocol in (TCP, UDP) and port is not None else name


def services(episode: Episode) -> str:
    return service(episode.samples[0]) if episode.distinct("ports") <= 1 else f"{episode.varieties['ports']} ports"


def lasting(episode: Episode) -> str:
    return duration(timedelta(seconds=episode.seconds)).replace("<", "under ")


def rate(amount: float, episode: Episode, things: str) -> str:
    """As "3,000 packets in 2 s"."""
    return f"{counted(round(amount), things)} in {lasting(episode)}"


def share(part: float, whole: float) -> str:
    return f"{part / max(whole, 1):.0%}"


def size(byte_count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if byte_count >= scale:
            return f"{byte_count / scale:,.1f} {unit}"
    return counted(round(byte_count), "bytes")

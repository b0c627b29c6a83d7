"""The kinds of incident and their severities."""

from enum import StrEnum


class Kind(StrEnum):
    SCAN = "scan"
    BRUTE_FORCE = "brute-force"
    FLOOD = "flood"
    SLOW_DOS = "slow-dos"
    BEACON = "beacon"
    TUNNEL = "tunnel"
    DGA = "dga"
    EXFILTRATION = "exfiltration"
    LATERAL_MOVEMENT = "lateral-movement"
    SPOOFING = "spoofing"
    WEB_ATTACK = "web-attack"
    EXPLOIT = "exploit"
    ANOMALY = "anomaly"


class Severity(StrEnum):
    LOW = "low"  # background, or unconfirmed
    MEDIUM = "medium"  # an analyst should look today
    HIGH = "high"  # signs of success, or an inside host attacking
    CRITICAL = "critical"  # a chain

    @property
    def rank(self) -> int:
        return list(Severity).index(self)

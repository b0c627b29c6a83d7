"""The behaviours, one module a family. Where several see one attack, the earliest that saw most of it tells it."""

from wirelex.detection.behaviours.beacons import BEACON
from wirelex.detection.behaviours.dga import GENERATED_DOMAINS
from wirelex.detection.behaviours.dns_tunnels import DNS_TUNNEL
from wirelex.detection.behaviours.floods import FLOODS
from wirelex.detection.behaviours.icmp_tunnels import ICMP_TUNNEL
from wirelex.detection.behaviours.insiders import EXFILTRATION, LATERAL_MOVEMENT
from wirelex.detection.behaviours.passwords import GUESSING
from wirelex.detection.behaviours.scans import SCANS
from wirelex.detection.behaviours.slow_dos import SLOW_DOS
from wirelex.detection.behaviours.spoofing import ARP_SPOOFING
from wirelex.detection.behaviours.web import WEB_GUESSING, WEB_INJECTION

BEHAVIOURS = (
    *SCANS,
    *GUESSING,
    WEB_GUESSING,
    *FLOODS,
    SLOW_DOS,
    BEACON,
    DNS_TUNNEL,
    ICMP_TUNNEL,
    GENERATED_DOMAINS,
    WEB_INJECTION,
    EXFILTRATION,
    LATERAL_MOVEMENT,
    ARP_SPOOFING,
)

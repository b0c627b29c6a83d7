"""Incidents as one offline page."""

from pathlib import Path

from wirelex import text
from wirelex.outputs import phrases, summary
from wirelex.outputs.pages import render_page
from wirelex.outputs.timeline import lay_out
from wirelex.schema.detection import Detection

# The page stays quick to open: the worst incidents get their evidence, the next a row each, and the rest a count.
_MOST_DETAILED, _MOST_LISTED, _MOST_INPUTS = 200, 2000, 2000

_PROTOCOLS = {1: "ICMP", 6: "TCP", 17: "UDP", 58: "ICMPv6"}
_TECHNIQUES = {
    "T1018": "Remote System Discovery",
    "T1021": "Remote Services",
    "T1041": "Exfiltration Over C2 Channel",
    "T1046": "Network Service Discovery",
    "T1048": "Exfiltration Over Alternative Protocol",
    "T1071": "Application Layer Protocol",
    "T1095": "Non-Application Layer Protocol",
    "T1110": "Brute Force",
    "T1190": "Exploit Public-Facing Application",
    "T1498": "Network Denial of Service",
    "T1499": "Endpoint Denial of Service",
    "T1557": "Adversary-in-the-Middle",
    "T1568": "Dynamic Resolution",
    "T1572": "Protocol Tunneling",
    "T1595": "Active Scanning",
}


def to_html(detection: Detection) -> str:
    """The report. It shows the inputs' hashes if the detection was made with `hashes=True`."""
    incidents, ledger = detection.incidents, detection.ledger
    return render_page(
        Path(__file__).parent / "templates" / "incidents.html",
        detection=detection,
        ledger=ledger,
        detailed=incidents[:_MOST_DETAILED],
        listed=incidents[_MOST_DETAILED:_MOST_LISTED],
        unlisted=len(incidents[_MOST_LISTED:]),
        inputs=ledger.inputs[:_MOST_INPUTS],
        timeline=lay_out(incidents, ledger),
        protocols=_PROTOCOLS,
        techniques=_TECHNIQUES,
        phrases=phrases,
        summary=summary,
        text=text,
    )

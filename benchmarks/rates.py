"""Where detection stops: each generated attack at a range of rates, inside everyday traffic.

python -m benchmarks.rates
"""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import synth
import wirelex
from benchmarks.truth import is_found
from wirelex.schema.incidents import Incident

OUTSIDER, BOTNET, SERVER = "203.0.113.66", "203.0.113.128/27", synth.WEB_SERVER
DESK, NEIGHBOURS = "192.168.1.20", "192.168.7.0/24"
START = 60


@dataclass(frozen=True)
class Scenario:
    kind: str
    attack: Callable[..., None]
    source: str
    target: str | list[str]
    rates: tuple[float, ...]  # events a second, fastest first
    host: str = ""  # the one that an incident must name; default: the source

    def traffic(self, rate: float, seed: int) -> synth.Traffic:
        traffic = synth.Traffic(seed)
        synth.everyday(traffic, hosts=3, duration=300)
        self.attack(traffic, self.source, self.target, start=START, rate=rate)
        return traffic

    def is_found_in(self, incidents: list[Incident]) -> bool:
        return is_found(incidents, self.kind, self.host or self.source)


def _beacon(*arguments: object, rate: float, **options: object) -> None:
    synth.beacon(*arguments, period=1 / rate, **options)


_FAR_APART = [f"198.{18 + number % 2}.{number // 2}.7" for number in range(500)]  # no two in one /24
_SCANNING = (1000, 1, 1 / 60, 1 / 600, 1 / 3600)
_GUESSING = (10, 1, 1 / 10, 1 / 120, 1 / 600)
_FLOODING = (10_000, 1000, 500, 100, 10, 1)
_CALLING = (1 / 5, 1 / 60, 1 / 3600, 1 / 21_600, 1 / 172_800)

SCENARIOS = {
    **{
        f"{style} port scan": Scenario(
            "scan", partial(synth.port_scan, style=style, count=200), OUTSIDER, SERVER, _SCANNING
        )
        for style in ("syn", "connect", "udp", "xmas")
    },
    "host sweep": Scenario("scan", synth.host_sweep, DESK, NEIGHBOURS, _SCANNING),
    "Internet-wide sweep": Scenario("scan", partial(synth.host_sweep, count=500, port=23), DESK, _FAR_APART, _SCANNING),
    "ping sweep": Scenario("scan", synth.ping_sweep, DESK, NEIGHBOURS, _SCANNING),
    "distributed scan": Scenario("scan", synth.distributed_scan, BOTNET, SERVER, (100, 5, 1 / 2, 1 / 10), SERVER),
    **{
        f"{service} guessing": Scenario(
            "brute-force", partial(synth.password_guessing, service=service), OUTSIDER, SERVER, _GUESSING
        )
        for service in ("ssh", "ftp", "rdp", "smb")
    },
    "password spraying": Scenario("brute-force", synth.password_spraying, DESK, NEIGHBOURS, _GUESSING),
    "SYN flood": Scenario("flood", synth.syn_flood, OUTSIDER, SERVER, _FLOODING),
    "spoofed SYN flood": Scenario("flood", synth.syn_flood, synth.INTERNET, SERVER, _FLOODING, SERVER),
    "UDP flood in one flow": Scenario("flood", partial(synth.udp_flood, src_port=4000), OUTSIDER, SERVER, _FLOODING),
    "ICMP flood": Scenario("flood", synth.icmp_flood, OUTSIDER, SERVER, _FLOODING),
    "reflected flood": Scenario("flood", synth.reflected_flood, synth.INTERNET, SERVER, _FLOODING, SERVER),
    "HTTP flood": Scenario("flood", synth.http_flood, OUTSIDER, SERVER, _FLOODING),
    "slowloris": Scenario("slow-dos", synth.slowloris, OUTSIDER, SERVER, (100, 10, 1, 1 / 10)),
    "steady beacon": Scenario("beacon", _beacon, DESK, OUTSIDER, _CALLING),
    "beacon, ±50% jitter": Scenario("beacon", partial(_beacon, jitter=0.5), DESK, OUTSIDER, _CALLING),
    "beacon to a dead server": Scenario("beacon", partial(_beacon, alive=False, port=4444), DESK, OUTSIDER, _CALLING),
    "ICMP tunnel": Scenario("tunnel", synth.icmp_tunnel, DESK, OUTSIDER, (100, 1, 1 / 10, 1 / 60)),
    "upload of 60 MB": Scenario(
        "exfiltration",
        partial(synth.exfiltration, count=60, port=2121, connections=20),
        DESK,
        OUTSIDER,
        (1, 1 / 60, 1 / 600),
    ),
    "lateral movement": Scenario(
        "lateral-movement", synth.lateral_movement, DESK, NEIGHBOURS, (1, 1 / 60, 1 / 120, 1 / 600)
    ),
    "ARP spoofing": Scenario(
        "spoofing",
        partial(synth.arp_spoofing, count=60),
        "192.168.1.66",
        DESK,
        (10, 1 / 2, 1 / 5, 1 / 30),
        synth.GATEWAY,
    ),
}


def spelt(rate: float) -> str:
    return f"{rate:,.0f}/s" if rate >= 1 else f"1 in {1 / rate:,.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--only", default="", help="part of a scenario's name")
    options = parser.parse_args()
    print("| Attack | Found by a behaviour | By the model alone | Missed |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, scenario in SCENARIOS.items():
            if options.only not in name:
                continue
            cells: list[list[str]] = [[], [], []]
            for rate in scenario.rates:
                capture = synth.write_pcap(scenario.traffic(rate, options.seed), Path(folder, "a.pcap"), snap=400)
                incidents = wirelex.detect(capture, min_severity="medium").incidents
                by_rule = [incident for incident in incidents if incident.detectors[0] != "model"]
                column = [scenario.is_found_in(by_rule), scenario.is_found_in(incidents), True].index(True)
                others = sorted({str(incident.kind) for incident in incidents} - {scenario.kind})
                cells[column].append(spelt(rate) + "".join(f" (also as {kind})" for kind in others))
            print(f"| {name} | {' | '.join(', '.join(cell) for cell in cells)} |", flush=True)


if __name__ == "__main__":
    main()

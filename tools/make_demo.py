"""Write the capture that `wirelex demo` reads: `python -m tools.make_demo`."""

import gzip
import tempfile
from pathlib import Path

import synth

DEMO = Path(__file__).parents[1] / "src" / "wirelex" / "data" / "demo.pcap.gz"
MINUTE = 60


def office_morning() -> synth.Traffic:
    """Twenty minutes of an office. A stranger scans its server and guesses a password; a desk is already infected."""
    traffic = synth.Traffic(seed=1)
    desks = synth.everyday(traffic, hosts=3, duration=20 * MINUTE, pace=0.7)
    stranger, server = "203.0.113.66", synth.WEB_SERVER
    synth.beacon(traffic, desks[2], "203.0.113.140", start=20, period=30, count=39, jitter=0.1, port=8443)
    synth.port_scan(traffic, stranger, server, start=2 * MINUTE, rate=20, count=500)
    synth.password_guessing(traffic, stranger, server, start=5 * MINUTE, rate=0.4, count=60, success=True)
    synth.web_attack(traffic, "203.0.113.23", server, start=10 * MINUTE, rate=0.5, count=20)
    synth.dns_tunnel(traffic, desks[1], start=14 * MINUTE, rate=1, count=200)
    return traffic


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        capture = synth.write_pcap(office_morning(), Path(folder) / "demo.pcap")
        DEMO.write_bytes(gzip.compress(capture.read_bytes(), mtime=0))
    print(f"{DEMO}: {DEMO.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()

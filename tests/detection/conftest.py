import pytest

import synth
import wirelex


@pytest.fixture
def office():
    """Five minutes of everyday traffic, for a test to add to."""
    traffic = synth.Traffic(7)
    synth.everyday(traffic, hosts=3, duration=300)
    return traffic


@pytest.fixture
def behaviours_on(tmp_path):
    """The incidents that the behaviours alone find in a capture of the traffic."""

    def run(traffic, disable=(), **options):
        capture = synth.write_pcap(traffic, tmp_path / "traffic.pcap", snap=400)
        return wirelex.detect(capture, disable=["model", *disable], **options).incidents

    return run

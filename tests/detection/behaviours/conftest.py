import pytest

import synth
import wirelex


def gist(incident):
    return incident.severity, incident.source, incident.target, incident.count, incident.detectors


@pytest.fixture
def told(tmp_path, behaviours_on):
    """The incidents of one kind. A capture in large and in small batches, and Zeek's logs, must agree on them."""

    def run(traffic, kind, logs_agree=True):
        logs = synth.write_zeek(traffic, tmp_path / "logs")
        whole, in_pieces, logged = (
            [incident for incident in incidents if incident.kind == kind]
            for incidents in (
                behaviours_on(traffic),
                behaviours_on(traffic, batch_size=700),
                wirelex.detect(logs, disable=["model"]).incidents,
            )
        )
        assert in_pieces == whole
        if logs_agree:
            assert list(map(gist, logged)) == list(map(gist, whole))
        return whole if logs_agree else (whole, logged)

    return run

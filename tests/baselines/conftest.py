import polars as pl
import pytest

import wirelex
from synth import sites

NO_MODEL = {"disable": ["model"]}


@pytest.fixture
def learn(tmp_path):
    """Learns the frames together into site.wlx, with the behaviours alone."""

    def learn(*frames, **options):
        return wirelex.baseline(pl.concat(frames), tmp_path / "site.wlx", **NO_MODEL, **options)

    return learn


@pytest.fixture
def detect(tmp_path):
    """Detects in the frames together, with site.wlx."""

    def detect(*frames, **options):
        return wirelex.detect(pl.concat(frames), **{"baseline": tmp_path / "site.wlx", **NO_MODEL, **options})

    return detect


@pytest.fixture(scope="session")
def office():
    return sites.office(4, 3, visits=150)


@pytest.fixture(scope="session")
def office_file(office, tmp_path_factory):
    path = tmp_path_factory.mktemp("baselines") / "office.wlx"
    wirelex.baseline(office, path, **NO_MODEL)
    return path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirelex.models.calibration import Tail
from wirelex.models.manifest import Manifest
from wirelex.models.model import Model


def test_rarity_is_minus_the_log_of_the_benign_share_beyond():
    tail = Tail.fit(np.random.default_rng(0).exponential(size=100_000))
    assert tail.rarity(np.array([0.0, 1, 3, 6])) == pytest.approx([0, 1, 3, 6], abs=0.15)


@given(st.lists(st.floats(-1e6, 1e6, width=32), max_size=40), st.lists(st.floats(-1e7, 1e7), min_size=2, max_size=20))
def test_rarity_keeps_the_order(benign, values):
    rarities = Tail.fit(np.array(benign)).rarity(np.sort(values))
    assert np.isfinite(rarities).all()
    assert (np.diff(rarities) >= -1e-9).all()


class Given(Model):
    def probabilities(self, flows):
        attack = flows["p"].cast(pl.Float64).fill_null(0).to_numpy()
        return np.column_stack([1 - attack, attack])


def test_each_dialect_has_its_own_threshold():
    model = Given(Manifest("given", "given", ("p",), ("ok", "Sweep"), ("benign", "scan")), {})
    spreads = {"zeek": np.linspace(0, 0.9, 1000), "wirelex": np.linspace(0, 0.1, 1000), "argus": np.zeros(5)}
    model.calibrate(pl.concat(pl.DataFrame({"p": p, "dialect": dialect}) for dialect, p in spreads.items()))
    rows = pl.DataFrame({"p": [0.8, 0.8, 0.95, 0.4, 0.95], "dialect": ["zeek", "wirelex", "zeek", "wirelex", "argus"]})
    assert model.verdicts(rows).select("index", "predicted", "kind", "calibrated").rows() == [
        (1, "Sweep", "scan", True),
        (2, "Sweep", "scan", True),
        (4, "Sweep", "scan", False),
    ]
    scores = model.score(rows)
    assert scores["score"][1] > scores["score"][0]
    assert scores["surprise"].is_null().all()

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirelex.language.tally import Tally
from wirelex.schema.flows import SECOND


def add(tally, keys, seconds, values=None):
    return tally.add(np.array(keys, np.uint64), (np.array(seconds) * SECOND).astype(np.int64), values)


def tally_of(evicted=None, **options):
    return Tally("test", Counter() if evicted is None else evicted, memory=10 * SECOND, horizon=50 * SECOND, **options)


def test_a_sum_fades_by_e_in_one_memory():
    readings = add(tally_of(width=1), [7, 7], [0, 10], np.array([[4, 1]], np.float32))
    assert readings.count[1] == pytest.approx(1 + 1 / math.e)
    assert readings.sums[0, 1] == pytest.approx(1 + 4 / math.e)


def test_a_key_starts_anew_after_the_horizon_in_either_direction():
    readings = add(tally_of(), [7] * 4, [100, 150, 201, 0])
    assert readings.rows.tolist() == [1, 2, 1, 1]
    assert (readings.since // SECOND).tolist() == [100, 100, 201, 0]


def test_jitter_is_nought_for_a_clock_and_about_one_for_chance():
    steady = add(tally_of(), [1] * 30, np.arange(30) * 5)
    assert (steady.jitter[-1], steady.period[-1]) == (0, 5)
    random = add(tally_of(), [1] * 5000, np.random.default_rng(0).exponential(1, 5000).cumsum())
    assert np.nanmean(random.jitter) == pytest.approx(1, abs=0.05)


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 30)), min_size=1, max_size=200), st.integers(0, 200))
def test_counts_match_a_plain_model_wherever_the_batch_is_cut(rows, cut):
    keys, seconds = [key for key, _ in rows], np.cumsum([gap for _, gap in rows])
    state, expected = {}, []
    for key, now in zip(keys, seconds, strict=True):
        count, last = state.get(key, (0, now))
        state[key] = (1 + count * math.exp((last - now) / 10) * (now - last <= 50), now)
        expected.append(state[key][0])
    tally = tally_of(capacity=64)
    counts = [*add(tally, keys[:cut], seconds[:cut]).count, *add(tally, keys[cut:], seconds[cut:]).count]
    assert counts == pytest.approx(expected, rel=1e-5)


def test_a_spray_of_keys_is_evicted_and_counted_while_a_busy_key_stays():
    evicted = Counter()
    keys = np.arange(2, 20_002)
    keys[::20] = 1
    readings = add(tally_of(evicted, capacity=512), keys, np.zeros(len(keys)))
    assert readings.count[keys == 1][-1] == 1000
    assert 18_000 < evicted["test"] < 19_000

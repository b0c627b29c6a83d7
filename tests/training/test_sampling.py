from collections import Counter

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from wirelex.training.sampling import levelled, proportional

sizes = st.lists(st.integers(1, 400), min_size=1, max_size=6)


def kept(sample, sizes, limit):
    classes = pl.Series([name for name, size in enumerate(sizes) for _ in range(size)])
    rows = sample(classes, limit)
    assert list(rows) == sorted(set(rows))
    assert min(limit, sum(sizes)) - len(sizes) < len(rows) <= limit
    return Counter(classes.gather(rows))


@given(sizes, st.integers(12, 1500))
def test_levelling_cuts_only_the_largest_classes(sizes, limit):
    counts = kept(levelled, sizes, limit)
    assert all(counts[name] == min(size, max(counts.values())) for name, size in enumerate(sizes))


@given(sizes, st.integers(12, 1500))
def test_a_proportional_sample_loses_no_class(sizes, limit):
    assert len(kept(proportional, sizes, limit)) == len(sizes)

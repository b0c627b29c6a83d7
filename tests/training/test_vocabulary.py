import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirelex.errors import UsageError, WirelexError
from wirelex.training.vocabulary import learn_tokenizer


def learned(rows, strategy="words", bins=32):
    return learn_tokenizer(rows, rows.columns, strategy, bins)


FLOWS = pl.DataFrame(
    {
        "protocol": [6, 17, 6],
        "dst_port": [22, 53, 40000],
        "duration": [1_500_000, 0, 120_000_000],
        "fwd_packets": [14, 1, 900],
        "fwd_bytes": [1500, 0, 9_000_000],
        "bytes_per_s": [1000.0, None, 7.5e4],
    }
)


def test_flows_get_the_declared_words():
    tokenizer = learned(FLOWS)
    assert tokenizer.text(tokenizer.encode(FLOWS[:2])).to_dicts() == [
        {"service": "tcp, port 22", "timing": "lasted 1-2.1 s", "sent": "12-15 pkts, 1-2 KB"},
        {"service": "udp, port 53", "timing": "lasted 0 µs", "sent": "1 pkts, 0 B"},
    ]


def test_features_makes_a_token_of_each_column():
    assert list(learned(FLOWS, "features").words) == ["protocol", "dst_port", "duration", "fwd_packets", "fwd_bytes"]


def test_columns_that_move_together_share_a_word():
    random = np.random.default_rng(0)
    causes = random.lognormal(5, 2, (10, 500))
    rows = pl.DataFrame({f"{twin}{n}": causes[n] * random.uniform(1, 1.3, 500) for twin in "ab" for n in range(10)})
    words = {tuple(field.column for field in fields) for fields in learned(rows).words.values()}
    assert words == {(f"a{n}", f"b{n}") for n in range(10)}


def test_quantile_bins_hold_like_shares():
    rows = pl.DataFrame({"x": np.random.default_rng(0).uniform(100, 1000, 5000)})
    assert np.bincount(learned(rows, "quantile").encode(rows)[:, 0]).max() < 5000 / 20


@given(
    st.lists(st.one_of(st.floats(), st.integers(-(10**9), 10**9).map(float)), min_size=1, max_size=60),
    st.sampled_from(["words", "quantile"]),
)
def test_any_numbers_get_few_bins_in_order(numbers, strategy):
    rows = pl.DataFrame({"x": numbers})
    tokenizer = learned(rows, strategy)
    bins = tokenizer.encode(rows.drop_nans().sort("x"))[:, 0].astype(int)
    assert tokenizer.sizes[0] <= 32
    assert (np.diff(bins) >= 0).all()
    assert ((bins > 0) & (bins < tokenizer.sizes[0])).all()


def test_mistakes_are_named():
    with pytest.raises(UsageError, match="no tokenizer 'letters'"):
        learned(FLOWS, "letters")
    with pytest.raises(WirelexError, match="No column has any value"):
        learned(pl.DataFrame({"x": [None]}))

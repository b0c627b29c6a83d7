from contextlib import ExitStack

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirelex.readers import sorting

SCHEMA = pl.Schema({"start": pl.Int64, "row": pl.Int64})


@given(st.lists(st.none() | st.integers(0, 9), max_size=120), st.integers(1, 30), st.sampled_from([200, 10**6]))
def test_spilling_gives_the_order_of_a_stable_sort(starts, batch_size, run_bytes):
    rows = pl.DataFrame({"start": starts, "row": range(len(starts))}, SCHEMA)
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setattr(sorting, "RUN_BYTES", run_bytes)
        patch.setattr(sorting, "PIECE_BYTES", 50)
        sorter = sorting.Sorter(SCHEMA, stack)
        for at, frame in enumerate(rows.iter_slices(7)):
            sorter.add(frame.with_columns(extra=1) if at == 3 else frame)
        batches = list(sorter.sorted(batch_size))
    assert all(0 < batch.height <= batch_size and batch.schema == batches[0].schema for batch in batches)
    expected = rows.sort("start", nulls_last=True, maintain_order=True)
    assert [row for batch in batches for row in batch["row"]] == expected["row"].to_list()

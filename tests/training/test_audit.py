import numpy as np
import polars as pl

from tests.labelled import examples, table
from wirelex.training.audit import audit


def test_the_audit_counts_each_fault():
    rows = table()
    first = rows.filter(label="benign").head(3)
    faults = [first, first.head(1).with_columns(label=pl.lit("portscan"))]
    faults += [
        first.with_columns(noise=pl.Series([None, float("inf"), float("-inf")]), size=pl.Series([7.1, 7.2, 7.3]))
    ]
    found = examples(pl.concat([rows, *faults]).with_columns(same=1))
    report = audit(found, np.arange(len(found)))
    assert (report.duplicates, report.conflicts) == (4, 3)
    assert (report.missing, report.infinite, report.constant) == ({"noise": 3}, {"noise": 2}, ["same"])
    assert report.rare == {"ssh-patator": 40, "portscan": 61}
    assert report.alone["noise"] < 0.65
    assert "size" in dict(report.findings())["Columns that may leak"]

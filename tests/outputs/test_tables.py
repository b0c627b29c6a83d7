import csv

import polars as pl
import pytest

from wirelex.errors import UsageError, WirelexError
from wirelex.outputs.tables import write_table

READERS = {".parquet": pl.read_parquet, ".csv": pl.read_csv, ".jsonl": pl.read_ndjson}


@pytest.mark.parametrize("extension", READERS)
def test_the_extension_says_the_format(tmp_path, extension):
    frame, path = pl.DataFrame({"number": [-1, 2], "text": ["a,b", None]}), tmp_path / f"table{extension.upper()}"
    assert write_table([frame.clear(), frame, frame], path) == 4
    assert READERS[extension](path).equals(pl.concat([frame, frame]))


@pytest.mark.parametrize("extension", READERS)
@pytest.mark.parametrize("failure", [WirelexError, KeyboardInterrupt])
def test_a_failure_midway_arrives_as_it_is_and_keeps_the_old_file(tmp_path, extension, failure):
    def frames():
        yield pl.DataFrame({"a": [1]})
        raise failure

    path = tmp_path / f"table{extension}"
    path.write_text("old")
    with pytest.raises(failure):
        write_table(frames(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_spreadsheet_runs_nothing_from_a_csv_file(tmp_path):
    write_table([pl.DataFrame({"=name": ["=1+1", "@x", "-x", "+x", "\tx", "x=1"], "n": -1})], tmp_path / "a.csv")
    header, *rows = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert header == ["'=name", "n"]
    assert rows == [[text, "-1"] for text in ("'=1+1", "'@x", "'-x", "'+x", "'\tx", "x=1")]


def test_an_unknown_extension_is_wrong_usage(tmp_path):
    with pytest.raises(UsageError, match=r"\.parquet"):
        write_table([], tmp_path / "table.xlsx")

import polars as pl
import pytest

from tests.readers.tables import CORRECTED, csv_text, rows_of, saved, traffic_of

KDD_FEATURES = "3,tcp,http,SF," + ",".join(["0.5"] * 37)


@pytest.mark.parametrize(
    ("ending", "format_", "last"),
    [
        (",smurf,21", "NSL-KDD table", {"label": "smurf", "difficulty": 21}),
        (",smurf,21,", "NSL-KDD table", {"label": "smurf"}),
        (",smurf.", "KDD'99 table", {"label": "smurf."}),
    ],
)
def test_kdd_files_get_their_column_names(tmp_path, ending, format_, last):
    rows, ledger = rows_of(saved(tmp_path / "kdd.txt", f"{KDD_FEATURES}{ending}\n" * 2))
    assert (rows.height, ledger.inputs[0].format) == (2, format_)
    expected = {"duration": 3, "service": "http", "dst_host_srv_rerror_rate": 0.5, "row": 1, "dialect": "other"} | last
    assert rows.select(*expected).row(0, named=True) == expected


def test_raw_unsw_rows_are_labelled_by_their_category(tmp_path):
    start = "10.0.0.1,0x000b,10.0.0.2,53,udp,CON," + "1," * 22 + "1421927414," + "1," * 18
    rows, _ = rows_of(saved(tmp_path / "raw.csv", f"{start},0\n{start} Backdoors ,1\n"))
    assert rows.select("label", "is_attack", "sport").rows() == [("Normal", 0, 11), ("Backdoor", 1, 11)]
    assert rows.select("start", "day").row(0) == (1421927414_000000, "thursday")


def test_a_users_columns_are_not_taken_for_ours(tmp_path):
    path = saved(tmp_path / "mine.csv", "file,row,day,label,size,Verdict\nx.exe,7,3,old,1.5,bad\n")
    assert rows_of(path, label="verdict")[0].row(0, named=True) == {
        **{"table_file": "x.exe", "table_row": 7, "table_day": 3, "table_label": "old", "size": 1.5},
        **{"label": "bad", "row": 2, "file": str(path), "dialect": "other"},
    }


def test_a_class_column_is_found_and_kept_as_it_is_spelt(tmp_path):
    assert rows_of(saved(tmp_path / "a.csv", "a,Class\n1,0\n2,1\n"))[0]["label"].to_list() == ["0", "1"]
    assert "label" not in rows_of(saved(tmp_path / "a.csv", "a,b\n1,0\n"))[0].columns


@pytest.mark.parametrize("content", ["size,verdict\n1,bad\n", csv_text(CORRECTED | {"verdict": "bad"})])
def test_a_misspelt_label_column_names_the_likely_one(tmp_path, content):
    _, ledger = rows_of(saved(tmp_path / "a.csv", content), label="verdit")
    assert "has no column 'verdit'" in ledger.failed[0].error
    assert "verdict" in ledger.failed[0].error


def test_a_stray_word_among_guessed_numbers_costs_a_value_and_no_row(tmp_path):
    rows, ledger = rows_of(saved(tmp_path / "a.csv", "size,late\n" + "1,\n" * 200 + "inf,\nbig,5\n"))
    assert rows.select("size", "late").tail(2).rows() == [(None, None), (None, 5)]
    assert "line 203 has 'big'" in ledger.inputs[0].warnings[0]
    assert ledger.inputs[0].infinite == {"size": 1}


@pytest.mark.parametrize("write", ["write_csv", "write_ndjson", "write_parquet"])
def test_every_container_gives_the_same_rows(tmp_path, write):
    table = pl.DataFrame({"size": [1, None], "rate": [0.5, 2.0], "kind": ["a", "b"], "label": [0, 1]})
    getattr(table, write)(tmp_path / "table")
    assert rows_of(tmp_path / "table")[0].select(table.columns).rows() == [(1, 0.5, "a", "0"), (None, 2, "b", "1")]


def test_a_table_without_flows_says_what_it_is_good_for(tmp_path):
    ledger = traffic_of(saved(tmp_path / "kdd.txt", f"{KDD_FEATURES},normal\n"))[-1]
    assert "'train' and 'compare'" in ledger.failed[0].error


def test_json_keys_that_polars_takes_for_patterns_are_left_out(tmp_path):
    rows, _ = rows_of(saved(tmp_path / "a.jsonl", '{"*": "x", "^a$": "y", "size": 2, "label": "bad"}\n'))
    assert rows.select("size", "label").rows() == [(2, "bad")]

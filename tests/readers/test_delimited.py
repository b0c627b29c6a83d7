import csv
import io
import random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.readers.tables import CORRECTED, IDENTIFIERS_2017, ORIGINAL_2017, csv_text, rows_of, saved
from wirelex.readers import lines
from wirelex.readers.delimited import Layout, distinct, read_delimited
from wirelex.readers.json_lines import read_json_lines
from wirelex.readers.values import LINE
from wirelex.schema.ledger import InputRecord
from wirelex.schema.source import Source

CLEAN = csv_text(CORRECTED, *({"Src Port": 1000 + at, "Total Length of Bwd Packet": 1234567 + at} for at in range(5)))
HEADER, *ROWS = CLEAN.splitlines()


def source_of(content):
    return Source(InputRecord("text"), content[:16], lambda: io.BytesIO(content), None)


def cells(change, separator=","):
    """The clean table with each cell changed."""
    return "".join(separator.join(map(change, line.split(","))) + "\n" for line in CLEAN.splitlines())


def with_decimal_comma(cell):
    return cell.replace(".", ",") if cell.count(".") == 1 else cell


def with_thousands(cell):
    return f"{int(cell):,}" if cell.isdecimal() else cell


SAVED_FORMS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": cells(with_decimal_comma, ";"),
    "points between thousands": cells(
        lambda cell: with_thousands(cell).replace(",", ".") if cell.isdecimal() else with_decimal_comma(cell), ";"
    ),
    "commas between thousands": cells(lambda cell: f'"{with_thousands(cell)}"'),
    "whole numbers as floats": cells(lambda cell: f"{cell}.0" if cell.isdecimal() else cell),
    "padding": cells(lambda cell: f"  {cell} "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "title": "Flows of Tuesday, by hand\n\n" + CLEAN,
    "title from a spreadsheet": "Flows" + "," * HEADER.count(",") + "\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n" + "," * HEADER.count(",") + "\n"),
    "repeated header": "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "upper-case header": "\n".join([HEADER.upper().replace(" ", "_"), *ROWS]),
    "index column": "\n".join(["," + HEADER, *(f"{at},{row}" for at, row in enumerate(ROWS))]),
    "columns reversed": "\n".join(",".join(reversed(line.split(","))) for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    clean, _ = rows_of(saved(tmp_path / "a.csv", CLEAN))
    rows, ledger = rows_of(saved(tmp_path / "a.csv", SAVED_FORMS[form]))
    assert rows.drop("row").to_dicts() == clean.drop("row").to_dicts()
    assert (ledger.inputs[0].read, ledger.inputs[0].warnings) == (5, [])


def test_unreadable_lines_are_counted_and_the_first_is_shown(tmp_path):
    broken = [HEADER, ROWS[0], "", ROWS[1].replace("200.5", "2oo"), '"' + ROWS[2], ROWS[3], ROWS[4][:40]]
    rows, ledger = rows_of(saved(tmp_path / "a.csv", "\n".join(broken)))
    [record] = ledger.inputs
    assert rows["row"].to_list() == [2, 6]
    assert (record.read, record.used, record.error) == (5, 2, None)
    assert record.warnings == [
        "line 4 is the first that cannot be read (Fwd Packet Length Mean is not a number): '2oo'"
    ]


def test_a_table_without_one_readable_row_is_an_error(tmp_path):
    _, ledger = rows_of(saved(tmp_path / "a.csv", CLEAN.replace("200.5", "200 B")))
    assert "no row that can be read" in ledger.failed[0].error


fields = st.text(st.sampled_from('ab1é,;"\n '), max_size=6).map(str.strip)


@given(st.lists(st.tuples(fields, fields, fields), max_size=30), st.integers(1, 100), st.sampled_from(["\n", "\r\n"]))
def test_fields_and_line_numbers_agree_with_the_csv_module(records, block_bytes, line_end):
    text, expected = io.StringIO(), []
    for record in records:
        if any(record):
            expected.append((record[0] or None, record[2] or None, text.getvalue().count("\n") + 1))
        csv.writer(text, lineterminator=line_end).writerow(record)
    layout, dtypes = Layout(",", ("a", "b", "c"), has_header=False), {"a": pl.String, "c": pl.String}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", block_bytes)
        frames = read_delimited(source_of(text.getvalue().encode()), layout, dtypes)
        assert [row for frame in frames for row in frame.rows()] == expected


def test_comments_and_null_marks_of_a_log():
    layout = Layout("\t", ("n", "text"), has_header=False, quoted=False, comment="#", nulls=("-",))
    source = source_of(b'#fields\n1\t"a\n-\t-\n9007199254740993\t\xff\n#close\n')
    [frame] = read_delimited(source, layout, {"n": pl.Int64, "text": pl.String})
    assert frame.rows() == [(1, '"a', 2), (None, None, 3), (2**53 + 1, "\ufffd", 4)]


@given(st.lists(st.sampled_from(["a", "a.1", "a.2", "", " a", LINE])))
def test_column_names_are_made_distinct(names):
    assert len({LINE, *distinct(names)}) == len(names) + 1


def test_json_lines_go_on_past_a_broken_line():
    deep = '{"a": ' + "[" * 2000 + "]" * 2000 + "}"
    source = source_of(f'{{"a": 1}}\r\n\n{{"a": }}\n{deep}\n[1]\r{{"b": 2, "a": 3}}\n{{"a": 4'.encode())
    assert pl.concat(read_json_lines(source, {"a": pl.Int64})).rows() == [(1, 1), (3, 6)]
    assert (source.record.read, source.record.used) == (6, 2)
    assert source.record.warnings[0].startswith("line 3 ")


FUZZ_SEEDS = [
    CLEAN.encode(),
    csv_text(IDENTIFIERS_2017 | ORIGINAL_2017, {}, {}, {}).encode(),
    b'time;size;"note";class\n1.2.2024 10:00;1,5;"a ""b""";x\n13.2.2024 10:00;2;;y\n',
    pl.DataFrame([CORRECTED] * 3).write_ndjson().encode(),
]


def mutated(seed):
    chance = random.Random(seed)
    content = bytearray(chance.choice(FUZZ_SEEDS))
    for _ in range(chance.choice([1, 3, 20])):
        at = chance.randrange(len(content) + 1)
        noise = chance.choice(
            [b'"', b",", b";", b"\n", b"\r", b" ", b"", b"9" * 25, b"e400", b"\x1e", b"-", b"*", chance.randbytes(2)]
        )
        content[at : at + chance.choice([0, 0, 1, 30])] = noise
    return bytes(content)


@pytest.mark.parametrize("seed", range(0, 120, 30))
def test_damaged_text_never_raises_and_every_row_is_accounted_for(tmp_path, seed):
    for each in range(seed, seed + 30):
        rows, ledger = rows_of(saved(tmp_path / "fuzzed", mutated(each)))
        assert rows.height == ledger.inputs[0].used

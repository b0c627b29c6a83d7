import polars as pl
import pytest

from tests.labelled import examples, flows, table
from wirelex.errors import UsageError, WirelexError


def test_identifiers_and_clock_times_are_no_features_of_a_flow_table():
    found = examples(flows().with_row_index("id").with_columns(Inbound=1))
    assert {"dst_port", "duration", "fwd_bytes"} <= set(found.features.columns)
    assert not {"id", "Inbound", "start", "end", "src_port", "src_lo", "dst_lo", "row"} & set(found.features.columns)
    assert found.features["duration"].dtype == pl.Float32


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (pl.int_range(pl.len()).alias("number"), "identifier"),
        (pl.format("10.0.0.{}", pl.int_range(pl.len()) % 7).alias("peer"), "identifier"),
        (pl.format("C{}x", pl.int_range(pl.len())).alias("token"), "identifier"),
        ((1.5e9 + pl.col("noise") * 100).alias("seen"), "clock"),
        (pl.format("2020-01-0{} 10:00", 1 + pl.int_range(pl.len()) % 3).alias("when"), "clock"),
        (pl.col("noise").alias("Source Port"), "source port"),
        ((pl.col("label") != "benign").cast(pl.Int8).alias("bad"), "label"),
        (pl.col("label").str.to_uppercase().alias("category"), "label"),
    ],
)
def test_an_unknown_table_loses_what_would_leak(column, reason):
    found = examples(table().with_columns(column))
    assert found.features.columns == ["size", "noise", "service"]
    assert reason in found.dropped[column.meta.output_name()]


def test_a_column_that_tells_the_classes_apart_by_its_size_stays():
    assert "size" in examples(table()).features.columns


def test_spellings_of_one_label_are_one_class():
    found = examples(
        table({"BENIGN": 30, "Benign": 5, "Bot - Attempted": 4, "PortScan": 9, "Portscan": 3, "Unknown": 2})
    )
    assert dict(found.about["class"].value_counts().rows()) == {"BENIGN": 39, "PortScan": 12}
    assert found.merged == {"Benign": "BENIGN", "Bot - Attempted": "BENIGN", "Portscan": "PortScan"}
    assert found.left_out.total() == 2


@pytest.mark.parametrize(
    ("options", "classes"),
    [
        ({"task": "binary"}, ["benign", "attack"]),
        ({"task": "family"}, ["benign", "brute force", "scan"]),
        ({"task": "binary", "classes": ("normal", "scan")}, ["benign", "portscan"]),
        ({"classes": ("BENIGN", "SSH Patator")}, ["benign", "ssh-patator"]),
    ],
)
def test_tasks_and_classes(options, classes):
    assert examples(table(), **options).classes == classes


def test_the_normal_class_is_named_or_zero_of_two():
    assert examples(table({"ok": 20, "bad": 20}), normal="OK").normal == "ok"
    assert examples(table({"1": 20, "0": 20})).normal == "0"
    with pytest.raises(WirelexError, match=r"--normal; the labels are: 0, 1, 2"):
        examples(table({"0": 20, "1": 20, "2": 20}))


def test_days_by_name_or_date():
    found = examples(flows(), days=("Mon", "2017-07-05"))
    assert sorted(found.about["day"].unique()) == ["2017-07-03", "2017-07-05"]
    with pytest.raises(UsageError, match="The days are: 2017-07-03, 2017-07-04"):
        examples(flows(), days=("sunday",))


def test_drop_takes_either_spelling_and_never_drops_nothing_in_silence():
    assert "dst_port" not in examples(flows(), drop=("Destination Port", "Src IP", "Timestamp")).features.columns
    for absent in ("Bwd Init Win Bytes", "nonsense"):
        with pytest.raises(UsageError, match="no such column"):
            examples(flows(), drop=(absent,))


def test_max_rows_keeps_small_classes():
    found = examples(table({"benign": 2000, "portscan": 500, "heartbleed": 5}), max_rows=300)
    assert 295 <= len(found) <= 300
    assert (found.about["class"] == "heartbleed").sum() == 5


def test_context_is_off_for_tables_that_may_be_samples():
    assert "src_flows" not in examples(flows()).features.columns
    assert "src_flows" in examples(flows(), context=True).features.columns
    with pytest.raises(WirelexError, match="time and addresses"):
        examples(table(), context=True)


def test_the_order_of_the_inputs_changes_nothing(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for seed, path in enumerate(paths):
        table(seed=seed).write_csv(path)
    one, other = examples(paths), examples(paths[::-1])
    assert one.features.equals(other.features)
    assert one.about.equals(other.about)


@pytest.mark.parametrize(
    ("rows", "test", "cause"),
    [
        (table().drop("label"), None, "no label column"),
        (table({"benign": 30}), None, "one class only, benign"),
        (table({"portscan": 30}), None, "one class only, portscan"),
        (
            table().with_columns(label=pl.col("noise")).vstack(table(seed=1).with_columns(label="noise")),
            None,
            "too many",
        ),
        (table(), table().drop("noise"), "it lacks noise"),
        (table(), table().with_columns(extra=pl.col("noise")), "only it has extra"),
        (table(), table().with_columns(noise="service"), "text and the other numbers in noise"),
        (table(), flows(), "columns differ"),
        ([table(), table().drop("size")], None, "different columns: size"),
    ],
)
def test_bad_input_names_its_cause(rows, test, cause):
    with pytest.raises(WirelexError, match=cause):
        examples(rows, test)


@pytest.mark.parametrize(
    ("name", "leaks"),
    [
        ("nsl-kdd/KDDTest+.txt.gz", {"difficulty"}),
        ("unsw-nb15/UNSW_NB15_82332.csv.gz", {"id", "is_attack", "stcpb", "dtcpb"}),
        (
            "unsw-nb15/UNSW-NB15_1_first3000.csv.gz",
            {"srcip", "dstip", "sport", "start", "ltime", "is_attack", "stcpb", "dtcpb"},
        ),
    ],
)
def test_the_public_tables_lose_their_leaks_and_nothing_else(shared, name, leaks):
    assert set(examples(shared / "flows" / name).dropped) == leaks

import polars as pl
import pytest

import synth
import wirelex
from tests.readers.tables import CORRECTED, ORIGINAL_2017, csv_text, saved
from wirelex.schema.flows import COLUMNS
from wirelex.schema.ledger import Ledger


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    traffic = synth.Traffic(1)
    synth.everyday(traffic, hosts=2, duration=200)
    traffic.connect("2001:db8::1", "2001:db8::2", 22, 5).unanswered(1)
    return synth.write_pcap(traffic, tmp_path_factory.mktemp("flows") / "capture.pcap")


@pytest.mark.parametrize("extension", [".parquet", ".csv", ".jsonl"])
def test_our_own_output_reads_back_to_the_same_flows(tmp_path, capture, extension):
    labels = [{"Label": label} for label in ("=evil()", "'=x", "1", '"two\nlines"')]
    inputs = [
        capture,
        saved(tmp_path / "a.csv", csv_text(CORRECTED, *labels)),
        saved(tmp_path / "b.csv", csv_text(ORIGINAL_2017)),
    ]
    direct, output = wirelex.flows(inputs), tmp_path / f"flows{extension}"
    assert direct.columns[: len(COLUMNS)] == list(COLUMNS)
    assert direct["label"].head(4).to_list() == ["=evil()", "'=x", "1", "two\nlines"]
    assert wirelex.flows(inputs, output) == direct.height
    assert wirelex.flows(output).select(direct.columns).drop("file", "row").equals(direct.drop("file", "row"))


def test_a_returned_frame_is_an_input(capture):
    direct = wirelex.flows(capture)
    assert wirelex.flows(direct).drop("file", "row").equals(direct.drop("file", "row"))


def test_the_cicflowmeter_table_reads_back_with_the_same_statistics(tmp_path, capture):
    wirelex.flows(capture, tmp_path / "cic.csv", columns="cicflowmeter")
    table = pl.read_csv(tmp_path / "cic.csv", infer_schema_length=None)
    assert (table.width, table.null_count().sum_horizontal().item()) == (94, 0)
    same = [name for name, column in COLUMNS.items() if column.cic_names]
    is_tcp = (pl.col("protocol") == 6) & (pl.col("duration") > 0)
    assert (
        wirelex.flows(tmp_path / "cic.csv")
        .filter(is_tcp)
        .select(same)
        .equals(wirelex.flows(capture).filter(is_tcp).select(same))
    )


def test_the_cicflowmeter_header_is_the_forks(shared, capture):
    header = (shared / "captures/golden/fixed/ssh.pcap_Flow.csv").read_text().splitlines()[0]
    assert wirelex.flows(capture, columns="cicflowmeter").columns == header.split(",")


def test_words_stand_between_a_flows_identity_and_its_origin(capture):
    words = wirelex.flows(capture, columns="words")
    assert words.height == wirelex.flows(capture).height
    assert (words.columns[0], words.columns[-2:]) == ("start", ["file", "row"])
    assert set(words[:, 7:-2].dtypes) == {pl.String}


def test_a_failed_input_raises_unless_there_is_a_ledger(tmp_path, capture):
    inputs, output = [capture, tmp_path / "missing.pcap"], tmp_path / "flows.csv"
    with pytest.raises(wirelex.WirelexError, match=r"missing\.pcap"):
        wirelex.flows(inputs, output)
    assert not output.exists()
    ledger = Ledger()
    assert wirelex.flows(inputs, output, ledger=ledger) == ledger.flows > 0
    assert len(ledger.failed) == 1


def test_a_run_in_which_every_input_failed_replaces_nothing(tmp_path):
    output = saved(tmp_path / "flows.parquet", "old")
    assert wirelex.flows(tmp_path / "missing", output, ledger=Ledger()) == 0
    assert output.read_text() == "old"


def test_a_file_in_an_input_folder_is_never_replaced(tmp_path):
    table = saved(tmp_path / "deep" / "a.csv", csv_text(CORRECTED))
    with pytest.raises(wirelex.WirelexError, match="also an input"):
        wirelex.flows(tmp_path, table)


@pytest.mark.parametrize("columns", [None, "cicflowmeter", "words"])
def test_no_flows_are_never_silent(tmp_path, capture, caplog, columns):
    assert wirelex.flows(capture, tmp_path / "none.csv", hosts=["203.0.113.200"], columns=columns) == 0
    assert "No flows" in caplog.text
    assert pl.read_csv(tmp_path / "none.csv").height == 0

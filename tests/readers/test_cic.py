import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest

from tests.readers.tables import (
    CORRECTED,
    IDENTIFIERS_2017,
    ORIGINAL_2017,
    csv_text,
    flow_of,
    rows_of,
    saved,
    traffic_of,
)

FILES_2017 = {
    "Monday-WorkingHours.pcap_ISCX.csv": "03/07/2017 08:55:58",
    "Tuesday-WorkingHours.pcap_ISCX.csv": "4/7/2017 2:10",
    "Wednesday-workingHours.pcap_ISCX.csv": "5/7/2017 9:47",
    "Thursday-WorkingHours-Morning-WebAttacks.pcap_ISCX.csv": "6/7/2017 12:59",
    "Thursday-WorkingHours-Afternoon-Infilteration.pcap_ISCX.csv": "6/7/2017 1:00",
    "Friday-WorkingHours-Morning.pcap_ISCX.csv": "7/7/2017 8:59",
    "Friday-WorkingHours-Afternoon-PortScan.pcap_ISCX.csv": "7/7/2017 1:05",
    "Friday-WorkingHours-Afternoon-DDos.pcap_ISCX.csv": "7/7/2017 5:02",
}
SNAKE_CASE = {
    **{"dst_port": 80, "protocol": 6, "timestamp": "14/02/2018 01:47:37", "flow_duration": 2000000},
    **{"tot_fwd_pkts": 6, "tot_bwd_pkts": 4, "totlen_fwd_pkts": 900, "totlen_bwd_pkts": 500, "flow_byts_s": 700},
    **{"flow_pkts_s": 5, "flow_iat_std": 0.25, "syn_flag_cnt": 0, "psh_flag_cnt": 1, "ack_flag_cnt": 0},
}


def flow(tmp_path, base, **changes):
    return flow_of(saved(tmp_path / "a.csv", csv_text(base, changes)))


def picked(row, *names):
    return tuple(row[name] for name in names)


def test_the_corrected_release(tmp_path):
    row = flow(tmp_path, CORRECTED)
    assert picked(row, "dialect", "src_ip", "dst_port", "row", "day") == ("cic-corrected", "10.0.0.1", 80, 2, "tuesday")
    assert row["end"] == datetime(2017, 7, 4, 12, 0, 2, 250000, UTC)
    assert picked(row, "state", "continued", "icmp_type", "fwd_ip_bytes") == ("closed", False, None, None)
    assert picked(row, "bwd_init_window", "bwd_last_window") == (None, 235)
    assert picked(row, "fwd_subflow_bytes", "cic_fwd_subflow_bytes") == (None, 120)


@pytest.mark.parametrize(
    ("forward", "backward", "syns", "resets", "backward_resets", "state"),
    [
        (2, 0, 2, 0, 0, "unanswered"),
        (2, 2, 2, 2, 2, "refused"),
        (2, 1, 2, 1, 0, "half-open"),
        (3, 1, 2, 1, 0, "reset"),
        (5, 5, 2, 0, 0, "open"),
        (5, 5, 0, 0, 0, "midstream"),
    ],
)
def test_the_state_comes_from_the_flags(tmp_path, forward, backward, syns, resets, backward_resets, state):
    counts = {"Total Fwd Packet": forward, "Total Bwd packets": backward, "SYN Flag Count": syns, "FIN Flag Count": 0}
    assert (
        flow(tmp_path, CORRECTED | counts | {"RST Flag Count": resets, "Bwd RST Flags": backward_resets})["state"]
        == state
    )


@pytest.mark.parametrize(
    ("changes", "label"),
    [
        ({"Label": "Botnet - Attempted"}, "BENIGN"),
        ({"Label": "Botnet", "Attempted Category": 1}, "BENIGN"),
        ({"Label": " Botnet"}, "Botnet"),
        ({"Label": "Web Attack \ufffd XSS"}, "Web Attack - XSS"),
        ({"Label": "NeedManualLabel"}, None),
    ],
)
def test_labels(tmp_path, changes, label):
    assert flow(tmp_path, CORRECTED | changes)["label"] == label


def test_the_2017_columns_get_their_true_names(tmp_path):
    row = flow(tmp_path, ORIGINAL_2017)
    assert picked(row, "dialect", "protocol", "state", "start", "src_ip") == ("cic-2017", 6, "refused", None, None)
    assert picked(row, "first_packet_syn", "first_packet_psh", "syn_count", "psh_count") == (1, 0, None, None)
    assert picked(row, "bytes_per_s", "packets_per_s", "fwd_bulk_bytes") == (None, None, None)
    assert picked(row, "length_mean", "length_variance") == (3, 18)


def test_snake_case_alone_does_not_make_the_python_port(tmp_path):
    row = flow(tmp_path, SNAKE_CASE)
    assert picked(row, "dialect", "duration", "fwd_bytes") == ("cic-2017", 2000000, 900)
    assert row["start"] == datetime(2018, 2, 14, 13, 47, 37, tzinfo=UTC)


def test_the_python_port_counts_seconds_and_frames(tmp_path):
    row = flow(tmp_path, SNAKE_CASE, flow_duration=2.0, timestamp="2024-02-14 01:47:37")
    assert picked(row, "dialect", "duration", "fwd_bytes", "fwd_frame_bytes") == ("cic-python", 2000000, None, 900)
    assert picked(row, "iat_std", "iat_population_std") == (None, 250000)
    assert row["start"].hour == 1


def test_a_row_of_sums_is_no_flow(tmp_path):
    sums = {"Src IP": "", "Dst IP": "", "Timestamp": ""}
    rows, ledger = rows_of(saved(tmp_path / "a.csv", csv_text(CORRECTED, {}, {}, sums)))
    assert (rows.height, ledger.inputs[0].skipped.total()) == (2, 1)


def test_asking_for_few_columns_changes_no_value(tmp_path):
    path = saved(tmp_path / "a.csv", csv_text(IDENTIFIERS_2017 | ORIGINAL_2017))
    few = traffic_of(path, columns=["length_std", "first_packet_syn"])[1]
    assert few.equals(traffic_of(path)[1].select(few.columns))
    assert few.select("length_std", "first_packet_syn").row(0) == (pytest.approx(18**0.5), 1)


@pytest.mark.parametrize("with_identifiers", [False, True])
def test_the_2017_downloads_work_as_they_are(tmp_path, with_identifiers):
    folder, dash = ("TrafficLabelling ", b"\x96") if with_identifiers else ("MachineLearningCVE", "\ufffd".encode())
    with zipfile.ZipFile(tmp_path / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir(folder)
        for name, time in FILES_2017.items():
            base = (IDENTIFIERS_2017 | {" Timestamp": time} if with_identifiers else {}) | ORIGINAL_2017
            text = csv_text(base, {" Flow Duration": -1}, {" Label": "Web Attack @ XSS"})
            text += ("," * (len(base) - 1) + "\n") * 3000 * ("WebAttacks" in name)
            archive.writestr(f"{folder}/{name}", text.replace("\n", "\r\n").encode().replace(b"@", dash))
    rows, ledger = rows_of(tmp_path / "download.zip")
    assert [(record.read, record.used, record.warnings) for record in ledger.inputs] == [(2, 2, [])] * 8
    assert rows["label"].to_list() == ["PortScan", "Web Attack - XSS"] * 8
    assert ledger.inputs[0].infinite == {"Flow Bytes/s": 2}
    assert rows["duration"].to_list() == [None, 50] * 8
    assert rows["day"].to_list()[::2] == [name.split("-")[0].lower() for name in sorted(FILES_2017)]
    if with_identifiers:
        assert rows["start"].cast(pl.Datetime("us")).dt.hour().to_list()[::2] == [17, 13, 8, 8, 13, 12, 14, 9]


@pytest.mark.parametrize(
    ("path", "dialect", "count"),
    [
        ("flows/cic-ids2017-corrected", "cic-corrected", 43_419),
        ("flows/cic-ids2017-original", "cic-2017", 26_969),
        ("flows/cic-other-spellings", "cic-2017", 9_257),
        ("captures/golden/fixed", "cic-corrected", 128),
        ("captures/golden/original", "cic-java", 149),
    ],
)
def test_every_row_of_the_public_tables_is_read(shared, path, dialect, count):
    rows, ledger = rows_of(shared / path)
    assert (rows.height, rows["dialect"].unique().to_list()) == (count, [dialect])
    assert not any(record.error or record.ignored or record.skipped for record in ledger.inputs)


def test_twelve_hour_times_of_another_year_come_with_a_warning(tmp_path):
    _, ledger = rows_of(saved(tmp_path / "a.csv", csv_text(SNAKE_CASE, {"timestamp": "14/02/2024 01:47:37"})))
    assert "lack AM and PM" in ledger.inputs[0].warnings[0]


@pytest.mark.parametrize(("headed_syn", "headed_psh"), [(1, 2), (2, 1)])
def test_most_rows_decide_which_column_holds_the_syn(tmp_path, headed_syn, headed_psh):
    changes = [{"syn_flag_cnt": 1, "psh_flag_cnt": 0}] * headed_syn + [{}] * headed_psh
    rows, _ = rows_of(saved(tmp_path / "a.csv", csv_text(SNAKE_CASE, *changes)))
    assert rows["first_packet_syn"].sum() == 2

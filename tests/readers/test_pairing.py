import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.readers.logs import CLIENT, SERVER, T0, Read, columns
from tests.readers.tables import saved
from wirelex.readers import pairing, sorting

HEADER = "ts,td,sa,sp,da,dp,pr,flg,ipkt,ibyt,ra\n"


def record(
    second, flags="", *, back=False, lasts=0, port=40000, service=80, packets=1, protocol=None, router="192.0.2.1"
):
    ends = [f"{CLIENT},{port}", f"{SERVER},{service}"][:: -1 if back else 1]
    protocol = protocol or ("TCP" if flags else "UDP")
    return f"{T0 + second},{lasts},{','.join(ends)},{protocol},{flags or '.'},{packets},{100 * packets},{router}\n"


def flows(tmp_path, *records):
    read = Read.of(tmp_path, HEADER + "".join(records))
    return columns(read.flows, "src_ip", "fwd_packets", "bwd_packets", "state", "continued")


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([record(0, "RA", back=True), record(0, "S")], [(CLIENT, 1, 1, "refused", False)]),
        ([record(0, "SA", back=True), record(0, "SR", packets=2)], [(CLIENT, 2, 1, "half-open", False)]),
        # The earlier side opens, whatever its port, as in active FTP.
        ([record(0, "SAF", back=True, packets=3), record(1, "SAF")], [(SERVER, 3, 1, "closed", False)]),
        ([record(0, "PA", back=True, packets=3), record(1, "A")], [(CLIENT, 1, 3, "midstream", False)]),
        ([record(0, "SA", back=True)], [(CLIENT, 0, 1, "midstream", False)]),
        ([record(0, back=True)], [(SERVER, 1, 0, "unanswered", False)]),
        (
            [record(0), record(100, back=True)],
            [(CLIENT, 1, 0, "unanswered", False), (SERVER, 1, 0, "unanswered", False)],
        ),
        (
            [record(0, "S"), record(20, "S"), record(20, "RA", back=True)],
            [(CLIENT, 1, 0, "unanswered", False), (CLIENT, 1, 1, "refused", False)],
        ),
        (
            [record(0, "SPA", lasts=60), record(0, "SPA", back=True), record(900, "PA", back=True), record(2000, "FA")],
            [(CLIENT, 1, 1, "open", False), (CLIENT, 0, 1, "open", True), (CLIENT, 1, 0, "closed", True)],
        ),
        (
            [record(0, "S"), record(0, "S", router="192.0.2.2"), record(0, "RA", back=True)],
            [(CLIENT, 1, 1, "refused", False)],
        ),
        (
            [
                record(0, protocol="ICMP", port=0, service=0, back=True),
                record(0, protocol="ICMP", port=0, service=2048),
            ],
            [(CLIENT, 1, 1, "answered", False)],
        ),
    ],
)
def test_records_become_the_flows_that_the_meter_would_give(tmp_path, records, expected):
    assert flows(tmp_path, *records) == expected


def test_an_answer_may_be_in_the_next_file(tmp_path):
    saved(tmp_path / "1.csv", HEADER + record(0))
    saved(tmp_path / "2.csv", HEADER + record(1, back=True))
    assert columns(Read(tmp_path).flows, "state", "file") == [("answered", str(tmp_path / "1.csv"))]


@pytest.mark.parametrize(("flags", "failed"), [("SPAF", "unanswered"), ("PA", None)])
def test_an_exporter_that_misses_answers_does_not_make_flows_unanswered(tmp_path, flags, failed):
    talks = [record(second, flags, port=50000 + second, packets=5) for second in range(2, 14)]
    found = flows(tmp_path, record(0), record(1, "S"), *talks)
    assert found[:2] == [(CLIENT, 1, None, None, False), (CLIENT, 1, None, failed, False)]
    assert "one direction only" in Read(tmp_path).ledger.notes[0]


@settings(max_examples=8)
@given(st.integers())
def test_no_packet_is_lost_and_neither_batches_nor_the_order_of_rows_matter(tmp_path_factory, seed):
    chance, folder = random.Random(seed), tmp_path_factory.mktemp("records")
    records = [
        record(
            second,
            chance.choice(["", "S", "SA", "RA", "A", "SAF"]),
            back=chance.random() < 0.5,
            port=chance.randrange(40000, 40004),
            lasts=chance.randrange(90),
        )
        for second in chance.sample(range(900), 40)
    ]
    whole = flows(folder, *records)
    assert sum(sent + received for _, sent, received, *_ in whole) == len(records)
    chance.shuffle(records)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pairing, "BATCH_SIZE", 7)
        patch.setattr(sorting, "RUN_BYTES", 1000)
        assert flows(folder, *records) == whole

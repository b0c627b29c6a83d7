import shutil

import synth
import wirelex
from tests.readers.tables import ORIGINAL_2017, csv_text, saved
from wirelex.models import PACKAGED


def test_a_capture(tmp_path):
    traffic = synth.Traffic()
    traffic.connect("10.0.0.1", "10.0.0.2", 22, 0).open().close()
    facts = wirelex.info(synth.write_pcap(traffic, tmp_path / "capture")).facts
    assert (facts["holds"], facts["flows"]) == ("6 packets", "1: tcp (1)")
    assert facts["time"].startswith("2026-03-02 09:00:00")


def test_a_flow_table_says_what_it_lacks(tmp_path):
    info = wirelex.info(saved(tmp_path / "a.csv", csv_text(ORIGINAL_2017, {}, {}, {" Label": "BENIGN"})))
    assert (info.facts["dialect"], info.facts["lacks"]) == ("cic-2017", "times, addresses")
    assert info.labels == {"PortScan": 2, "BENIGN": 1}


def test_another_table_serves_training_and_not_detection(tmp_path):
    info = wirelex.info(saved(tmp_path / "a.csv", "size,class\n1,bad\n"))
    assert (info.columns, info.facts["serves"]) == (("size", "label"), "score, train, compare")


def test_a_model_is_known_by_its_content(tmp_path):
    assert wirelex.info(shutil.copy(PACKAGED, tmp_path / "model")).facts["method"] == "bert"


def test_what_cannot_be_read_is_in_the_ledger(tmp_path):
    for path in (tmp_path / "missing", saved(tmp_path / "broken.wlx", "text")):
        info = wirelex.info(path)
        assert (info.facts, len(info.ledger.failed)) == ({}, 1)

import csv

from tools.folds import FOLDS, fold_of


def test_a_repository_is_in_one_fold_and_copies_of_a_network_are_together(shared):
    folds = {}
    with (shared / "SOURCES.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            if row["github_repository"] != "derived" and "signatures" not in row["file"]:
                folds.setdefault(row["github_repository"], set()).add(fold_of(shared / row["file"]))
    assert {len(found) for found in folds.values()} == {1}
    assert set.union(*folds.values()) == set(range(FOLDS))
    assert len({fold_of(file) for file in (shared / "flows/zeek-labelled").iterdir()}) == 1
    assert {fold_of(shared / "logs/zeek/rita/missing_host")} == folds["activecm/rita"]
    assert {fold_of(shared / "captures/formats/derived/example2_snaplen96.pcap")} == folds["seladb/PcapPlusPlus"]
    assert {fold_of(shared / "captures/signatures/ndpi_WebattackSQLinj.pcap")} == folds["ScubaInstructor/fuh"]

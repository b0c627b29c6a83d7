import json
import zipfile
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import wirelex
from tests.labelled import flows, table
from tests.readers.tables import IDENTIFIERS_2017, ORIGINAL_2017, csv_text
from wirelex.errors import WirelexError
from wirelex.schema.ledger import Ledger
from wirelex.study import comparison, plan, report
from wirelex.training.examples import DataOptions
from wirelex.training.trees import Forest

HOSTILE = "=1+<script>$\\input{x}_&%"


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(Forest, "candidates", ({"n_estimators": 8},))


@pytest.fixture
def fits(monkeypatch):
    """The runs that are performed. Drawing is left out, since it takes most of the time."""
    performed, perform = [], comparison.perform

    def noted(its_plan, choice, seed, fold):
        performed.append((choice.method.name, seed))
        return perform(its_plan, choice, seed, fold)

    monkeypatch.setattr(comparison, "perform", noted)
    monkeypatch.setattr(report, "figures", lambda results: dict.fromkeys(("headline", "roc", "precision-recall"), ""))
    return performed


def overlapping(seed=0):
    return table(seed=seed).with_columns(pl.col("size") ** pl.col("noise"))


def test_a_comparison_leaves_all_that_a_thesis_needs(tmp_path):
    rows = overlapping().with_columns(pl.col("label").replace("portscan", HOSTILE))
    rows.write_csv(tmp_path / "rows.csv")
    out = tmp_path / "out"
    found = wirelex.compare(tmp_path / "rows.csv", out, methods=["forest", "forest-distance"], seeds=2)
    results, predictions = json.loads((out / "results.json").read_text()), pl.read_parquet(out / "predictions.parquet")
    method = results["methods"]["forest-distance"]
    for seed, run in enumerate(method["runs"]):
        test = predictions.filter(method="forest-distance", seed=seed, part="test")
        assert method["overall"]["macro_f1"]["by_seed"][seed] == pytest.approx(
            f1_score(test["class"], test["predicted"], average="macro")
        )
        assert method["overall"]["roc_auc"]["by_seed"][seed] == pytest.approx(
            roc_auc_score(test["class"] != "benign", test["score"])
        )
        again = wirelex.score(tmp_path / "rows.csv", model=out / run["model"])[test["row"] - 2]
        assert again["score"].to_numpy() == pytest.approx(test["score"].to_numpy())
    assert list(method["importance"]["columns"])[-1] == "service"
    assert pl.read_parquet(out / "split.parquet")["row"].sort().to_list() == list(range(2, 252))

    page = found.report.read_text()
    assert page.index("No clear difference") < page.index("--seeds 2")
    assert "<script>" not in page
    assert f"'{HOSTILE}" in pl.read_csv(out / "tables/class-f1.csv")["Class"]
    assert r"\$\textbackslash{}input\{x\}\_\&\%" in (out / "tables/class-f1.tex").read_text()
    assert HOSTILE in "".join(ElementTree.parse(out / "figures/confusion-forest.svg").getroot().itertext())


def test_nothing_in_the_test_part_changes_a_model(tmp_path, fits):
    changed = overlapping(1).with_columns(size=pl.col("size") * 1000, service=pl.lit("new")).head(200)
    for name, test in (("one", overlapping(1)), ("other", changed)):
        wirelex.compare(overlapping(), tmp_path / name, test=test, methods="forest-distance", balance="smote")
    one, other = (next(tmp_path.glob(f"{name}/models/*")).read_bytes() for name in ("one", "other"))
    assert one == other


def test_an_interrupted_comparison_resumes(tmp_path, fits, monkeypatch):
    whole = wirelex.compare(overlapping(), tmp_path / "whole", methods="forest", seeds=3)
    perform = comparison.perform

    def interrupted(its_plan, choice, seed, fold):
        if seed == 2:
            raise KeyboardInterrupt
        return perform(its_plan, choice, seed, fold)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(comparison, "perform", interrupted)
        wirelex.compare(overlapping(), tmp_path / "cut", methods="forest", seeds=3)
    (tmp_path / "cut/runs/forest.seed1.fold1.parquet").write_text("damaged")
    fits.clear()
    resumed = wirelex.compare(overlapping(), tmp_path / "cut", methods="forest", seeds=3)
    assert fits == [("forest", 1), ("forest", 2)]
    assert resumed.summary.equals(whole.summary)


@pytest.mark.parametrize(
    "change", [{"inputs": overlapping(1)}, {"balance": "none"}, {"drop": "noise"}, {"split": "random"}]
)
def test_other_rows_or_settings_are_never_answered_from_old_runs(tmp_path, fits, change):
    settings = {"inputs": overlapping(), "output": tmp_path, "methods": "forest"}
    wirelex.compare(**settings, seeds=2)
    (tmp_path / "models/mine.txt").write_text("a user's notes")
    wirelex.compare(**settings | change)
    assert len(fits) == 3
    assert {path.name for path in tmp_path.glob("models/*")} == {"forest.seed0.fold1.wlx", "mine.txt"}


def test_unseen_uses_the_validation_threshold_and_averages_over_families(tmp_path, fits):
    results = wirelex.compare(overlapping(), tmp_path, methods="forest", split="unseen").results
    detected = {}
    for (family,), rows in pl.read_parquet(tmp_path / "predictions.parquet").group_by("fold"):
        threshold = rows.filter(part="validation", label="benign")["score"].max()
        detected[family] = (rows.filter(pl.col("label") != "benign", part="test")["score"] > threshold).mean()
    forest = results["methods"]["forest"]
    assert {name: one["fixed_1%_detection"]["value"] for name, one in forest["classes"].items()} == pytest.approx(
        detected
    )
    assert forest["overall"][results["verdict"]["figure"]]["value"] == pytest.approx(np.mean(list(detected.values())))


@pytest.mark.parametrize("split", ["day", "file", "folds"])
def test_the_other_splits_run_to_the_end(tmp_path, fits, split):
    found = wirelex.compare([flows(), flows(seed=1)], tmp_path, methods="forest", split=split)
    assert found.summary["Macro-F1"][0] > 0.95
    assert sum(found.results["split"]["support"].values()) == (200 if split == "day" else 500)


def test_attacks_that_training_lacks_are_judged_by_rank(tmp_path, fits):
    test = table({"benign": 50, "ddos": 50})
    assert "ROC-AUC" in wirelex.compare(table(), tmp_path, test=test, methods="forest").verdict


def test_a_large_table_is_thinned_and_says_so(monkeypatch):
    monkeypatch.setattr(plan, "MOST_TRAINING_ROWS", 90)
    thin, whole = (
        plan.make_plan(table(), plan.Options(DataOptions(max_rows=most), ("forest",), split="class-time"), Ledger())
        for most in (None, 1000)
    )
    assert (len(thin.folds[0].training), len(whole.folds[0].training)) == (90, 139)
    assert "from 139 to 90 rows" in thin.thinned[0]
    assert not whole.thinned


def test_a_folder_is_refused_where_writing_would_do_harm(tmp_path):
    table().write_csv(tmp_path / "rows.csv")
    (tmp_path / "thesis/figures").mkdir(parents=True)
    for inputs, output, cause in (
        (tmp_path, tmp_path / "out", "inside one"),
        (tmp_path / "rows.csv", tmp_path / "thesis", "which no comparison wrote"),
        (table(), tmp_path / "rows.csv", "is a file"),
    ):
        with pytest.raises(WirelexError, match=cause):
            wirelex.compare(inputs, output, methods="forest")


@pytest.mark.parametrize("name", ["MachineLearningCSV.zip", "GeneratedLabelledFlows.zip"])
def test_the_two_downloads_work_as_they_are(tmp_path, fits, name):
    timed = name.startswith("Generated")
    files = {
        "Monday-WorkingHours": (3, "BENIGN"),
        "Tuesday-WorkingHours": (4, "SSH-Patator"),
        "Wednesday-workingHours": (5, "DoS Hulk"),
        "Thursday-WorkingHours-Morning-WebAttacks": (6, "Web Attack \x96 XSS"),
        "Friday-WorkingHours-Afternoon-PortScan": (7, "PortScan"),
    }
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        for stem, (day, attack) in files.items():
            rows = [
                {" Label": attack if at % 2 else "BENIGN", " Flow Duration": at + 1000 * day * (at % 2)}
                # From 9 in the morning to 4 in the afternoon, without AM or PM.
                | ({" Timestamp": f"{day}/7/2017 {(8 + at // 5) % 12 + 1}:{at:02}"} if timed else {})
                for at in range(40)
            ]
            text = csv_text((IDENTIFIERS_2017 if timed else {}) | ORIGINAL_2017, *rows)
            text += ("," * text.splitlines()[0].count(",") + "\n") * (50 * (timed and day == 6))
            folder = "TrafficLabelling " if timed else "MachineLearningCVE"
            archive.writestr(f"{folder}/{stem}.pcap_ISCX.csv", text.encode("latin-1"))

    def tested(**options):
        wirelex.compare(tmp_path / name, tmp_path / "out", methods="forest", **options)
        parts = pl.read_parquet(tmp_path / "out/split.parquet")
        return parts.filter(part="test").with_columns(pl.col("file").str.extract(r"/(\w+day)-"))

    assert set(tested(split="day")["file"]) == {"Thursday", "Friday"}
    latest = tested()
    assert set(latest.filter(label="BENIGN")["file"]) == {"Thursday", "Friday"}
    assert latest.filter(label="PortScan")["row"].to_list() == list(range(31, 42, 2))
    assert set(tested(days=["monday", "tuesday"], split="random")["label"]) == {"BENIGN", "SSH-Patator"}

import subprocess
import sys

import polars as pl

from tests.labelled import flows


def test_a_trained_forest_scores_without_the_training_libraries(run, tmp_path):
    rows, model, scores = tmp_path / "flows.csv", tmp_path / "model.wlx", tmp_path / "scores.csv"
    flows().write_csv(rows)
    assert run("train", rows, "-o", model, "--method", "forest-distance").status == 0
    blocked = (
        "import sys; sys.modules.update(sklearn=None, torch=None, lightgbm=None); from wirelex.cli import main; main()"
    )
    subprocess.run([sys.executable, "-c", blocked, "score", rows, "--model", model, "-o", scores], check=True)
    assert (pl.read_csv(scores)["predicted"] == flows()["Label"]).mean() > 0.98


def test_a_failure_leaves_the_input_and_an_older_model_alone(run, tmp_path):
    rows, model = tmp_path / "flows.csv", tmp_path / "model.wlx"
    flows({"benign": 20}).write_csv(rows)
    model.write_text("older")
    assert "is also an input" in run("train", rows, "-o", rows, "--method", "forest").err
    assert "one class only" in run("train", rows, "-o", model, "--method", "forest").err
    assert model.read_text() == "older"
    assert len(list(tmp_path.iterdir())) == 2

from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

import wirelex


def test_every_flow_gets_a_row(run, scan):
    assert run("score", scan, "-o", "scores.parquet").status == 0
    scores = pl.read_parquet("scores.parquet")
    assert scores.columns == ["file", "row", "predicted", "attack_probability", "surprise", "score"]
    assert scores.height == 300
    assert (scores["predicted"] == "scan").mean() > 0.8


def test_a_table_keeps_its_order_and_its_order_changes_no_score(scan):
    flows = wirelex.flows(scan).drop("file", "row")
    forward, backward = (wirelex.score(rows).drop("file", "row") for rows in (flows, flows.reverse()))
    assert_frame_equal(forward, backward.reverse())


def test_a_table_that_holds_no_flows_fails_alone(run, scan):
    Path("people.csv").write_text("age,height,duration\n30,170,5\n40,180,6\n")
    result = run("score", "people.csv", scan, "-o", "scores.csv")
    assert result.status == 1
    assert "people.csv: is not a table of flows" in result.err
    assert pl.read_csv("scores.csv").height == 300


def test_a_file_that_is_no_model_is_named(run, scan):
    result = run("score", scan, "--model", scan, "-o", "scores.csv")
    assert (result.status, Path("scores.csv").exists()) == (1, False)
    assert "scan.pcap: is not a wirelex model" in result.err

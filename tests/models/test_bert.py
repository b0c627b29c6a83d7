"""The packaged model, on generated traffic that it was not trained on."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import synth
from wirelex import models
from wirelex.language.context import CONTEXT_COLUMNS, add_context
from wirelex.language.words import SOURCE_COLUMNS, WORDS
from wirelex.models.bert import Reader
from wirelex.readers.rows import read_rows
from wirelex.schema.ledger import Ledger

ATTACKER, TARGET = "203.0.113.5", synth.WEB_SERVER


def flows_of(folder, add, *arguments, **options):
    traffic = synth.Traffic(seed=1)
    add(traffic, *arguments, **options)
    return add_context(pl.concat(read_rows([synth.write_pcap(traffic, folder / "traffic.pcap")], Ledger())))


@pytest.fixture(scope="module")
def model():
    return models.load()


@pytest.fixture(scope="module")
def everyday(tmp_path_factory):
    return flows_of(tmp_path_factory.mktemp("everyday"), synth.everyday, hosts=8)


def test_the_package_is_small_and_knows_no_machine_by_its_stack(model):
    assert models.PACKAGED.stat().st_size < 5_000_000
    assert not set(model.columns) & {*WORDS["stack"], "start", "src_lo", "dst_lo", "src_port"}
    assert set(model.manifest.kinds) == {
        "benign",
        "scan",
        "brute-force",
        "flood",
        "slow-dos",
        "beacon",
        "web-attack",
        "exploit",
    }


def test_everyday_traffic_stops_at_the_screen(model, everyday):
    assert len(model.suspects(everyday)) < 0.03 * everyday.height
    assert model.verdicts(everyday).is_empty()


@pytest.mark.parametrize(
    ("attack", "options", "kind"),
    [
        (synth.port_scan, {}, "scan"),
        (synth.password_guessing, {}, "brute-force"),
        (synth.syn_flood, {}, "flood"),
        (synth.slowloris, {}, "slow-dos"),
        (synth.beacon, {"alive": False, "port": 4444}, "beacon"),
    ],
)
def test_it_names_attacks_in_every_dialect(model, tmp_path, attack, options, kind):
    flows = flows_of(tmp_path, attack, ATTACKER, TARGET, **options)
    poorer = [flows.select(columns).with_columns(dialect=pl.lit(name)) for name, columns in SOURCE_COLUMNS.items()]
    for rows in (flows, *poorer):
        verdicts = model.verdicts(rows)
        assert (verdicts["kind"] == kind).sum() > rows.height / 2, rows["dialect"][0]
        assert verdicts["calibrated"].all()


def test_heartbleed_is_an_exploit(model, tmp_path):
    assert model.verdicts(flows_of(tmp_path, synth.heartbleed, ATTACKER, TARGET))["kind"].to_list() == ["exploit"]


def test_a_row_s_scores_do_not_depend_on_its_batch(everyday):
    rows, other = everyday.head(300), models.load()
    in_parts = pl.concat([other.score(rows[:1]), *map(other.score, rows[1:].iter_slices(37))])
    assert_frame_equal(models.load().score(rows), in_parts, check_exact=True)


def test_a_flood_costs_the_network_little(tmp_path, monkeypatch):
    flows, read, run = flows_of(tmp_path, synth.syn_flood, synth.INTERNET, TARGET, count=20_000), [], Reader._run
    monkeypatch.setattr(Reader, "_run", lambda self, rows, masked: read.append(len(rows)) or run(self, rows, masked))
    assert models.load().verdicts(flows).height > 19_000
    assert sum(read) < 2000


def test_no_rows_and_no_columns_are_fine(model, everyday):
    none = everyday.clear()
    assert (model.score(none).height, model.verdicts(none).height, model.sentences(none).height) == (0, 0, 0)
    assert model.explain(none) == []
    assert model.explain(everyday.select("row")[:1]) == [()]
    assert np.isfinite(model.score(everyday.select("row")[:1])["score"][0])


def test_loading_needs_no_training_library():
    code = "import sys, wirelex.models as m; m.load(); print({'torch', 'onnx', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_dialect_that_was_learned_without_context_is_read_without_it(model, everyday):
    table = everyday.with_columns(dialect=pl.lit("cic-corrected"))
    assert_frame_equal(model.score(table), model.score(table.drop(CONTEXT_COLUMNS)))
    assert model.sentences(table)["sender"].unique().to_list() == ["absent"]
    assert model.sentences(everyday)["sender"][0] != "absent"

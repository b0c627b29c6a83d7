"""`baseline --method bert`. One baseline serves most tests."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import synth
import wirelex
from synth import sites
from tests.models.test_bert import ATTACKER, TARGET, flows_of
from wirelex import models
from wirelex.baselines import baseline as baselines
from wirelex.errors import UsageError, WirelexError
from wirelex.models import wlx
from wirelex.models.site import Progress, SiteModel
from wirelex.training import site

SCAN = sites.flows(
    sites.HOUR * 12 + np.arange(900) / 20, sites.desk(0), sites.FILE_SERVER, range(1, 901), answered=False
)
NEXT_DAY = sites.office(3, 1, first_day=2, visits=100)
WITHOUT_TORCH = "import sys; sys.modules.update(torch=None, onnx=None); from wirelex.cli import main; main()"


@pytest.fixture(scope="module")
def site_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("site") / "site.wlx"
    learned = wirelex.baseline(pl.concat([sites.office(3, 2, visits=100), SCAN]), path, method="bert")
    assert "masked-word loss went from" in learned.facts["words"]
    return path


def test_the_sites_traffic_surprises_less_and_its_attack_does_not(site_file):
    flows = pl.concat([NEXT_DAY, SCAN])
    plain, at_site = wirelex.score(flows), wirelex.score(flows, baseline=site_file)
    assert_frame_equal(*(scores.select("predicted", "attack_probability") for scores in (plain, at_site)))
    before, after = (scores["surprise"].head(NEXT_DAY.height).mean() for scores in (plain, at_site))
    assert after < before / 2
    assert at_site["surprise"].tail(800).median() > 2 * after
    assert at_site["score"].tail(800).min() > at_site["score"].head(NEXT_DAY.height).quantile(0.99)
    assert Progress.of(baselines.load(site_file).bert).flows < sites.office(3, 2, visits=100).height


def test_attacks_are_named_as_before_with_the_sites_words(site_file):
    (plain,), (at_site,) = (
        [each for each in wirelex.detect(SCAN, baseline=file).incidents if each.kind == "scan"]
        for file in (None, site_file)
    )
    assert "model" in at_site.detectors
    assert (at_site.id, at_site.count) == (plain.id, plain.count)
    assert at_site.evidence.samples[0].words != plain.evidence.samples[0].words


def test_other_dialects_are_left_to_the_model(site_file, tmp_path):
    captured = flows_of(tmp_path, synth.password_guessing, ATTACKER, TARGET).head(20)
    mixed = captured.with_columns(dialect=pl.Series(["zeek", "wirelex"] * 10))
    plain, bert = models.load(), baselines.load(site_file).bert
    model = SiteModel(plain, bert)
    assert_frame_equal(model.verdicts(mixed), plain.verdicts(mixed))
    assert_frame_equal(model.score(mixed)[1::2], plain.score(mixed[1::2]))
    assert model.explain(mixed)[1::2] == plain.explain(mixed[1::2])
    assert model.explain(mixed)[::2] == bert.explain(mixed[::2])


def test_the_base_install_uses_it_but_cannot_learn_it(site_file, tmp_path):
    def run(*arguments):
        return subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *arguments], capture_output=True, text=True)

    NEXT_DAY.write_parquet(rows := tmp_path / "day.parquet")
    assert run("score", rows, "--baseline", site_file, "-o", tmp_path / "scores.csv").returncode == 0
    refused = run("baseline", tmp_path / "missing.log", "--method", "bert", "-o", tmp_path / "new.wlx")
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "pip install" in refused.stderr


@pytest.mark.parametrize("method", ["counts", "bert"])
def test_a_little_more_data_keeps_the_sites_network(site_file, tmp_path, method):
    wirelex.baseline(NEXT_DAY.head(200), tmp_path / "new.wlx", start_from=site_file, method=method)
    assert baselines.load(tmp_path / "new.wlx").bert.files == baselines.load(site_file).bert.files


def test_what_cannot_be_pre_trained_is_refused(tmp_path):
    few, output = sites.office(2, 1, visits=50), tmp_path / "site.wlx"
    with pytest.raises(WirelexError, match="Too little data for --method bert: it needs 500"):
        wirelex.baseline(few, output, method="bert")
    with pytest.raises(UsageError, match="switched off"):
        wirelex.baseline(few, output, method="bert", disable=["model"])
    model = models.load()
    manifest = replace(model.manifest, settings=model.manifest.settings | {"pretrain": False})
    wlx.write(tmp_path / "scratch.wlx", manifest, model.files)
    with pytest.raises(WirelexError, match="--no-pretrain"):
        wirelex.baseline(few, output, method="bert", model=tmp_path / "scratch.wlx")
    assert not output.exists()


def test_info_tells_it_from_a_bert_model(site_file):
    assert "masked-word loss" in wirelex.info(site_file).facts["words"]
    assert wirelex.info(models.PACKAGED).facts["format"] == "wirelex model"


def test_a_damaged_network_is_refused(site_file, tmp_path):
    manifest, files = wlx.read(site_file)
    wlx.write(tmp_path / "site.wlx", manifest, files | {"bert/network.onnx": b"rubbish"})
    with pytest.raises(WirelexError, match="is a damaged baseline"):
        baselines.load(tmp_path / "site.wlx")


def test_the_sample_is_bounded_and_spans_all_the_time(monkeypatch):
    monkeypatch.setattr(site, "_MOST_FLOWS", 400)
    flows = pl.DataFrame({"start": range(10_000), "sentence": np.ones((10_000, 3), np.uint8), "dialect": "zeek"})
    sample = site._sample(flows.iter_slices(1000))
    assert sample.height == 400
    assert 4500 < sample["start"].mean() < 5500


def test_more_data_goes_on_from_the_sites_network(site_file, tmp_path):
    learned = wirelex.baseline(
        sites.office(5, 1, first_day=2), tmp_path / "new.wlx", start_from=site_file, method="bert"
    )
    first, then = (Progress.of(each.bert) for each in (baselines.load(site_file), learned.baseline))
    assert then.loss_after < then.loss_before < first.loss_before

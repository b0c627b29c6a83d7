"""`train --from`, on the packaged model. One fine-tuning serves most tests."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import synth
import wirelex
from synth import sites
from tests.labelled import table
from tests.models.test_bert import ATTACKER, TARGET, flows_of
from wirelex import models
from wirelex.errors import UsageError, WirelexError
from wirelex.models import wlx
from wirelex.models.bert import NETWORK
from wirelex.schema.ledger import Ledger
from wirelex.training import adapt
from wirelex.training.examples import DataOptions
from wirelex.training.remembered import REMEMBERED, calibrate
from wirelex.training.restore import Restored

THIEF = sites.desk(1)


def theft(count, seed):
    """Uploads of a kind that the packaged model was never shown."""
    random = np.random.default_rng(seed)
    seconds, sent = np.sort(random.uniform(9, 17, count)) * sites.HOUR, random.lognormal(12.5, 0.4, count)
    return sites.flows(
        seconds, THIEF, "198.51.100.9", 993, sent=sent, received=60, lasting=random.uniform(20, 60, count)
    )


def labelled(*labels, rows=5):
    return pl.concat(theft(rows, 0).with_columns(label=pl.lit(label)) for label in labels)


@pytest.fixture(scope="module")
def packaged():
    return Restored.load(models.PACKAGED)


@pytest.fixture(scope="module")
def tuned_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    labelled("Exfiltration", rows=10).write_parquet(folder / "ten.parquet")
    wirelex.train(folder / "ten.parquet", folder / "tuned.wlx", start_from="packaged")
    return folder / "tuned.wlx"


def test_ten_flows_teach_detect_and_score_a_new_class(tuned_file):
    office, later = sites.office(3, 1, visits=100), theft(60, seed=1)
    assert (wirelex.score(later)["predicted"] == "benign").mean() > 0.5
    named = wirelex.score(pl.concat([later, office]), model=tuned_file)["predicted"] == "Exfiltration"
    assert named.head(60).mean() >= 0.9
    assert named.slice(60).mean() < 0.005
    incidents = wirelex.detect(pl.concat([office, later]), model=tuned_file).incidents
    (found,) = [incident for incident in incidents if incident.count > 5 and "model" in incident.detectors]
    assert (found.kind, found.source) == ("exfiltration", THIEF)
    assert found.count >= 54


@pytest.mark.parametrize(("attack", "kind"), [(synth.port_scan, "scan"), (synth.password_guessing, "brute-force")])
def test_the_old_classes_still_pass_the_cascade(tuned_file, packaged, tmp_path, attack, kind):
    flows = flows_of(tmp_path, attack, ATTACKER, TARGET)
    before, after = (
        (model.verdicts(flows)["kind"] == kind).sum() for model in (packaged.model, models.load(tuned_file))
    )
    assert after >= 0.95 * before > 0


def test_the_result_is_calibrated_and_can_be_tuned_again(tuned_file, packaged):
    again = Restored.load(tuned_file)
    manifest, old = again.model.manifest, packaged.model.manifest
    assert manifest.classes == (*old.classes, "Exfiltration")
    was, now = ({name: (one.rows, one.threshold) for name, one in each.calibration.items()} for each in (old, manifest))
    assert now == was
    assert manifest.calibration != old.calibration
    assert set(again.remembered.labels) == set(range(len(manifest.classes)))
    assert manifest.training["fine-tuned"][0]["files"] == ["ten.parquet"]


def test_remembered_sentences_give_the_calibration_that_the_rows_gave():
    old = Restored.load(models.PACKAGED)
    wanted = old.model.manifest.calibration["wirelex"]
    calibrate(old.model, {"wirelex": old.remembered.held_out["wirelex"]})
    got = old.model.manifest.calibration["wirelex"]
    assert (got.rows, got.threshold) == (wanted.rows, pytest.approx(wanted.threshold, abs=1e-3))


@pytest.mark.parametrize(
    ("labels", "normal", "classes"),
    [
        (["SCAN"], None, ["benign", "SCAN"]),
        (["Normal"], None, ["Normal"]),
        (["mine", "BENIGN", "", "unknown"], None, ["BENIGN", "mine"]),
        (["ok", "mine"], "ok", ["ok", "mine"]),
        (["mine", "yours"], "benign", ["benign", "mine", "yours"]),
        (["0", "1"], None, ["0", "1"]),
    ],
)
def test_no_normal_rows_are_needed(packaged, labels, normal, classes):
    examples = adapt.labelled_for(packaged.model, labelled(*labels), DataOptions(normal=normal), Ledger())
    assert examples.classes == classes


def test_labels_join_the_classes_that_are_spelt_alike(packaged):
    examples = adapt.labelled_for(packaged.model, labelled("Brute Force", "Normal", "Mirai"), DataOptions(), Ledger())
    manifest = adapt._with_classes(packaged.model.manifest, examples)
    assert (manifest.classes[-2:], manifest.kinds[-1]) == (("exploit", "Mirai"), "beacon")
    assert {manifest.classes[at] for at in adapt._numbered(examples, manifest)} == {"brute-force", "benign", "Mirai"}


def test_context_is_read_only_from_flows_that_came_with_their_traffic(packaged):
    def has_context(rows, **options):
        examples = adapt.labelled_for(packaged.model, rows, DataOptions(**options), Ledger())
        return "src_flows" in examples.features.columns

    assert not has_context(labelled("mine"))
    assert has_context(labelled("mine"), context=True)
    assert has_context(pl.concat([labelled("mine"), sites.office(3, 1).with_columns(label=pl.lit(""))]))


def test_many_benign_rows_join_the_calibration_and_are_not_learned(packaged):
    office = sites.office(3, 1).head(1000).with_columns(label=pl.lit("benign"))
    examples = adapt.labelled_for(packaged.model, pl.concat([office, labelled("mine")]), DataOptions(), Ledger())
    learned, held_out = adapt._parted(packaged, examples, 0)
    assert len(learned) == 805
    assert len(held_out["zeek"]) == len(packaged.remembered.held_out["zeek"]) + 200


@given(st.integers(0, 2**31), st.integers(1, 30))
def test_variants_stay_within_the_words_and_their_class(packaged, seed, count):
    random, kept = np.random.default_rng(seed), packaged.remembered
    chosen = random.integers(len(kept.labels), size=count)
    sentences, labels, parents = kept.sentences[chosen], kept.labels[chosen], random.integers(count, size=50)
    variants = adapt._variants(packaged, sentences, labels, parents, adapt.Tuning(), random)
    assert (variants < packaged.model.tokenizer.sizes).all()
    port = packaged.model.columns.index("dst_port")
    assert set(zip(labels[parents], variants[:, port], strict=True)) <= set(
        zip(labels, sentences[:, port], strict=True)
    )


@pytest.mark.parametrize(
    ("rows", "options", "error", "message"),
    [
        (labelled("ok", "mine"), {}, WirelexError, "knows no label mine. If it stands for normal traffic"),
        (labelled("unknown"), {}, WirelexError, "No row is left"),
        (labelled(""), {}, WirelexError, "No row is left"),
        (table(), {}, WirelexError, "is not a table of flows"),
        (labelled("mine"), {"method": "forest", "trials": 2}, UsageError, "Leave out --method, --trials"),
    ],
)
def test_rows_and_options_that_do_not_fit_are_refused(rows, options, error, message):
    with pytest.raises(error, match=message):
        wirelex.train(rows, start_from="packaged", **options)


def test_other_files_are_refused_and_kept(tmp_path):
    forest, text = tmp_path / "forest.wlx", tmp_path / "text.wlx"
    wirelex.train(table(), forest, method="forest")
    text.write_text("no model")
    for old, output, message in [
        (forest, tmp_path / "new.wlx", "is a forest model. Only a bert"),
        (text, tmp_path / "new.wlx", "is not a wirelex model"),
        (tmp_path / "none.wlx", tmp_path / "new.wlx", "cannot be read"),
        (text, text, "is also an input"),
    ]:
        with pytest.raises(WirelexError, match=message):
            wirelex.train(labelled("mine"), output, start_from=old)
    assert sorted(tmp_path.iterdir()) == [forest, text]


@pytest.mark.parametrize(
    "damage",
    [
        lambda arrays: arrays.pop("labels"),
        lambda arrays: arrays["sentences"].fill(255),
        lambda arrays: arrays["held out: zeek"].fill(255),
        lambda arrays: arrays["labels"].fill(99),
        lambda arrays: arrays["labels"].fill(-1),
        lambda arrays: arrays["labels"].fill(0),
        lambda arrays: arrays.update(sentences=arrays["sentences"][:, 1:].copy()),
    ],
)
def test_damaged_remembered_sentences_are_refused(packaged, tmp_path, damage):
    arrays = safetensors.numpy.load(packaged.model.files[REMEMBERED])
    damage(arrays)
    files = {**packaged.model.files, REMEMBERED: safetensors.numpy.save(arrays)}
    wlx.write(tmp_path / "old.wlx", replace(packaged.model.manifest, training={}), files)
    with pytest.raises(WirelexError, match="is a damaged model"):
        Restored.load(tmp_path / "old.wlx")


def test_a_graph_of_another_network_is_refused(packaged, tmp_path):
    graph = packaged.model.files[NETWORK].replace(b"Relu", b"Tanh")
    wlx.write(tmp_path / "old.wlx", packaged.model.manifest, {**packaged.model.files, NETWORK: graph})
    with pytest.raises(WirelexError, match="not that of the network"):
        Restored.load(tmp_path / "old.wlx")

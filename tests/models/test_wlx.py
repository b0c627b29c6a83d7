import json
import random
import zipfile
from contextlib import suppress

import numpy as np
import onnx
import polars as pl
import pytest
import safetensors.numpy

from wirelex import models
from wirelex.errors import WirelexError
from wirelex.models import wlx

with zipfile.ZipFile(models.PACKAGED) as archive:
    MEMBERS = {name: archive.read(name) for name in archive.namelist()}
FLOW = pl.DataFrame({"protocol": [6], "dst_port": [22], "fwd_packets": [10**9], "dialect": ["zeek"]})


@pytest.fixture
def load_changed(tmp_path):
    def load(changes, packing=zipfile.ZIP_STORED):
        with zipfile.ZipFile(tmp_path / "model.wlx", "w", packing) as archive:
            for name, content in (MEMBERS | changes).items():
                if content is not None:
                    archive.writestr(name, content)
        return models.load(tmp_path / "model.wlx")

    return load


def manifest(**changes):
    return {wlx.MANIFEST: json.dumps(json.loads(MEMBERS[wlx.MANIFEST]) | changes)}


def arrays(member, **changes):
    return {member: safetensors.numpy.save(safetensors.numpy.load(MEMBERS[member]) | changes)}


def test_saving_again_gives_the_same_bytes(tmp_path):
    models.load().save(tmp_path / "one.wlx")
    models.load(tmp_path / "one.wlx").save(tmp_path / "two.wlx")
    assert (tmp_path / "one.wlx").read_bytes() == (tmp_path / "two.wlx").read_bytes()


def test_describe_names_the_words():
    assert {"service", "sent"} <= set(wlx.describe(models.PACKAGED)["words"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (manifest(format_version=99), "format version 99.*Upgrade"),
        (manifest(runtime="os.system"), "unknown kind 'os.system'"),
        (manifest(classes=["one"], kinds=["benign"]), "do not give the manifest's classes"),
        (manifest(runtime="baseline"), "is a baseline"),
        (manifest(calibration={}), "damaged"),
        ({wlx.MANIFEST: None}, "not a wirelex model"),
        ({wlx.MANIFEST: b"[" * 100_000}, "damaged"),
        ({"network.onnx": None}, "network.onnx' is missing"),
        ({"network.onnx": b"junk"}, "graph does not load"),
        ({"screen.safetensors": b"junk"}, "arrays do not load"),
        (arrays("screen.safetensors", table=np.zeros((1, 1, 32), np.float32)), "screen does not fit"),
        (arrays("neighbours.safetensors", normal=np.zeros((1, 9), np.int16)), "sentences do not fit"),
    ],
)
def test_a_bad_model_is_named_with_its_cause(load_changed, changes, message):
    with pytest.raises(WirelexError, match=rf"model\.wlx: .*{message}"):
        load_changed(changes)


def test_a_missing_or_cut_off_file_is_named(tmp_path):
    with pytest.raises(WirelexError, match="cannot be read: No such file"):
        models.load(tmp_path / "model.wlx")
    (tmp_path / "model.wlx").write_bytes(models.PACKAGED.read_bytes()[:5000])
    with pytest.raises(WirelexError, match="cut off"):
        models.load(tmp_path / "model.wlx")


def test_a_zip_bomb_is_not_unpacked(load_changed):
    with pytest.raises(WirelexError, match="would unpack to"):
        load_changed(dict.fromkeys(MEMBERS) | {wlx.MANIFEST: "{}", "zeros": bytes(40 << 20)}, zipfile.ZIP_DEFLATED)


def test_a_graph_may_not_read_other_files(load_changed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load_from_string(MEMBERS["network.onnx"]), "graph.onnx", save_as_external_data=True)
    with pytest.raises(WirelexError, match="refers to other files"):
        load_changed({"network.onnx": (tmp_path / "graph.onnx").read_bytes()})


def test_a_graph_may_not_loop(load_changed):
    graph = onnx.load_from_string(MEMBERS["network.onnx"])
    graph.graph.node[0].op_type = "Loop"
    with pytest.raises(WirelexError, match="graph loops"):
        load_changed({"network.onnx": graph.SerializeToString()})


@pytest.mark.parametrize("seed", range(60))
def test_any_value_in_the_manifest_works_or_is_refused(load_changed, seed):
    chance, fields = random.Random(seed), json.loads(MEMBERS[wlx.MANIFEST])
    holder, key = fields, chance.choice(["settings", "settings", "settings", *fields])
    while isinstance(inner := holder[key], dict | list) and inner and chance.random() < 0.9:
        holder = inner
        key = (
            "words"
            if "words" in inner
            else chance.choice(list(inner if isinstance(inner, dict) else range(len(inner))))
        )
    holder[key] = chance.choice([None, -1, 1e99, 10**400, "x", "70000", [], [[1]], {}, {"a": 1}])
    try:
        model = load_changed({wlx.MANIFEST: json.dumps(fields)})
    except WirelexError:
        return
    assert model.score(FLOW).height == model.sentences(FLOW).height == len(model.explain(FLOW)) == 1
    assert model.verdicts(FLOW).height <= 1


def test_a_damaged_zip_is_refused_or_unharmed(tmp_path):
    chance, whole, path = random.Random(0), models.PACKAGED.read_bytes(), tmp_path / "model.wlx"
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[chance.randrange(-320, 60)] = chance.randrange(256)
        path.write_bytes(damaged)
        with suppress(WirelexError):
            assert wlx.read(path)[0].method == "bert"

import io
import json
import random
import zipfile
from contextlib import suppress

import polars as pl
import pytest

import wirelex
from synth import sites
from wirelex import WirelexError, models
from wirelex.baselines.baseline import load


def changed(path, to, name, change):
    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(to, "w") as copy:
        for member in whole.namelist():
            content = whole.read(member)
            copy.writestr(member, change(content) if member == name else content)
    return to


def manifest(**fields):
    return "manifest.json", lambda text: json.dumps(json.loads(text) | fields)


def settings(**fields):
    return "manifest.json", lambda text: json.dumps(
        json.loads(text) | {"settings": json.loads(text)["settings"] | fields}
    )


def peers(change):
    def rewritten(content):
        change(pl.read_parquet(content)).write_parquet(buffer := io.BytesIO())
        return buffer.getvalue()

    return "peers.parquet", rewritten


def test_a_file_read_and_saved_is_the_same(office_file, tmp_path):
    load(office_file).save(tmp_path / "again.wlx")
    assert (tmp_path / "again.wlx").read_bytes() == office_file.read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (manifest(format_version=2), "format version 2.*Upgrade"),
        (manifest(method="calls"), "unknown kind 'calls'"),
        (manifest(training={}), "damaged baseline"),
        (settings(budget=0), "damaged baseline"),
        (settings(budget=float("nan")), "damaged baseline"),
        (settings(home=["everywhere"]), "damaged baseline"),
        (settings(tick=-1), "damaged baseline"),
        (settings(routines=[{"kind": "scan"}]), "damaged baseline"),
        (("peers.parquet", lambda content: content[:-20]), "damaged baseline"),
        (peers(lambda rows: rows.drop("size")), "other columns"),
        (peers(lambda rows: rows.with_columns(pl.col("hours") / 0)), "out of range"),
    ],
)
def test_a_bad_file_is_refused_with_the_reason(office_file, tmp_path, change, message):
    with pytest.raises(WirelexError, match=rf"bad\.wlx: .*{message}"):
        load(changed(office_file, tmp_path / "bad.wlx", *change))


def test_models_and_baselines_are_not_taken_for_each_other(office_file):
    with pytest.raises(WirelexError, match="is a trained model, not a baseline"):
        load(models.PACKAGED)
    with pytest.raises(WirelexError, match="is a baseline"):
        wirelex.detect(sites.office(1, 0.1), model=office_file)


def test_a_damaged_byte_is_refused_or_harmless(office_file, tmp_path):
    chance, whole, path, sound = random.Random(0), office_file.read_bytes(), tmp_path / "bad.wlx", load(office_file)
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= chance.randrange(1, 256)
        path.write_bytes(damaged)
        with suppress(WirelexError):
            loaded = load(path)
            assert loaded.trial == sound.trial
            assert all(table.equals(sound.counts.tables[name]) for name, table in loaded.counts.tables.items())

import bz2
import gzip
import hashlib
import io
import lzma
import os
import tarfile
import threading
import zipfile

import polars as pl
import pytest
from xopen import xopen

from tests.readers.tables import CORRECTED, csv_text, rows_of, saved, traffic_of
from wirelex.errors import UsageError
from wirelex.readers import lines, sources

TABLE = csv_text(CORRECTED, {"Src Port": 1}, {"Src Port": 2}).encode()


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zstd(content):
    packed = io.BytesIO()
    with xopen(packed, "wb", format="zst", threads=0) as stream:
        stream.write(content)
    return packed.getvalue()


PACKINGS = {
    "plain": lambda content: content,
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd,
    "zip": lambda content: zipped({"a/b.csv": content}),
    "tar.xz": lambda content: lzma.compress(tarred({"./b.csv": content})),
    "nested": lambda content: zipped({"in.tar": tarred({"b.csv.gz": gzip.compress(content)})}),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_the_content_says_how_a_file_is_packed(tmp_path, packing):
    rows, ledger = rows_of(saved(tmp_path / "misleading.gz", PACKINGS[packing](TABLE)))
    assert rows["src_port"].to_list() == [1, 2]
    assert not ledger.failed


@pytest.mark.parametrize("packing", ["plain", "gz", "zip"])
def test_stdin_is_read_and_hashed(monkeypatch, packing):
    content = PACKINGS[packing](TABLE)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    _, flows, _, ledger = traffic_of(["-", "-"], hashes=True)
    assert flows["src_port"].to_list() == [1, 2]
    assert ledger.inputs[0].sha256 == hashlib.sha256(TABLE if packing == "zip" else content).hexdigest()


def test_a_named_pipe_is_read_but_not_one_inside_a_folder(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[TABLE])
    writer.start()
    assert rows_of(tmp_path / "pipe")[0].height == 2
    writer.join()
    assert rows_of(tmp_path)[1].inputs[0].ignored == "not a regular file"


def test_a_hash_is_of_the_file_as_stored_and_only_when_asked(tmp_path):
    path = saved(tmp_path / "a.gz", gzip.compress(TABLE))
    assert traffic_of(path)[-1].inputs[0].sha256 is None
    assert traffic_of(path, hashes=True)[-1].inputs[0].sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_file_reached_twice_counts_once(tmp_path):
    path = saved(tmp_path / "a.csv", TABLE)
    (tmp_path / "link.csv").symlink_to(path)
    (tmp_path / "loop").symlink_to(tmp_path)
    rows, ledger = rows_of([tmp_path, path, str(path)])
    assert rows["file"].to_list() == [str(path)] * 2
    assert not ledger.failed


def test_rows_keep_the_order_of_the_inputs_and_traffic_does_not_depend_on_it(tmp_path):
    a, b = saved(tmp_path / "a.csv", TABLE), saved(tmp_path / "b.csv", TABLE)
    assert rows_of([b, a])[0]["file"].to_list() == [str(b), str(b), str(a), str(a)]
    assert traffic_of([b, a])[1].equals(traffic_of([a, b])[1])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (b"\xef\xbb\xbf\r\n", "is empty"),
        (gzip.compress(b""), "is empty"),
        (bytes(range(256)), "no known format"),
        (b"Some words.\nMore words.\n", "no known format"),
        (TABLE.decode().encode("utf-16"), "UTF-16"),
        (zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), "Save the table as CSV"),
        (b'[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]', "one object a line"),
        (b"| a | b |\n|---|---|\n| 1 | 2 |\n", "no known format"),
        (zipped({}), "holds no files"),
        (zipped({"notes.txt": "words"}), "nothing that can be read"),
        (zipped({"a.csv": TABLE})[:-30], "damaged"),
        (gzip.compress(TABLE)[:20], "ends too early"),
        (b"PAR1" + bytes(50), "damaged Parquet"),
        (zipped({"a": zipped({"b": zipped({"c": zipped({"d": TABLE})})})}), "past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_input_is_named_with_its_cause_and_the_others_go_on(tmp_path, content, cause):
    bad = tmp_path / "bad" if content is None else saved(tmp_path / "bad", content)
    rows, ledger = rows_of([bad, saved(tmp_path / "good.csv", TABLE)])
    assert rows.height == 2
    [failed] = ledger.failed
    assert failed.name.startswith(str(bad))
    assert cause in failed.error


def test_a_cut_off_compressed_file_gives_its_first_rows_and_an_error(tmp_path):
    packed = gzip.compress(csv_text(CORRECTED, *({"Src Port": port} for port in range(20_000))).encode())
    rows, ledger = rows_of(saved(tmp_path / "cut.gz", packed[: len(packed) // 2]))
    assert rows.height > 5000
    assert rows["src_port"].to_list() == list(range(rows.height))
    assert "ends too early" in ledger.failed[0].error


def test_strangers_in_a_folder_or_archive_are_ignored_by_name(tmp_path):
    saved(tmp_path / "deep" / "a.zip", zipped({"a.csv": TABLE, "__MACOSX/._a.csv": TABLE, "README": "Read me."}))
    saved(tmp_path / ".git" / "b.csv", TABLE)
    saved(tmp_path / "features.csv", "name,number\nduration,1\n")
    rows, ledger = rows_of(tmp_path)
    assert rows.height == 2
    assert not ledger.failed
    ignored = {record.name.rsplit("/", 1)[1] for record in ledger.inputs if record.ignored}
    assert ignored == {"._a.csv", "README", ".git", "features.csv"}


def test_an_archive_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "EXPANSION_FLOOR", 0)
    _, ledger = rows_of(saved(tmp_path / "bomb", bz2.compress(tarred({"zeros": bytes(4 << 20)}))))
    assert "past the limit" in ledger.failed[0].error


def test_an_endless_line_is_refused(tmp_path):
    rows, ledger = rows_of(saved(tmp_path / "long.csv", TABLE + b"x" * 2 * lines.MAX_LINE_BYTES))
    assert rows.height == 2
    assert "past the limit" in ledger.failed[0].error


def test_a_data_frame_is_an_input():
    rows, _ = rows_of(pl.DataFrame([CORRECTED]))
    assert rows.select("file", "row", "dst_port", "dialect").row(0) == ("data frame 1", 1, 80, "cic-corrected")


@pytest.mark.parametrize("inputs", [[], [7]])
def test_what_is_no_input_is_wrong_usage(inputs):
    with pytest.raises(UsageError):
        rows_of(inputs)


def test_many_files_are_recognised_without_holding_every_head(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_WHOLE_HEADS", 0)
    assert rows_of(saved(tmp_path / "a.gz", gzip.compress(b"title\n" * 30 + b"\n" * 500 + TABLE)))[0].height == 2


def test_a_narrow_table_beside_the_data_is_ignored(tmp_path):
    for name in "ab":
        saved(tmp_path / f"{name}.csv", "size,rate,label\n1,2,x\n")
    saved(tmp_path / "features.csv", "name,number\nsize,1\n")
    assert rows_of(tmp_path)[0]["size"].to_list() == [1, 1]

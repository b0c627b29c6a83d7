from pathlib import Path

import pytest

from wirelex.errors import WirelexError
from wirelex.files import written_whole


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (old := tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), written_whole(old) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    (old := tmp_path / "out.csv").touch(0o600)
    with written_whole(old) as partial:
        partial.write_text("new")
    assert (old.read_text(), old.stat().st_mode & 0o777) == ("new", 0o600)


def test_an_input_is_not_replaced_under_another_name(tmp_path):
    (source := tmp_path / "in.csv").write_text("flows")
    (link := tmp_path / "link.csv").symlink_to(source)
    with pytest.raises(WirelexError, match="also an input"), written_whole(link, inputs=[source]):
        pass


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(WirelexError, match="cannot be written"), written_whole(tmp_path / "absent" / "out.csv"):
        pass


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's always-full device")
def test_a_full_device_is_named():
    with pytest.raises(WirelexError, match="No space left"), written_whole(Path("/dev/full")) as device:
        device.write_text("flows")

"""The members of zip and tar archives. They are read in place; no member's name is ever used as a path."""

import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import cast

from wirelex.errors import InputError
from wirelex.readers.streams import Opener, as_input_error
from wirelex.schema.source import Source

_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
# Workbooks and documents are zip files too, but hold no inputs.
_OFFICE_MEMBERS = (b"[Content_Types].xml", b"mimetypeapplication/", b"docProps/", b"xl/w")


def is_office_file(head: bytes) -> bool:
    return head.startswith(_ZIP_MAGIC) and any(member in head[:4096] for member in _OFFICE_MEMBERS)


def is_archive(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ") or (head.startswith(_ZIP_MAGIC) and not is_office_file(head))


def members(archive: Source, stack: ExitStack) -> Iterator[tuple[str, int, Opener]]:
    """The name, size and opener of each file in an archive on disk."""
    assert archive.path is not None
    with as_input_error():
        if archive.head.startswith(_ZIP_MAGIC):
            zipped = stack.enter_context(zipfile.ZipFile(archive.path))
            for entry in sorted(zipped.infolist(), key=lambda entry: entry.filename):
                if entry.flag_bits & 1:
                    raise InputError("is protected by a password. Unpack it first.")
                if not entry.is_dir():
                    yield entry.filename, entry.file_size, partial(zipped.open, entry)
        else:
            tar = stack.enter_context(tarfile.open(archive.path, "r:"))  # noqa: SIM115
            for member in tar:
                if member.isfile():
                    yield member.name.removeprefix("./"), member.size, cast(Opener, partial(tar.extractfile, member))

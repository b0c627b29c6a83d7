"""The `.wlx` file: a zip of `manifest.json` and the weights. Nothing in it is ever run as code."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from wirelex.errors import InputError
from wirelex.models.calibration import POOLED
from wirelex.models.manifest import Manifest

FORMAT_VERSION = 1
MANIFEST = "manifest.json"

_MAX_BYTES = 2 << 30  # ONNX's own limit
_MAX_MANIFEST_BYTES = 32 << 20
_MAX_GROWTH = 100  # weights shrink by far less; a zip bomb by about a thousand
_SMALL_BYTES = 16 << 20


def write(path: Path, manifest: Manifest, files: Mapping[str, bytes]) -> None:
    """The same model gives the same bytes."""
    text = json.dumps({"format_version": FORMAT_VERSION, **asdict(manifest)}, allow_nan=False)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {MANIFEST: text.encode(), **files}.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)


def read(path: Path, kind: str = "model") -> tuple[Manifest, dict[str, bytes]]:
    """`kind` is what the caller wants, "model" or "baseline", for the messages."""
    with _opened(path, kind) as archive:
        manifest = _manifest(archive)
        return manifest, {name: _content(archive, name) for name in archive.namelist() if name != MANIFEST}


def describe(path: Path) -> dict[str, Any]:
    """What `info` shows of a model."""
    with _opened(path) as archive:
        manifest = _manifest(archive)
        return {
            "format version": FORMAT_VERSION,
            "method": manifest.method,
            "runtime": manifest.runtime,
            "classes": dict(zip(manifest.classes, manifest.kinds, strict=True)),
            "columns": list(manifest.columns),
            "words": [word["name"] for word in manifest.settings.get("words", ())],
            "calibrated dialects": sorted(set(manifest.calibration) - {POOLED}),
            "training": manifest.training,
            "bytes": path.stat().st_size,
        }


@contextmanager
def damage_reported(kind: str = "model") -> Iterator[None]:
    """Turn what a malformed model raises while it is taken apart into one message."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError, EOFError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(f"is a damaged {kind} ({cause[:200]!r}). Copy or make it again.") from error


@contextmanager
def _opened(path: Path, kind: str = "model") -> Iterator[zipfile.ZipFile]:
    advice = f"`wirelex {'train' if kind == 'model' else kind}` writes one."
    try:
        with damage_reported(kind), zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if MANIFEST not in archive.namelist():
                raise InputError(f"is a zip without a manifest, so not a wirelex {kind}. {advice}")
            if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
                raise ValueError("a member is packed in an unknown way")
            size = sum(member.file_size for member in members)
            limit = min(_MAX_BYTES, _SMALL_BYTES + _MAX_GROWTH * path.stat().st_size)
            if size > limit or archive.getinfo(MANIFEST).file_size > _MAX_MANIFEST_BYTES:
                raise InputError(f"would unpack to {size:,} bytes, far too much for its size. It was not read.")
            yield archive
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"is not a wirelex {kind}, or is cut off or damaged. {advice}") from error
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}.") from error


def _content(archive: zipfile.ZipFile, name: str) -> bytes:
    # Asking for the declared size keeps a member that lies about it from unpacking any further.
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)


def _manifest(archive: zipfile.ZipFile) -> Manifest:
    fields = json.loads(_content(archive, MANIFEST))
    if (version := fields["format_version"]) > FORMAT_VERSION:
        raise InputError(f"has format version {version}, and this wirelex reads {FORMAT_VERSION}. Upgrade wirelex.")
    return Manifest.from_json(fields)

"""Output files: each appears whole or not at all, and never replaces an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from wirelex.errors import WirelexError

# Names here, such as /dev/stdout, may lead to a regular file that the shell has open.
_DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


@contextmanager
def written_whole(path: Path, *, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds. Enter it before the work, to fail early."""
    if path.is_dir():
        raise WirelexError(f"{path}: is a folder. Give the name of a file to write.")
    if path.exists() and any(source.exists() and source.samefile(path) for source in inputs):
        raise WirelexError(f"{path}: is also an input, and writing would destroy it. Choose another name.")
    is_stream = path.exists() and (not path.is_file() or path.absolute().parent in _DESCRIPTOR_FOLDERS)
    try:
        with nullcontext(path) if is_stream else _replacing(path.resolve()) as written:
            yield written
    except BrokenPipeError:
        raise
    except OSError as error:
        raise WirelexError(f"{path}: cannot be written: {error.strerror or error}.") from error


@contextmanager
def _replacing(final: Path) -> Iterator[Path]:
    partial = final.with_name(f".{secrets.token_hex(4)}.{final.name}")
    partial.touch(final.stat().st_mode & 0o777 if final.exists() else 0o666, exist_ok=False)
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)

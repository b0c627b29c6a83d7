"""The two decorators of compiled code: `kernel` for entry points, `inline` for their helpers."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent

# To a signed 64-bit integer. In a kernel `int` keeps a narrow or unsigned type, which gives a float when it is mixed
# with a signed one, and compiles each helper anew.
wide = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. A kernel may use code and constants of its own folder and `schema`."""
    # Numba reads the setting as it decorates; restoring it leaves the host program's cache alone.
    theirs = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder(Path(function.__code__.co_filename).parent, theirs)
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = theirs


def inline(function: Function) -> Function:
    """Compile into the kernels that call it."""
    return cast(Function, numba.njit(forceinline=True, nogil=True, error_model="numpy")(function))


@cache
def _cache_folder(folder: Path, chosen_root: str) -> str:
    # Numba notices edits only to a kernel's own file, so the folder's name covers all that it may inline.
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for path in sorted([*folder.glob("*.py"), *_PACKAGE.glob("schema/*.py"), Path(__file__)]):
        source = path.read_bytes()
        if b"wirelex.kernels" in source or path.parent != folder:
            digest.update(source)
    return str(Path(chosen_root or platformdirs.user_cache_dir("wirelex")) / "kernels" / digest.hexdigest()[:16])


class _FirstRunNotice(event.Listener):
    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("wirelex."):
            self.said = True
            logging.getLogger("wirelex").warning(
                "Compiling kernels for this machine. This takes up to a minute, once; later runs start at once."
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())

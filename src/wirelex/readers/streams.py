"""Byte streams: decompressed by content, with every failure to read turned into an InputError."""

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Any, BinaryIO, cast

from xopen import xopen

from wirelex.errors import InputError

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

_PIECE = 1 << 18  # a decompressor that fails loses the piece that it was making


@contextmanager
def as_input_error() -> Iterator[None]:
    """Around a call of an archive or compression library; each of them has exception classes of its own."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot be read: {error.strerror}.") from error
        cause = "it ends too early" if isinstance(error, EOFError) else str(error).rstrip(".")
        raise InputError(f"is damaged or cannot be unpacked: {cause}.") from error


class Stream(io.RawIOBase):
    """`first`, then the rest of `inner`. Reads are full, and what came before a failure is returned before it."""

    def __init__(self, inner: IO[bytes], first: bytes = b"", watch: Callable[[memoryview], None] | None = None) -> None:
        self._reads: list[Any] = [io.BytesIO(first), inner]
        self._watch = watch
        self._failure: InputError | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        space, filled = memoryview(buffer).cast("B"), 0
        try:
            with as_input_error():
                while self._reads and filled < len(space):
                    count = self._reads[0].readinto1(space[filled : filled + _PIECE])
                    if not count:
                        del self._reads[0]
                    filled += count
        except InputError as error:
            self._failure, self._reads = error, []
        if self._failure and not filled:
            raise self._failure
        if self._watch:
            self._watch(space[:filled])
        return filled

    readinto1 = readinto


@contextmanager
def as_stored(open_stored: Opener) -> Iterator[BinaryIO]:
    with as_input_error():
        opened = open_stored()
    with opened as stored:
        yield cast(BinaryIO, Stream(stored))


@contextmanager
def decompressed(open_stored: Opener) -> Iterator[BinaryIO]:
    with as_stored(open_stored) as stored:
        with as_input_error():
            # The wrapper has no name, so a misleading extension cannot overrule the content.
            plain = xopen(io.BufferedReader(cast(Stream, stored)), "rb", threads=0)
        with plain:
            yield cast(BinaryIO, Stream(plain))

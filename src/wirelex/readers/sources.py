"""The files behind the inputs: folders are walked, archives opened, and pipes and data frames stand in as files."""

import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, BinaryIO, cast

import polars as pl

from wirelex.errors import InputError, UsageError, WirelexError
from wirelex.readers.archives import is_archive, members
from wirelex.readers.delimited import distinct
from wirelex.readers.streams import Opener, Stream, as_input_error, as_stored, decompressed
from wirelex.schema.ledger import InputRecord, Ledger
from wirelex.schema.source import Source

Input = str | Path | pl.DataFrame
Inputs = Input | Iterable[Input]

HEAD_BYTES = 1 << 16
# Past this many files, only the start of each head is kept, and the rest is read again when it is needed.
_WHOLE_HEADS, _SHORT_HEAD = 500, 512
MAX_NESTING = 3
MAX_MEMBERS = 100_000
# An input may unpack to this many times its size, or to the floor if that is more.
MAX_EXPANSION, EXPANSION_FLOOR = 1000, 1 << 30

PARQUET_MAGIC = b"PAR1"
_PIECE = 1 << 20
_REREADABLE = (stat.S_IFREG, stat.S_IFDIR, 0)  # or out of reach, which is reported when it is opened


def listed(inputs: Inputs) -> list[Input]:
    """One input or many, as a list."""
    many = [inputs] if isinstance(inputs, str | os.PathLike) or hasattr(inputs, "columns") else list(inputs)
    if not many:
        raise UsageError("No input was given. Name a file, a folder, an archive or '-'.")
    return cast(list[Input], many)


def files_behind(inputs: Inputs) -> Iterator[Path]:
    """Every file on disk that the inputs name or hold: what an output must not replace."""
    for given in listed(inputs):
        if isinstance(given, str | os.PathLike):
            path = Path("/dev/stdin" if given == "-" else given)
            yield from _walk(path, set()) if _is_folder(path) else [path]


def is_pipe(given: Input) -> bool:
    """Whether the input can be read only once."""
    if not isinstance(given, str | os.PathLike):
        return False
    return given == "-" or _kind(Path(given)) not in _REREADABLE


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """The files under a folder, in order of name. A folder that cannot be listed is given as if it were a file."""
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    try:
        entries = sorted((Path(entry), entry.is_dir() and not _is_hidden(entry.name)) for entry in os.scandir(folder))
    except OSError:
        entries = [(folder, False)]
    for path, is_folder in entries:
        yield from _walk(path, visited) if is_folder else [path]


def _kind(path: Path) -> int:
    """The file's type bits, or 0 where it cannot be reached."""
    try:
        return stat.S_IFMT(path.stat().st_mode)
    except OSError:
        return 0


def _is_folder(path: Path) -> bool:
    return _kind(path) == stat.S_IFDIR


def _is_hidden(name: str) -> bool:
    return any(part == "__MACOSX" or (part.startswith(".") and part != "..") for part in PurePosixPath(name).parts)


@dataclass(frozen=True)
class Found:
    source: Source
    named: bool  # whether the user named it, and not only its folder or archive


class Finder:
    """Finds sources and enters them in the ledger. They can be opened for as long as the stack stays open."""

    def __init__(self, ledger: Ledger, stack: ExitStack, *, hashes: bool) -> None:
        self._ledger, self._stack, self._hashes = ledger, stack, hashes
        self._seen: set[object] = set()
        self._frames = 0
        self._room: float = 0  # bytes that the present file may still unpack to
        self._members = 0
        self._elsewhere = 0

    def find(self, inputs: Inputs) -> list[tuple[str, list[Found], int]]:
        """For each input: its name, its sources, and how many of its files another input holds or failed to open."""
        given = [Path(each) if isinstance(each, str | os.PathLike) and each != "-" else each for each in listed(inputs)]
        paths = {at: path for at, path in enumerate(given) if isinstance(path, Path)}
        # A file that is reached twice gets the same name and standing, whatever the order of the inputs.
        order = sorted(
            range(len(given)), key=lambda at: (at in paths and _is_folder(paths[at]), str(paths.get(at, "")))
        )
        found = {}
        for at in order:
            self._elsewhere = 0
            name = self._name(given[at])
            sources = list(self._input(name, given[at]))
            found[at] = (name, sources, self._elsewhere)
        return [found[at] for at in range(len(given))]

    def _name(self, given: Input) -> str:
        if isinstance(given, str | Path):
            return "stdin" if given == "-" else str(given)
        self._frames += 1
        return f"data frame {self._frames}"

    def _input(self, name: str, given: Input) -> Iterator[Found]:
        if isinstance(given, Path) and _is_folder(given):
            for path in _walk(given, set()):
                if _is_hidden(path.name):
                    self._record(str(path)).ignored = "hidden"
                elif _kind(path) not in _REREADABLE:
                    self._record(str(path)).ignored = "not a regular file"
                else:
                    yield from self._guarded(str(path), self._path(str(path), path, named=False))
        elif isinstance(given, Path):
            yield from self._guarded(name, self._path(name, given, named=True))
        elif isinstance(given, str):
            yield from self._guarded(name, self._pipe(name, sys.stdin.buffer) if self._is_new("-") else iter(()))
        else:
            yield from self._guarded(name, self._frame(name, given))

    def _guarded(self, name: str, sources: Iterator[Found]) -> Iterator[Found]:
        try:
            yield from sources
        except InputError as error:
            self._record(name).error = str(error)
            self._elsewhere += 1

    def _record(self, name: str) -> InputRecord:
        self._ledger.inputs.append(InputRecord(name.encode(errors="replace").decode()))
        return self._ledger.inputs[-1]

    def _is_new(self, identity: object) -> bool:
        self._elsewhere += identity in self._seen
        is_new = identity not in self._seen
        self._seen.add(identity)
        return is_new

    def _path(self, name: str, path: Path, *, named: bool) -> Iterator[Found]:
        with as_input_error():
            status = path.stat()
        if not self._is_new((status.st_dev, status.st_ino or path.resolve())):
            return
        if path.is_file():
            self._room, self._members = max(EXPANSION_FLOOR, MAX_EXPANSION * status.st_size), 0
            yield from self._file(name, lambda: path.open("rb"), path, named=named, depth=0)
        else:
            with as_input_error():
                pipe = self._stack.enter_context(path.open("rb"))
            yield from self._pipe(name, pipe)

    def _frame(self, name: str, frame: pl.DataFrame) -> Iterator[Found]:
        if not hasattr(frame, "columns"):
            raise UsageError(f"An input is a path, '-' or a data frame, not {type(frame).__name__}.")
        path = self._scratch_file()
        try:
            table = frame if isinstance(frame, pl.DataFrame | pl.LazyFrame) else _from_pandas(frame)
            table.lazy().sink_parquet(path, compression="lz4")
        except (pl.exceptions.PolarsError, AttributeError, TypeError, ValueError) as error:
            raise InputError(f"cannot be used as a table: {error}") from error
        yield from self._path(name, path, named=True)

    def _pipe(self, name: str, pipe: IO[bytes]) -> Iterator[Found]:
        if pipe.isatty():
            raise InputError("is a terminal. Pipe a capture or a log into the command, or name a file.")
        digest, record = hashlib.sha256(), InputRecord(name)
        self._room, self._members = EXPANSION_FLOOR, 0

        def watch(piece: memoryview) -> None:
            self._room += MAX_EXPANSION * len(piece)
            if self._hashes:
                digest.update(piece)
                record.sha256 = digest.hexdigest()

        stored = cast(BinaryIO, Stream(pipe, watch=watch))
        plain = self._stack.enter_context(decompressed(lambda: nullcontext(stored)))
        head = plain.read(HEAD_BYTES)
        source = Source(record, head, lambda: nullcontext(cast(BinaryIO, Stream(plain, head))), None, once=True)
        yield from self._unpacked(source, named=True, depth=0)

    def _file(self, name: str, open_stored: Opener, path: Path | None, *, named: bool, depth: int) -> Iterator[Found]:
        record = InputRecord(name.encode(errors="replace").decode())
        with decompressed(open_stored) as plain:
            head = plain.read(HEAD_BYTES)
        with as_stored(open_stored) as stored:
            is_plain = stored.read(16) == head[:16]
        if self._hashes:
            with as_stored(open_stored) as stored:
                record.sha256 = hashlib.file_digest(stored, "sha256").hexdigest()  # type: ignore[call-overload]
        source = Source(
            record, head, partial(as_stored if is_plain else decompressed, open_stored), path if is_plain else None
        )
        yield from self._unpacked(source, named=named, depth=depth)

    def _unpacked(self, source: Source, *, named: bool, depth: int) -> Iterator[Found]:
        if is_archive(source.head) and depth == MAX_NESTING:
            raise InputError(f"is an archive inside {MAX_NESTING} others, which is past the limit. Unpack it first.")
        if source.path is None and (is_archive(source.head) or source.head.startswith(PARQUET_MAGIC)):
            source = self._spooled(source)
        if is_archive(source.head):
            yield from self._archive(source, depth)
        else:
            self._ledger.inputs.append(source.record)
            is_kept = source.once or len(self._ledger.inputs) <= _WHOLE_HEADS
            yield Found(source if is_kept else replace(source, head=source.head[:_SHORT_HEAD]), named)

    def _archive(self, archive: Source, depth: int) -> Iterator[Found]:
        for member, size, open_stored in members(archive, self._stack):
            name = f"{archive.record.name}/{member}"
            self._spend(size)
            self._members += 1
            if self._members > MAX_MEMBERS:
                raise InputError(f"holds more than {MAX_MEMBERS:,} files, which is past the limit.")
            if _is_hidden(member):
                self._record(name).ignored = "hidden"
            else:
                yield from self._guarded(name, self._file(name, open_stored, None, named=False, depth=depth + 1))

    def _spooled(self, source: Source) -> Source:
        """A copy on disk, for what must be read out of order."""
        path = self._scratch_file()
        try:
            with source.open() as stream, path.open("wb") as copy:
                while piece := stream.read(_PIECE):
                    self._spend(len(piece))
                    copy.write(piece)
        except OSError as error:
            raise no_scratch_space(error) from error
        return Source(source.record, source.head, partial(as_stored, lambda: path.open("rb")), path)

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise InputError(
                f"unpacks to over {MAX_EXPANSION} times its size, which is past the limit. Unpack it first."
            )

    @cached_property
    def _scratch(self) -> Path:
        return Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="wirelex-")))

    def _scratch_file(self) -> Path:
        return self._scratch / os.urandom(8).hex()


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Numbers as they are and the rest as text. Polars' own conversion would need PyArrow."""
    columns = [
        column.to_numpy()
        if column.dtype.kind in "iuf"
        else column.astype("string").to_numpy(object, na_value=None).tolist()
        for _, column in frame.items()
    ]
    return pl.DataFrame(dict(zip(distinct([str(name) for name in frame.columns]), columns, strict=True)))


def with_whole_head(source: Source) -> Source:
    if source.once or len(source.head) != _SHORT_HEAD:
        return source
    with source.open() as stream:
        return replace(source, head=stream.read(HEAD_BYTES))


def no_scratch_space(error: OSError) -> WirelexError:
    return WirelexError(
        f"{tempfile.gettempdir()}: cannot hold temporary files: {error.strerror}. Set TMPDIR to a roomier folder."
    )

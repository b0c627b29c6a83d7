"""Tables written as they come, in the format that the file's extension names."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from wirelex.errors import UsageError
from wirelex.files import written_whole

_TIME = "%Y-%m-%dT%H:%M:%S%.6fZ"
# What a spreadsheet would run. Apostrophes in front count too, so that adding one can always be undone.
_FORMULA = r"^('*[-=+@\t\r])"
_ROW_GROUP = 1 << 15


def write_table(frames: Iterable[pl.DataFrame], path: Path, *, inputs: Iterable[Path] = ()) -> int:
    """Write frames of one schema, at least one, and count their rows. `frames` starts once `path` is checked."""
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise UsageError(f"{path}: the extension says a table's format. End the name with {', '.join(_WRITERS)}.")
    rows = 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal rows
        for frame in frames:
            rows += frame.height
            yield frame

    with written_whole(path, inputs=inputs) as partial:
        write(counted(), partial)
    return rows


def is_table_name(path: Path) -> bool:
    return path.suffix.lower() in _WRITERS


def _write_csv(frames: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for at, frame in enumerate(frames):
            names = pl.Series(frame.columns).str.replace(_FORMULA, "'$1")
            inert = frame.with_columns(
                pl.selectors.string(include_categorical=True).as_expr().cast(pl.String).str.replace(_FORMULA, "'$1")
            )
            inert.columns = names.to_list()
            inert.write_csv(file, include_header=at == 0, datetime_format=_TIME)


def _write_json_lines(frames: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for frame in frames:
            frame.with_columns(pl.selectors.datetime().as_expr().dt.strftime(_TIME)).write_ndjson(file)


def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    first, failures = next(frames), []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        # Polars would wrap an exception in one of its own.
        try:
            yield from chain([first], frames)
        except BaseException as failure:  # noqa: BLE001
            failures.append(failure)

    with path.open("wb") as file:
        table = register_io_source(source, schema=first.schema)
        try:
            table.sink_parquet(file, compression="snappy", statistics=False, row_group_size=_ROW_GROUP)
        except pl.exceptions.ComputeError:
            file.write(bytes(1 << 16))  # Polars hides a full disk behind a format error; this raises the true cause
            raise
    if failures:
        raise failures[0]


_WRITERS: dict[str, Callable[[Iterator[pl.DataFrame], Path], None]] = {
    ".parquet": _write_parquet,
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
}

"""The process's side of a command: its two streams, its signals and its exit status."""

import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import wraps
from importlib import import_module
from pathlib import Path
from types import FrameType
from typing import NoReturn, TextIO

from wirelex.errors import UsageError, WirelexError
from wirelex.outputs.summary import failure_lines, summary_lines
from wirelex.schema.ledger import Ledger
from wirelex.text import counted, inert

FAILED, WRONG_USAGE, INCIDENT_REACHED = 1, 2, 3

_ERASE_LINE = "\r\x1b[K"
_PROGRESS_SECONDS = 1.0
_TRAIN_EXTRA = {"lightgbm", "matplotlib", "onnx", "onnxscript", "psutil", "sklearn", "torch", "transformers"}


def show(text: str) -> None:
    """Write results to stdout. A reader that has seen enough, such as `head`, changes nothing else of the run."""
    try:
        _write(sys.stdout, text)
    except OSError as error:
        raise WirelexError(f"standard output cannot be written: {error.strerror}.") from error


def say(line: str) -> None:
    """Write one line to stderr, as inert text."""
    _write(sys.stderr, f"{_ERASE_LINE * is_display(sys.stderr)}{inert(line)}\n")


def is_display(stream: TextIO) -> bool:
    """Whether the stream is a terminal that understands escape codes."""
    return stream.isatty() and os.environ.get("TERM") != "dumb"


@contextmanager
def showing_progress() -> Iterator[Ledger]:
    """A new ledger. While the block runs, a terminal shows its counts."""
    ledger, done = Ledger(), threading.Event()

    def keep_showing() -> None:
        while not done.wait(_PROGRESS_SECONDS):
            if read := sum(record.read for record in ledger.inputs):
                _write(sys.stderr, f"{_ERASE_LINE}Read {read:,} packets or rows, {counted(ledger.flows, 'flows')}...")
        _write(sys.stderr, _ERASE_LINE)

    with ExitStack() as stop:
        if is_display(sys.stderr):
            shower = threading.Thread(target=keep_showing, daemon=True)
            shower.start()
            stop.callback(shower.join)
            stop.callback(done.set)
        yield ledger


def finish(ledger: Ledger, suppressed: Mapping[str, int] | None = None) -> None:
    """Print the summary of a run, and exit with 1 if an input failed."""
    for line in summary_lines(ledger, suppressed or {}):
        say(line)
    for line in failure_lines(ledger):
        say(f"error: {line}")
    if ledger.failed:
        sys.exit(FAILED)


def finish_writing(written: int, unit: str, output: Path, ledger: Ledger) -> None:
    """`finish`, for a command that writes a file unless its inputs failed and gave it nothing."""
    if written or not ledger.failed:
        say(f"Wrote {counted(written, unit)} to {output}.")
    finish(ledger)


@contextmanager
def reporting_failures() -> Iterator[None]:
    """Run a command with logging on stderr, and turn whatever ends it into one line and an exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("wirelex"), _LogLines()
    with ExitStack() as undo:
        undo.callback(logger.setLevel, logger.level)
        undo.callback(logger.removeHandler, handler)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        for number in signal.valid_signals() & {signal.SIGTERM, getattr(signal, "SIGHUP", None)}:
            if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
                undo.callback(signal.signal, number, signal.signal(number, _unwind))
        try:
            yield
        except KeyboardInterrupt:
            _unwind(signal.SIGINT, None)
        except SystemExit:
            raise
        except BaseException as error:  # a panic in Polars is no Exception
            if os.environ.get("WIRELEX_TRACEBACK"):
                raise
            say(f"error: {_cause(error)}")
            sys.exit(WRONG_USAGE if isinstance(error, UsageError) else FAILED)


def interruptible(command: Callable[..., None]) -> Callable[..., None]:
    """Let Ctrl-C end a command that waits on a pipe. Importing Polars tells the system to resume such a wait."""

    @wraps(command)
    def run(**options: object) -> None:
        import_module("polars")
        if hasattr(signal, "siginterrupt"):
            signal.siginterrupt(signal.SIGINT, True)
        command(**options)

    return run


def _cause(error: BaseException) -> str:
    match error:
        case WirelexError():
            return str(error)
        case ModuleNotFoundError(name=str(name)) if name.partition(".")[0] in _TRAIN_EXTRA:
            return 'this needs the training libraries. In a clone of wirelex, run: pip install ".[train]"'
        case OSError(filename=str(name), strerror=str(cause)):
            return f"{name}: {cause}."
        case MemoryError():
            return "out of memory. Give fewer inputs, or narrow them."
    return f"a fault in wirelex: {type(error).__name__}: {error}. Set WIRELEX_TRACEBACK=1 to see where, and report it."


def _unwind(number: int, frame: FrameType | None) -> NoReturn:
    # Leaving by an exception lets every output remove its partial file.
    sys.exit(128 + number)


def _write(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        # Otherwise Python would flush again at exit, and complain.
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())

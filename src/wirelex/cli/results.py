"""Where the incidents of `detect` and `demo` go."""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import wirelex
from wirelex.cli.process import is_display, say, show
from wirelex.errors import UsageError
from wirelex.files import written_whole
from wirelex.outputs.phrases import headline
from wirelex.outputs.summary import nothing_read
from wirelex.schema.detection import Detection


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"


FormatOption = Annotated[
    Format | None,
    typer.Option("--format", case_sensitive=False, help="Default: table, or what the extension of -o says."),
]
OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", readable=False, help="Write the incidents here: .jsonl or .txt."),
]
ReportOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE.html", readable=False, help="Also write one offline page with all the evidence."),
]

_EXTENSIONS = dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSONL) | dict.fromkeys((".txt", ""), Format.TABLE)
_FILE_WIDTH = 120


class Destinations:
    """Made before the work starts, so that an output that is refused costs no time."""

    def __init__(self, form: Format | None, output: Path | None, report: Path | None, inputs: Sequence[Path]) -> None:
        self._output, self._report = None if output == Path("-") else output, report
        files = [path for path in (self._output, report) if path]
        for path in files:
            with suppress(_Rehearsed), written_whole(path, inputs=inputs):
                raise _Rehearsed
        if len(files) == 2 and _same_file(*files):
            raise UsageError(f"-o and --report both name {report}. Give each a file of its own.")
        # The extension also saves a capture from `--report a.pcap b.pcap`.
        if report and report.suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"--report {report}: the report is a web page. Give it a name that ends in .html.")
        self._form = form or _EXTENSIONS.get(self._output.suffix.lower() if self._output else "")
        if self._form is None:
            raise UsageError(
                f"-o {output}: incidents are written as .jsonl or .txt. Use one of these or --format; "
                "for a page, use --report."
            )

    def write(self, detection: Detection) -> None:
        if nothing_read(detection.ledger):
            return  # an earlier run's files are worth more than empty ones
        if self._report:
            _save(self._report, wirelex.to_html(detection))
            say(f"Wrote the report to {self._report}.")
        if self._output:
            _save(self._output, self._text(detection, _FILE_WIDTH, colour=False))
            say(f"Wrote {self._output}. {headline(detection)}.")
        else:
            colour = is_display(sys.stdout) and not os.environ.get("NO_COLOR")
            show(self._text(detection, shutil.get_terminal_size().columns, colour=colour))

    def _text(self, detection: Detection, width: int, *, colour: bool) -> str:
        if self._form is Format.JSONL:
            return wirelex.to_jsonl(detection)
        return wirelex.to_table(detection, width=width, colour=colour)


class _Rehearsed(Exception):
    """Leaves `written_whole` after its checks, with nothing written."""


def _same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def _save(path: Path, text: str) -> None:
    with written_whole(path) as partial:
        partial.write_text(text, "utf-8")

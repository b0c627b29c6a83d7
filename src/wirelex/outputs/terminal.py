"""Incidents as a table for the terminal. Nothing is cut short: a narrow table moves columns to a line of their own."""

from collections.abc import Sequence

from wirelex.outputs.phrases import headline, route, when
from wirelex.outputs.summary import amount_read, nothing_read
from wirelex.schema.detection import Detection
from wirelex.schema.incidents import Incident
from wirelex.schema.kinds import Severity
from wirelex.text import counted, inert, wrapped

_HEADINGS = ("SEVERITY", "KIND", "SOURCE -> TARGET", "COUNT", "TIME (UTC)", "ID")
_COUNT = _HEADINGS.index("COUNT")
_GAP = "  "
_INDENT = " " * len(_HEADINGS[0] + _GAP)

_BOLD, _DIM = "1", "2"
_TONES = {Severity.LOW: "36", Severity.MEDIUM: "1;33", Severity.HIGH: "1;31", Severity.CRITICAL: "1;35"}


def to_table(detection: Detection, *, width: int = 80, colour: bool = False) -> str:
    """The incidents in `width` columns, or how much was read without finding one."""
    if not detection.incidents:
        return f"{inert(_none_found(detection))}.\n"

    def fitted(line: str) -> list[str]:
        return wrapped(line, width, len(_INDENT))

    def painted(lines: list[str], tone: str) -> list[str]:
        return [f"\x1b[{tone}m{line}\x1b[0m" for line in lines] if colour else lines

    rows = [_cells(incident) for incident in detection.incidents]
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True)]
    wide = len(_aligned(_HEADINGS, widths)) <= width
    if not wide:
        # One pair of long addresses should not push every row past the edge.
        room = width - len(_aligned(("", "", "", ""), [*widths[:2], 0, widths[_COUNT]]))
        widths = [*widths[:2], min(widths[2], max(room, 0)), widths[_COUNT]]

    lines = painted(fitted(_aligned(_HEADINGS, widths)), _BOLD)
    for incident, cells in zip(detection.incidents, rows, strict=True):
        lines += painted(fitted(_aligned(cells, widths)), _TONES[incident.severity])
        lines += fitted(_INDENT + inert(incident.summary))
        if not wide:
            times = f"{when(incident)} UTC{_GAP}" if when(incident) else ""
            lines += painted(fitted(f"{_INDENT}{times}id {cells[-1]}"), _DIM)
        lines.append("")
    return "\n".join([*lines, *painted([f"{headline(detection)}."], _BOLD), ""])


def _none_found(detection: Detection) -> str:
    ledger = detection.ledger
    if nothing_read(ledger):
        return headline(detection)
    failures = f"; {counted(len(ledger.failed), 'inputs')} failed" if ledger.failed else ""
    return f"{headline(detection)} in {counted(ledger.flows, 'flows')} (read {amount_read(ledger)}){failures}"


def _cells(incident: Incident) -> list[str]:
    cells = (incident.severity, incident.kind, route(incident), f"{incident.count:,}", when(incident), incident.id)
    return [inert(cell) for cell in cells]


def _aligned(cells: Sequence[str], widths: Sequence[int]) -> str:
    return _GAP.join(
        cells[column].rjust(width) if column == _COUNT else cells[column].ljust(width)
        for column, width in enumerate(widths)
    )

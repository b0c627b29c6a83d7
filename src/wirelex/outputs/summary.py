"""The ledger in a few lines, however many files it covers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from wirelex.schema.ledger import InputRecord, Ledger
from wirelex.text import counted, moment, span

_MOST_LINES = 5
_MOST_FAILURES = 20


def nothing_read(ledger: Ledger) -> bool:
    """Whether the run failed without using one packet or row."""
    return bool(ledger.failed) and not any(record.used for record in ledger.inputs)


def amount_read(ledger: Ledger) -> str:
    """Such as "1,200 packets and 30 rows from 2 files"."""
    records = _opened(ledger)
    if not records:
        return "nothing"
    amounts = [counted(sum(record.read for record in group), unit) for unit, group in _by_unit(records).items()]
    return f"{' and '.join(amounts)} from {records[0].name if len(records) == 1 else counted(len(records), 'files')}"


def summary_lines(ledger: Ledger, suppressed: Mapping[str, int]) -> list[str]:
    """What was read, skipped, left out and suppressed. The text is raw: its writer makes it inert."""
    lines = list(_reading(ledger))
    ignored = _by_message([(record.name, record.ignored) for record in ledger.inputs if record.ignored])
    lines += _capped([f"Ignored {line}" for line in ignored], "reasons to ignore a file")
    for heading, unit, counts in (
        ("Left out", "flows", ledger.left_out),
        ("Suppressed", "incidents", suppressed),
    ):
        if total := sum(counts.values()):
            lines.append(f"{heading} {counted(total, unit)} ({_by_reason(counts)}).")
    if evicted := ledger.evicted.total():
        lines.append(f"warning: full tables evicted {evicted:,} of their entries ({_by_reason(ledger.evicted)}).")
    warnings = _by_message([(record.name, warning) for record in ledger.inputs for warning in record.warnings])
    lines += [f"warning: {line}" for line in _capped(warnings, "warnings")]
    return lines + [f"note: {note}" for note in _capped(list(dict.fromkeys(ledger.notes)), "notes", _MOST_FAILURES)]


def failure_lines(ledger: Ledger) -> list[str]:
    """Each input that failed, with the cause."""
    return _capped([f"{record.name}: {record.error}" for record in ledger.failed], "failed inputs", _MOST_FAILURES)


def _reading(ledger: Ledger) -> Iterator[str]:
    records = _opened(ledger)
    if not records:
        return
    found = [counted(number, unit) for number, unit in ((ledger.flows, "flows"), (ledger.names, "names")) if number]
    if ledger.first_time is not None and ledger.last_time is not None:
        found.append(f"{span(moment(ledger.first_time), moment(ledger.last_time))} UTC")
    yield f"Read {amount_read(ledger)}{': ' if found else ''}{', '.join(found)}."
    for unit, group in _by_unit(records).items():
        skipped = sum((record.skipped for record in group), Counter[str]())
        read, used = sum(record.read for record in group), sum(record.used for record in group)
        reasons = f" ({_by_reason(skipped)})" if skipped else ""
        yield f"  {counted(read, unit)} = {used:,} used + {skipped.total():,} skipped{reasons}"


def _opened(ledger: Ledger) -> list[InputRecord]:
    return [record for record in ledger.inputs if record.read or not (record.error or record.ignored)]


def _by_unit(records: Sequence[InputRecord]) -> dict[str, list[InputRecord]]:
    groups: dict[str, list[InputRecord]] = {}
    for record in records:
        groups.setdefault(record.unit, []).append(record)
    return groups


def _by_reason(counts: Mapping[str, int]) -> str:
    ranked = (+Counter(counts)).most_common()
    if len(ranked) == 1:
        return ranked[0][0]
    reasons = [f"{reason}: {number:,}" for reason, number in ranked]
    return "; ".join(_capped(reasons, "reasons", 2 * _MOST_LINES))


def _by_message(messages: Sequence[tuple[str, str]]) -> list[str]:
    """One line for each distinct message, naming the first file that it is about."""
    files: dict[str, list[str]] = {}
    for name, message in messages:
        files.setdefault(message, []).append(name)
    return [
        f"{first}{' and ' + counted(len(others), 'other files') if others else ''}: {message}"
        for message, (first, *others) in files.items()
    ]


def _capped(lines: list[str], plural: str, most: int = _MOST_LINES) -> list[str]:
    if len(lines) <= most + 1:
        return lines
    return [*lines[:most], f"... and {len(lines) - most:,} more {plural}"]

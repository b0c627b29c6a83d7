"""`wirelex.info`: what an input or a model file is and holds."""

import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from wirelex.errors import InputError
from wirelex.readers.fields import PROTOCOLS
from wirelex.readers.format import Request
from wirelex.readers.recognise import recognised
from wirelex.readers.sources import Input
from wirelex.readers.traffic import merged
from wirelex.schema.flows import COLUMNS
from wirelex.schema.ledger import InputRecord, Ledger
from wirelex.schema.selection import Selection
from wirelex.text import counted, moment, span

_MOST_SHOWN, _MOST_LABELS = 30, 10_000
_PROTOCOL_NAMES = {number: name for name, number in PROTOCOLS.items()} | {0: "other"}  # as CICFlowMeter uses 0


@dataclass(frozen=True)
class Info:
    name: str
    facts: dict[str, str]  # as `wirelex info` shows them
    ledger: Ledger  # each file's format, dialect, counts, warnings and error
    labels: dict[str, int] = field(default_factory=dict)  # rows by label, most common first
    columns: tuple[str, ...] = ()  # those that hold a value; for a model, those that it reads


def info(path: Input) -> Info:
    """Read a file, folder, archive, "-" or data frame to its end. What cannot be read is in `ledger.failed`."""
    if isinstance(path, str | Path) and _is_model(Path(path)):
        return _model_info(Path(path))
    ledger, contents = Ledger(), _Contents()
    with recognised(path, ledger, traffic=False) as sources:
        for batch in merged([each for each in sources if each.format.traffic], ledger, Request(), Selection()):
            contents.add(batch.flows, are_flows=True)
            contents.names.update(dict(batch.names["kind"].value_counts().rows()))
        for table in (each for each in sources if not each.format.traffic):
            for _, rows in table.parts(Request()):
                contents.add(rows, are_flows=False)
    name = str(path) if isinstance(path, str | Path) else "data frame"
    facts = {what: fact for what, fact in _facts(ledger, contents).items() if fact}
    return Info(name, facts, ledger, dict(contents.labels.most_common()), tuple(contents.columns))


class _Contents:
    def __init__(self) -> None:
        self.columns: dict[str, None] = {}
        self.labels: Counter[str] = Counter()
        self.protocols: Counter[str] = Counter()
        self.names: Counter[str] = Counter()

    def add(self, rows: pl.DataFrame, *, are_flows: bool) -> None:
        filled = [column.name for column in rows if column.count() and column.name not in ("file", "row", "dialect")]
        if are_flows:
            filled = [
                name.replace("_hi", "_ip") if name in ("src_hi", "dst_hi") else name
                for name in filled
                if name not in ("src_lo", "dst_lo")
            ]
            for number, count in rows["protocol"].drop_nulls().value_counts().rows():
                self.protocols[_PROTOCOL_NAMES.get(number, str(number))] += count
        self.columns |= dict.fromkeys(filled)
        if "label" in filled and len(self.labels) < _MOST_LABELS:
            self.labels.update(dict(rows["label"].drop_nulls().value_counts().rows()))


def _facts(ledger: Ledger, contents: _Contents) -> dict[str, str]:
    records = [record for record in ledger.inputs if record.format and not record.ignored]
    if not any(record.read or not record.error for record in records):
        return {}
    formats, amounts = Counter(record.format for record in records), Counter[str]()
    for record in records:
        amounts[record.unit] += record.read
    first, last = ledger.first_time, ledger.last_time
    lacking = [what for what, name in (("times", "start"), ("addresses", "src_ip")) if name not in contents.columns]
    declared = sum(name in COLUMNS for name in contents.columns)
    serves = ["detect, flows, extract"] * bool(ledger.flows or ledger.names)
    serves += ["score"] * bool(contents.columns) + ["train, compare"] * bool(contents.labels)
    return {
        "format": _tally(formats) if len(records) > 1 else records[0].format,
        "dialect": ", ".join(sorted({record.dialect for record in records} - {"", "other"})),
        "holds": ", ".join(counted(count, unit) for unit, count in amounts.items()),
        "time": f"{span(moment(first), moment(last))} UTC" if first is not None and last is not None else "",
        "flows": f"{ledger.flows:,}" + (f": {_tally(contents.protocols)}" if contents.protocols else "")
        if ledger.flows
        else "",
        "names": _tally(+contents.names),
        "columns": f"{declared} of a flow's statistics and fields" if ledger.flows else _listing(contents.columns),
        "lacks": ", ".join(lacking) if ledger.flows else "",
        "labels": _tally(contents.labels),
        "serves": ", ".join(serves),
    }


def _tally(counts: Mapping[str, int]) -> str:
    return _listing(f"{name} ({count:,})" for name, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair)))


def _listing(names: Iterable[str]) -> str:
    every = list(names)
    return ", ".join(every[:_MOST_SHOWN]) + (f" and {len(every) - _MOST_SHOWN:,} more" * (len(every) > _MOST_SHOWN))


def _is_model(path: Path) -> bool:
    try:
        if path.suffix == ".wlx" or not path.is_file():
            return path.suffix == ".wlx"
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()[:1] == ["manifest.json"]
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False


def _model_info(path: Path) -> Info:
    # The models' libraries are slow to import.
    from wirelex.baselines import account, baseline
    from wirelex.models.wlx import describe

    try:
        described = describe(path)
        if described.pop("runtime") == baseline.BASELINE:
            return Info(str(path), {"format": "wirelex baseline"} | account.facts(baseline.read(path)), Ledger())
    except InputError as error:
        return Info(str(path), {}, Ledger([InputRecord(str(path), error=str(error))]))
    facts = {"format": "wirelex model"} | {what: _shown(value) for what, value in described.items() if value}
    return Info(str(path), facts, Ledger(), columns=tuple(described["columns"]))


def _shown(value: object) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {_shown(inner)}" for name, inner in value.items())
    if isinstance(value, list | tuple):
        return _listing(map(_shown, value))
    return f"{value:,}" if isinstance(value, int) and not isinstance(value, bool) else str(value)

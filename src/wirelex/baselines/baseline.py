"""A baseline, and its `.wlx` file."""

import io
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from ipaddress import ip_network
from pathlib import Path
from typing import Any

import polars as pl

from wirelex.baselines.budget import Trial
from wirelex.baselines.counts import MOST_ROWS, SCHEMAS, Counts
from wirelex.baselines.habits import MOST_ROUTINES, Routine
from wirelex.baselines.recording import Span
from wirelex.errors import InputError, WirelexError
from wirelex.models import wlx
from wirelex.models.bert import Bert
from wirelex.models.manifest import BENIGN, Manifest
from wirelex.models.site import Progress
from wirelex.schema.addresses import Network

COUNTS, BERT = METHODS = ("counts", "bert")
MOST_SPANS = 100
BASELINE = "baseline"  # the runtime in its manifest


@dataclass(frozen=True)
class Baseline:
    counts: Counts
    routines: tuple[Routine, ...]
    trial: Trial
    budget: float  # false alarms per host per day
    home: tuple[Network, ...]
    flows: int  # learned, in all runs
    watched: int  # microseconds
    spans: tuple[Span, ...]  # the latest stretches of time that were learned
    bert: Bert | None = None  # pre-trained further on the site's flows

    @property
    def threshold(self) -> float:
        return self.trial.threshold(self.budget)

    def save(self, path: Path) -> None:
        settings = {
            "budget": self.budget,
            "home": list(map(str, self.home)),
            "tick": self.counts.now,
            "trial": vars(self.trial),
            "routines": list(map(vars, self.routines)),
        }
        training = {"flows": self.flows, "watched": self.watched, "spans": self.spans}
        files = {f"{name}.parquet": _packed(rows) for name, rows in self.counts.tables.items()}
        if self.bert:
            settings[BERT] = asdict(self.bert.manifest)
            files |= {f"{BERT}/{name}": content for name, content in self.bert.files.items()}
        method = BERT if self.bert else COUNTS
        wlx.write(path, Manifest(method, BASELINE, (), (BENIGN,), (BENIGN,), settings, training), files)


def load(path: Path) -> Baseline:
    try:
        return read(path)
    except InputError as error:
        raise WirelexError(f"{path}: {error}") from error


def read(path: Path) -> Baseline:
    manifest, files = wlx.read(path, BASELINE)
    if manifest.runtime != BASELINE:
        raise InputError(
            "is a trained model, not a baseline. Give it to --model; `wirelex baseline` writes a baseline."
        )
    if manifest.method not in METHODS:
        raise InputError(f"is a baseline of the unknown kind {manifest.method!r}. Upgrade wirelex.")
    with wlx.damage_reported(BASELINE):
        return _assembled(manifest.settings, manifest.training, files)


def _assembled(settings: Mapping[str, Any], training: Mapping[str, Any], files: Mapping[str, bytes]) -> Baseline:
    tables = {name: _unpacked(files[f"{name}.parquet"], schema) for name, schema in SCHEMAS.items()}
    peaks = tuple((float(surprise), float(weight)) for surprise, weight in settings["trial"]["peaks"])
    baseline = Baseline(
        counts=Counts(tables, _whole(settings["tick"], 0, 2**30)),
        routines=tuple(map(Routine.from_json, settings["routines"][:MOST_ROUTINES])),
        trial=Trial(float(settings["trial"]["host_days"]), peaks),
        budget=float(settings["budget"]),
        home=tuple(map(ip_network, settings["home"])),
        **{name: _whole(training[name]) for name in ("flows", "watched")},
        spans=tuple(
            (_whole(first, -(2**63)), _whole(last, -(2**63))) for first, last in training["spans"][-MOST_SPANS:]
        ),
        bert=_bert(settings[BERT], files) if BERT in settings else None,
    )
    if not baseline.spans:
        raise ValueError("it was learned from nothing")
    amounts = (baseline.trial.host_days, *(weight for _, weight in peaks))
    if not all(0 <= amount < math.inf for amount in amounts) or not math.isfinite(baseline.threshold):
        raise ValueError("its calibration is out of range")
    return baseline


def _bert(fields: dict[str, Any], files: Mapping[str, bytes]) -> Bert:
    its_files = {name.removeprefix(f"{BERT}/"): files[name] for name in files if name.startswith(f"{BERT}/")}
    bert = Bert(Manifest.from_json(fields), its_files)
    bert.check()
    Progress.of(bert)
    return bert


def _whole(value: Any, least: int = 0, limit: int = 2**63) -> int:
    if not isinstance(value, int) or not least <= value < limit:
        raise ValueError("a number is out of range")
    return value


def _packed(rows: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    rows.rechunk().write_parquet(buffer, statistics=False)
    return buffer.getvalue()


def _unpacked(content: bytes, schema: pl.Schema) -> pl.DataFrame:
    try:
        table = pl.scan_parquet(io.BytesIO(content))
        if table.collect_schema() != schema or table.select(pl.len()).collect().item() > MOST_ROWS:
            raise ValueError("a table has other columns or more rows than a baseline's")
        rows = table.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise ValueError("a table cannot be read") from error
    amounts = pl.col(pl.Float32)
    is_sound = pl.all_horizontal(pl.all().is_not_null(), amounts.is_finite(), amounts >= 0)
    if not rows.select(is_sound.all()).item():
        raise ValueError("a count is missing or out of range")
    return rows

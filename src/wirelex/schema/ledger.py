"""The account of a run: what each input was, and what was read, skipped and left out."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class InputRecord:
    name: str
    format: str = ""
    dialect: str = ""
    unit: str = "rows"  # what `read` and `skipped` count: "packets", "rows" or "records"
    read: int = 0  # used and skipped together
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    infinite: Counter[str] = field(default_factory=Counter)  # values that became null, by column
    warnings: list[str] = field(default_factory=list)
    error: str | None = None  # why it could not be read, or not to its end
    ignored: str | None = None  # why a file inside a folder or archive was passed over
    sha256: str | None = None  # only where the run asked for hashes

    @property
    def used(self) -> int:
        return self.read - self.skipped.total()


@dataclass
class Ledger:
    inputs: list[InputRecord] = field(default_factory=list)
    flows: int = 0
    names: int = 0
    first_time: int | None = None
    last_time: int | None = None
    left_out: Counter[str] = field(default_factory=Counter)  # flows, by reason: a filter, or held by another input
    evicted: Counter[str] = field(default_factory=Counter)  # entries, by the table that was full
    notes: list[str] = field(default_factory=list)  # such as a detector that could not run

    @property
    def failed(self) -> list[InputRecord]:
        return [record for record in self.inputs if record.error]

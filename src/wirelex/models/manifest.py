"""What a model says of itself."""

from dataclasses import dataclass, field
from typing import Any, Self

from wirelex.models.calibration import Calibration
from wirelex.schema.kinds import Kind

BENIGN = "benign"


@dataclass(frozen=True)
class Manifest:
    method: str  # as the user names it, such as "bert" or "hf:NAME"
    runtime: str  # which code reads the weights
    columns: tuple[str, ...]  # what it reads; one that an input lacks counts as null
    classes: tuple[str, ...]  # spelt as the training labels were
    kinds: tuple[str, ...]  # for each class, BENIGN or a Kind's value
    settings: dict[str, Any] = field(default_factory=dict)  # the method's, and whatever its runtime needs
    training: dict[str, Any] = field(default_factory=dict)  # the data and the seed
    calibration: dict[str, Calibration] = field(default_factory=dict)  # by dialect, and POOLED for all together

    def __post_init__(self) -> None:
        if not all(isinstance(name, str) for name in (self.method, self.runtime, *self.columns, *self.classes)):
            raise ValueError("a name is not text")
        if not self.classes or len(self.kinds) != len(self.classes) or not set(self.kinds) <= {BENIGN, *Kind}:
            raise ValueError("the classes and their kinds do not match")

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(
            method=fields["method"],
            runtime=fields["runtime"],
            columns=tuple(fields["columns"]),
            classes=tuple(fields["classes"]),
            kinds=tuple(fields["kinds"]),
            settings=dict(fields["settings"]),
            training=dict(fields["training"]),
            calibration={name: Calibration.from_json(one) for name, one in fields["calibration"].items()},
        )

"""A set of any size, kept as its smallest hashes: exact while it is small, and an estimate within about 3% beyond."""

from dataclasses import dataclass

KEPT = 1024


@dataclass(frozen=True)
class Variety:
    hashes: frozenset[int]

    @property
    def is_exact(self) -> bool:
        return len(self.hashes) < KEPT

    @property
    def count(self) -> int:
        return len(self.hashes) if self.is_exact else round((KEPT - 1) * 2**64 / max(self.hashes))

    def __str__(self) -> str:
        return f"{self.count:,}" if self.is_exact else f"about {float(f'{self.count:.2g}'):,.0f}"

    def share_within(self, other: "Variety") -> float:
        """How much of this set the other holds, as far as both reach."""
        reach = 2**64 if other.is_exact else max(other.hashes)
        comparable = [value for value in self.hashes if value <= reach]
        return sum(value in other.hashes for value in comparable) / len(comparable) if comparable else 1.0

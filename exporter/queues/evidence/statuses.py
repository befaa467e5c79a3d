"""The values of a status column, with what each is taken to mean."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from exporter.db.quoting import literal
from exporter.queues.evidence.words import (
    Meaning,
    is_a_retry,
)


@dataclass
class Statuses:
    column: str
    meanings: dict[str, Meaning] = field(default_factory=dict)
    unplaced: list[str | None] = field(default_factory=list)
    """Values in use whose meaning is not known."""
    unknown: list[str | None] = field(default_factory=list)
    """Those, and such values that are allowed but not in use."""
    retried: list[str] = field(default_factory=list)
    """Failures that workers take again."""
    due_again: list[str] = field(default_factory=list)
    """Failures of which some rows have attempts left and a due time that is still to come."""
    is_closed: bool = False
    """An enum or a constraint lists every value."""
    is_barred: bool = False
    """No new row can be 'pending'."""
    evidence: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def meaning(self, wanted: Meaning) -> list[str]:
        return [value for value, meaning in self.meanings.items() if meaning is wanted]

    @property
    def has_waiting(self) -> bool:
        return not all(map(is_a_retry, self.meaning(Meaning.WAITING)))


def spelled(values: Sequence[str | None]) -> str:
    return ", ".join("NULL" if value is None else literal(value) for value in values[:8])

"""What outlives polls, outages and a reload that leaves the server the same."""

from collections.abc import Collection
from dataclasses import dataclass, field

from exporter.db.errors import Reason
from exporter.poller.history import History


@dataclass
class Memory:
    """Of one place. A database's memory is within its server's, and a table's within its database's."""

    objects: dict[type, object] = field(default_factory=dict)
    error_counts: dict[str, dict[Reason, int]] = field(default_factory=dict)
    _within: dict[object, "Memory"] = field(default_factory=dict)

    def of(self, place: object) -> "Memory":
        if place not in self._within:
            self._within[place] = Memory()
        return self._within[place]

    def keep_only(self, places: Collection[object]) -> None:
        self._within = {place: memory for place, memory in self._within.items() if place in places}

    def count_error(self, collector: str, reason: Reason) -> None:
        # A new dict, because published readings share the old one.
        counts = self.error_counts.get(collector, {})
        self.error_counts[collector] = counts | {reason: counts.get(reason, 0) + 1}


@dataclass
class ServerMemory(Memory):
    polls: int = 0
    history: History = field(default_factory=History)

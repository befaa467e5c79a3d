"""Adds up each table's claims, so that its counters survive evictions, resets and gaps in what is watched."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from exporter.collectors.claim_index import Claim, Claimed, ClaimIndex
from exporter.collectors.metric import TableId

# A failed search or connection hides a table for some polls. One that stays away longer is gone.
_READINGS_REMEMBERED = 30


class Usage(NamedTuple):
    calls: int = 0
    seconds: float = 0

    def plus(self, other: "Usage") -> "Usage":
        return Usage(self.calls + other.calls, self.seconds + other.seconds)

    def since(self, before: "Usage") -> "Usage":
        """Counts from zero after a reset."""
        if self.calls < before.calls:
            return self
        return Usage(self.calls - before.calls, max(0, self.seconds - before.seconds))


class Entry(NamedTuple):
    """What pg_stat_statements counts by."""

    database_oid: int
    query_id: int
    role_oid: int

    @property
    def statement(self) -> tuple[int, int]:
        return self.database_oid, self.query_id


class ClaimTotals:
    def __init__(self) -> None:
        self.tables: dict[TableId, Claimed] = {}
        """Those that are watched, or lately were."""
        self._readings_missed: dict[TableId, int] = {}
        self._index = ClaimIndex((), False)
        self._last: dict[Entry, Usage] = {}
        self._totals: dict[TableId, Usage] = {}

    def watch(self, claimed: Iterable[Claimed], merges_schemas: bool) -> None:
        """Call once per reading."""
        # A table has no names while its statistics cannot be read.
        now = {c.table: c if c.names else self.tables.get(c.table, c) for c in claimed}
        missed = {table: self._readings_missed.get(table, 0) + 1 for table in self.tables if table not in now}
        self._readings_missed = {table: n for table, n in missed.items() if n <= _READINGS_REMEMBERED}
        tables = now | {table: self.tables[table] for table in self._readings_missed}
        if tables != self.tables:
            self.tables, self._index = tables, ClaimIndex(tables.values(), merges_schemas)
            self._totals = {table: total for table, total in self._totals.items() if table in tables}

    def table_of(self, database_oid: int, claim: Claim) -> TableId | None:
        return self._index.table_of(database_oid, claim)

    def advance(
        self, counters: Mapping[Entry, Usage], owners: Mapping[tuple[int, int], TableId | None]
    ) -> dict[TableId, Usage]:
        """The totals of the watched tables. Each starts at its claims' history, and then takes only changes."""
        started = set(self._totals)
        for entry, now in counters.items():
            if table := owners.get(entry.statement):
                change = now.since(self._last.get(entry, Usage())) if table in started else now
                self._totals[table] = self._totals.get(table, Usage()).plus(change)
        self._last = dict(counters)
        unknown = self._index.inseparable.union(self._readings_missed)
        return {table: total for table, total in self._totals.items() if table not in unknown}

"""What must outlast the short history: since when a place is down, and which queues it had."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.collectors.collector import Place
from exporter.collectors.depth.report import Depth
from exporter.collectors.metric import TableId
from exporter.collectors.watched_tables import WatchedTables, table_id
from exporter.poller.snapshot import DATABASE, SERVER, Snapshot


class KnownTable(NamedTuple):
    kind: str | None
    """None for a table that cannot be counted."""
    queues: tuple[str, ...]
    """Empty until it has been counted."""


@dataclass(frozen=True)
class LastSeen:
    down_since: Mapping[Place, float] = field(default_factory=dict)
    """For the server and its databases."""
    tables: Mapping[TableId, KnownTable] = field(default_factory=dict)

    def after(self, snapshot: Snapshot) -> "LastSeen":
        down = (reading.place for reading, _ in snapshot.failures if reading.collector in (SERVER, DATABASE))
        since = {place: self.down_since.get(place, snapshot.published_at) for place in down}
        return LastSeen(since, self._tables_after(snapshot))

    def _tables_after(self, snapshot: Snapshot) -> dict[TableId, KnownTable]:
        searches = snapshot.reports(WatchedTables)
        unsearched = set(snapshot.databases) - {search.datname for search in searches}
        tables = {
            table: known
            for table, known in self.tables.items()
            if table.datname in unsearched or not snapshot.is_up
        }
        names = {table: known.queues for table, known in self.tables.items()}
        for depth in snapshot.reports(Depth):
            if any(queue.jobs for queue in depth.by_name.values()):
                names[depth.table] = tuple(depth.by_name)
        for search in searches:
            kinds = [
                *((table_id(search.datname, table), None) for table in search.found.unreadable),
                *((table_id(search.datname, q.layout.table), q.layout.kind) for q in search.found.queues),
            ]
            tables |= {table: KnownTable(kind, names.get(table, ())) for table, kind in kinds}
        return tables

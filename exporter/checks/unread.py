"""What has not been read yet. The daemon publishes while slow readings are under way, and those prove nothing."""

from collections.abc import Iterator

from exporter.checks.findings import BlindSpot
from exporter.checks.queue_view import has_counts
from exporter.collectors.depth.report import Depth
from exporter.collectors.metric import TableId
from exporter.collectors.server import ServerFacts
from exporter.collectors.watched_tables import WatchedTables, table_id
from exporter.poller.snapshot import DATABASE, Snapshot


def unread(what: str) -> BlindSpot:
    return BlindSpot(what, "pending", "it has not been read in full yet", "Wait for the next poll.")


def not_read_yet(snapshot: Snapshot) -> Iterator[BlindSpot]:
    """What has failed is left out, because it is a blind spot already."""
    if not snapshot.is_up:
        yield from [] if snapshot.failures else [unread("the server")]
        return
    failed = {reading.place for reading, _ in snapshot.failures}
    searched = {search.datname for search in snapshot.reports(WatchedTables)}
    for name in snapshot.databases:
        if name not in searched and (name,) not in failed:
            yield unread(f"database {name}")
    down = {reading.place for reading, _ in snapshot.failures if reading.collector == DATABASE}
    for table in sorted(_uncounted(snapshot)):
        if table not in failed and (table.datname,) not in down:
            yield unread(f"depth {'.'.join(table)}")


def _uncounted(snapshot: Snapshot) -> Iterator[TableId]:
    facts = snapshot.report(ServerFacts)
    depths = {depth.table: depth for depth in snapshot.reports(Depth)}
    for search in snapshot.reports(WatchedTables):
        for table in (table_id(search.datname, queue.layout.table) for queue in search.found.queues):
            if depth := depths.get(table):
                if not all(has_counts(depth, queue) for queue in depth.by_name.values()):
                    yield table
            elif not (facts and facts.in_recovery):
                yield table

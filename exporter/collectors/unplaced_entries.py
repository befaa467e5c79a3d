"""Fails for an entry of the config that is looked for in every database and found in none."""

from exporter.collectors.collector import Collector, Context, Scope
from exporter.collectors.server import ServerFacts, entries_for, watched_databases
from exporter.collectors.watched_tables import WatchedTables
from exporter.config.model import QueueEntry
from exporter.config.patterns import TablePattern
from exporter.db.errors import ReadingError, Reason
from exporter.db.quoting import identifier, qualified

_Wanted = TablePattern | tuple[str | None, str]


def _spelled(wanted: _Wanted) -> str:
    if isinstance(wanted, TablePattern):
        return str(wanted)
    schema, name = wanted
    return qualified(schema, name) if schema else identifier(name)


def _roaming_entries(context: Context) -> set[_Wanted]:
    facts = context.one(ServerFacts)
    entries: list[QueueEntry] = []
    for database in watched_databases(context.server, facts):
        entries += entries_for(context.server, facts, database)
    roaming = (entry for entry in entries if entry.may_be_absent and not entry.ignore)
    return {entry.pattern or (entry.schema, entry.table) for entry in roaming}


def _every_database_was_searched(context: Context) -> bool:
    databases = watched_databases(context.server, context.one(ServerFacts))
    return len(context.every(WatchedTables)) == len(databases)


async def _read(context: Context) -> None:
    unplaced = _roaming_entries(context)
    for watched in context.every(WatchedTables):
        found = [(queue.layout.table.schema, queue.layout.table.name) for queue in watched.found.queues]
        found += ((table.schema, table.name) for table in watched.found.unreadable)
        unplaced -= {*found, *((None, name) for _, name in found), *watched.found.matched_patterns}
    if unplaced:
        names = sorted(map(_spelled, unplaced))
        raise ReadingError(
            Reason.MISSING,
            f"no watched database has {', '.join(names)}",
            "Create it, or correct `table` and `exclude_databases` in the config.",
        )


COLLECTOR = Collector(
    "queue_entries",
    Scope.SERVER,
    _read,
    needs=(ServerFacts, WatchedTables),
    applies=lambda context: bool(_roaming_entries(context)) and _every_database_was_searched(context),
)

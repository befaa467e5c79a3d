"""Finds tables that are not watched but perhaps should be. It reads the catalog only, never their rows."""

import re
from collections import defaultdict

from exporter.config.model import QueueEntry
from exporter.db.quoting import literal, oid_array, text_array
from exporter.db.session import Session
from exporter.discover.guesses import COLUMN_HINTS, NAME_HINT, Candidate, guess
from exporter.queues import catalog
from exporter.queues.catalog import Table
from exporter.queues.libraries import HARMLESS_FUNCTIONS, LIBRARIES
from exporter.queues.recognition import Found, find_queues

_HINTED = f"""
SELECT c.oid FROM pg_class c
WHERE {catalog.IS_USER_TABLE} AND NOT c.relispartition AND (c.relname ~* {literal(NAME_HINT)} OR c.oid IN (
  SELECT attrelid FROM pg_attribute WHERE replace(lower(attname), '_', '') = ANY({{columns}})))"""

# Given no table, pg_get_expr takes no lock. Only a generated column's expression would need one.
_DEFAULTS = """
SELECT d.adrelid, a.attname, pg_get_expr(d.adbin, 0)
FROM pg_attrdef d JOIN pg_attribute a ON a.attrelid = d.adrelid AND a.attnum = d.adnum
WHERE d.adrelid = ANY({oids}) AND lower(a.attname) IN ('status', 'state') AND a.attgenerated = ''"""


async def find_candidates(session: Session, found: Found) -> list[Candidate]:
    markers = {
        fingerprint[0].replace("_", "") for library in LIBRARIES for fingerprint in library.fingerprints
    }
    oids = await session.read(_HINTED.format(columns=text_array({*COLUMN_HINTS, *markers})), int)
    known = {(queue.layout.table.schema, queue.layout.table.name) for queue in found.queues}
    known |= {(unreadable.schema, unreadable.name) for unreadable in found.unreadable}
    tables = [
        table
        for table in await catalog.shapes(session, oids, HARMLESS_FUNCTIONS)
        if (table.schema, table.name) not in known
    ]
    copies = [table for table in tables if any(library.matches(table) for library in LIBRARIES)]
    others = [table for table in tables if table not in copies and not _is_a_librarys(table, found)]
    defaults = await _plain_defaults(session, others)
    guesses = (guess(table, defaults[table.oid]) for table in others)
    return [*filter(None, guesses), *await _renamed_libraries(session, copies)]


def _is_a_librarys(table: Table, found: Found) -> bool:
    """Its logs, schedules and settings, which have the columns of a queue as often as not."""
    libraries = {library.name: library for library in LIBRARIES}
    for layout in (queue.layout for queue in found.queues):
        if (library := libraries.get(layout.kind)) and layout.table.schema == table.schema:
            if library.owns_schema and table.schema != "public":
                return True
            if table.name.startswith(layout.table.name.rsplit("_", 1)[0] + "_"):
                return True
    return False


async def _plain_defaults(session: Session, tables: list[Table]) -> dict[int, dict[str, str]]:
    defaults: dict[int, dict[str, str]] = defaultdict(dict)
    query = _DEFAULTS.format(oids=oid_array(table.oid for table in tables))
    for oid, column, expression in await session.read(query, lambda *values: values):
        if word := re.match(r"'([\w -]+)'::", expression):
            defaults[oid][column] = word[1]
    return defaults


async def _renamed_libraries(session: Session, tables: list[Table]) -> list[Candidate]:
    """Those that would be counted if the config listed them, which leaves out archives."""
    entries = [
        QueueEntry(table.schema, table.name, kind=next(lib.name for lib in LIBRARIES if lib.matches(table)))
        for table in tables
    ]
    why = "It has the columns of {}'s job table. List it if workers use it, but not if it is a copy."
    listed = await find_queues(session, entries, discover=False)
    return [
        Candidate(queue.layout.table, why.format(queue.layout.kind), queue.entry) for queue in listed.queues
    ]

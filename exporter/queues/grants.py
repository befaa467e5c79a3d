"""The least privileges that reading a layout takes."""

from collections.abc import Iterator
from itertools import pairwise

from exporter.db.quoting import identifier
from exporter.queues.catalog import Table
from exporter.queues.layout import Layout
from exporter.sql_lexer import code_tokens, dotted_names


def _statements(layout: Layout) -> Iterator[str]:
    yield from filter(None, (layout.probe, layout.paused))
    for tally in layout.tallies:
        parts = (tally.joins, tally.where, tally.queue, tally.since, tally.since_as_time)
        yield " ".join(filter(None, (tally.table.sql, tally.alias, *parts)))


def _columns_read(layout: Layout, table: Table) -> list[str]:
    """Those named after one of the table's aliases, or bare in a statement that reads it."""
    words = set()
    for statement in _statements(layout):
        paths = [name.parts for name in dotted_names(code_tokens(statement))]
        if aliases := {after[0] for path, after in pairwise(paths) if path == (table.schema, table.name)}:
            words |= {path[-1] for path in paths if len(path) == 1 or path[-2] in aliases}
    # Even count(*) needs one column.
    return [column for column in table.columns if column in words] or list(table.columns)[:1]


def grants(layout: Layout, role: str) -> list[str]:
    """By column, so that payloads stay unreadable."""
    to_role = f"TO {identifier(role)};"
    schemas = dict.fromkeys(table.schema for table in layout.read_tables)
    return [schema_grant(schema, role) for schema in schemas] + [
        f"GRANT SELECT ({', '.join(map(identifier, _columns_read(layout, table)))}) ON {table.sql} {to_role}"
        for table in layout.read_tables
    ]


def schema_grant(schema: str, role: str) -> str:
    return f"GRANT USAGE ON SCHEMA {identifier(schema)} TO {identifier(role)};"


def row_security_grant(role: str) -> str:
    """A policy would not do: we cannot know that it shows every row."""
    return f"ALTER ROLE {identifier(role)} BYPASSRLS;"


def monitor_grant(role: str) -> str:
    return f"GRANT pg_monitor TO {identifier(role)};"

"""The least privileges that reading a layout takes."""

import re

from exporter.db.quoting import identifier
from exporter.queues.catalog import Table
from exporter.queues.layout import Layout


def _columns_read(layout: Layout, table: Table) -> list[str]:
    parts = [layout.probe, layout.paused]
    for tally in layout.tallies:
        parts += [tally.where, tally.queue, tally.since, tally.since_as_time, tally.joins]
    sql = re.sub(r"'[^']*'", " ", " ".join(filter(None, parts)))
    words = {
        word[1:-1].replace('""', '"') if word.startswith('"') else word.lower()
        for word in re.findall(r'"(?:[^"]|"")+"|[\w$]+', sql)
    }
    # Even count(*) needs one column.
    return [column for column in table.columns if column in words] or list(table.columns)[:1]


def grants(layout: Layout, role: str) -> list[str]:
    """By column, so that payloads stay unreadable."""
    to_role = f"TO {identifier(role)};"
    schemas = dict.fromkeys(table.schema for table in layout.read_tables)
    return [f"GRANT USAGE ON SCHEMA {identifier(schema)} {to_role}" for schema in schemas] + [
        f"GRANT SELECT ({', '.join(map(identifier, _columns_read(layout, table)))}) ON {table.sql} {to_role}"
        for table in layout.read_tables
    ]


def row_security_grant(role: str) -> str:
    """A policy would not do: we cannot know that it shows every row."""
    return f"ALTER ROLE {identifier(role)} BYPASSRLS;"


def monitor_grant(role: str) -> str:
    return f"GRANT pg_monitor TO {identifier(role)};"

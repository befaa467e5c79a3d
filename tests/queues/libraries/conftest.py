from pathlib import Path

import pytest

from exporter.db.quoting import identifier
from exporter.queues.layout import State
from lab.library_checks import multiply

TABLES = Path(__file__).with_name("tables")

FINISHED = {
    "procrastinate": "j.status = 'succeeded'",
    "pg_boss": "j.state = 'completed'",
    "river": "j.state = 'completed'",
    "oban": "j.state = 'completed'",
    "good_job": "j.finished_at IS NOT NULL AND j.error IS NULL",
    "que": "j.finished_at IS NOT NULL",
    "django_tasks_db": "j.status = 'SUCCESSFUL'",
    "dbos": "j.status = 'SUCCESS'",
}


@pytest.fixture(scope="session")
def install():
    """Runs a file of tables/ in a new schema. Its times are relative to the start of the transaction."""

    def run(connection, name, schema):
        connection.execute(f"""
            CREATE OR REPLACE FUNCTION public.ago(span interval) RETURNS timestamptz LANGUAGE sql
              AS 'SELECT now() - span';
            CREATE OR REPLACE FUNCTION public.utc_ago(span interval) RETURNS timestamp LANGUAGE sql
              AS $$SELECT (now() - span) AT TIME ZONE 'UTC'$$;
            CREATE SCHEMA IF NOT EXISTS {identifier(schema)};
            SET search_path = {identifier(schema)}, public;
            {(TABLES / f"{name}.sql").read_text()}""")

    return run


@pytest.fixture(scope="session")
def grow():
    """Adds ready jobs to one queue, and as many finished ones where the library keeps those."""

    def add(database, layout, copies, with_finished=True):
        ready = next(tally for tally in layout.tallies if tally.state is State.READY)
        if with_finished and (finished := FINISHED.get(layout.kind)):
            multiply(database, ready.table.sql, finished, copies)
        in_emails = f" AND {ready.queue} = 'emails'" if ready.queue and not ready.joins else ""
        multiply(database, ready.table.sql, ready.where + in_emails, copies)
        database.execute(f"VACUUM ANALYZE {ready.table.sql}")

    return add

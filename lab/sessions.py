"""Statements that are meant to block, and ways to see what the server's sessions are doing."""

from collections.abc import Iterator
from contextlib import contextmanager

from lab.postgres import PROVIDER, Database, Postgres
from lab.process import wait_until


@contextmanager
def blocked(database: Database, statement: str, wait_event: str, name: str = "blocked") -> Iterator[int]:
    """Sends a statement without reading its answer, and yields its pid once it waits on that event."""
    connection = database.connect(application_name=name)
    pid = connection.info.backend_pid
    own_row = f"FROM pg_stat_activity WHERE pid = {pid}"
    try:
        connection.pgconn.send_query(statement.encode())
        connection.pgconn.flush()
        wait_until(
            lambda: database.server.execute(f"SELECT 1 {own_row} AND wait_event = '{wait_event}'"), wait_event
        )
        yield pid
    finally:
        database.server.execute(f"SELECT pg_terminate_backend(pid) {own_row}")
        connection.close()
        wait_until(lambda: not database.server.execute(f"SELECT 1 {own_row}"), "the session to end")


@contextmanager
def missing_synchronous_standby(server: Postgres) -> Iterator[None]:
    """Only sessions that turn synchronous_commit on wait for it."""

    def set_names(names: str) -> None:
        server.configure(synchronous_standby_names=names, synchronous_commit="local")
        wait_until(lambda: server.execute("SHOW synchronous_standby_names") == [(names,)], "the reload")
        # The checkpointer passes the setting on, and has read it by the time it finishes one.
        server.execute("CHECKPOINT")

    set_names("missing")
    try:
        yield
    finally:
        set_names("")


def exporter_pids(server: Postgres) -> list[int]:
    query = (
        "SELECT pid FROM pg_stat_activity WHERE application_name = 'pg-queue-exporter' ORDER BY backend_start"
    )
    return [pid for (pid,) in server.execute(query, user=PROVIDER)]

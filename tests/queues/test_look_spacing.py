import asyncio
import time
from types import SimpleNamespace

from exporter.config.connection import Connection, Secret
from exporter.config.model import Server
from exporter.db.session import Session
from exporter.queues.evidence import investigator
from exporter.queues.recognition import find_queues
from lab.process import wait_until


def test_a_large_table_that_shows_nothing_new_is_looked_at_less_often(database, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    now = time.monotonic()
    monkeypatch.setattr(investigator, "time", clock)
    for name, rows in (("large_outbox", 20_000), ("small_outbox", 10)):
        database.execute(
            f"CREATE TABLE {name} (id int, created_at timestamptz DEFAULT now(), status text DEFAULT 'NEW');"
            f"INSERT INTO {name} (id) SELECT generate_series(1, {rows}); ANALYZE {name}"
        )
    session = Session(Server(Connection(Secret("the test", database.dsn("monitor")))), None)
    memory = investigator.Investigator(looks_apart=10)

    def with_failed_jobs(seconds, change=""):
        nonlocal now
        now += seconds
        if change:
            writes = "SELECT sum(n_tup_upd) FROM pg_stat_user_tables"
            before = database.value(writes)
            database.execute(f"UPDATE large_outbox SET {change}; UPDATE small_outbox SET {change}")
            wait_until(lambda: database.value(writes) == before + 20_010, "the statistics")
        found = runner.run(find_queues(session, (), True, memory))
        return [queue.layout.table.name for queue in found.queues if queue.entry.failed]

    with asyncio.Runner() as runner:
        assert with_failed_jobs(0) == with_failed_jobs(11, "id = id") == []
        assert with_failed_jobs(11, "status = 'DEAD'") == ["small_outbox"]
        assert with_failed_jobs(90) == ["large_outbox", "small_outbox"]
        runner.run(session.close())

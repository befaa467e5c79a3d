import asyncio

import psycopg
import pytest

from exporter.config.connection import Connection, Secret
from exporter.config.model import Server
from exporter.db import plans
from exporter.db.errors import ReadingError, Reason
from exporter.db.session import Session
from lab.pgbouncer import pgbouncer

KEPT = "SELECT count(*) FROM pg_prepared_statements"


def in_session(dsn, scene):
    async def run():
        session = Session(Server(Connection(Secret("the test", dsn))), None)
        try:
            await scene(session)
        finally:
            await session.close()

    asyncio.run(run())


async def thrice(session, query):
    return [value for _ in range(3) for value in await session.read(query, int)]


def test_a_kept_plan_reads_the_present_and_outlasts_errors(queue):
    size = "SELECT sign(pg_relation_size('public.jobs'))::int"

    async def scene(session):
        assert await thrice(session, size) == [0, 0, 0]
        assert await session.read(f"{KEPT} WHERE statement ~ 'AS SELECT [s]ign'", int) != [0]
        queue.execute("INSERT INTO jobs DEFAULT VALUES")
        assert await session.read(size, int) == [1]
        with queue.connect() as holder:
            holder.execute("BEGIN; LOCK jobs")
            for query in [size, *[f"{size} + 1"] * 4]:
                with pytest.raises(ReadingError) as failure:
                    await session.read(query, int, wait_for_locks=False)
                assert failure.value.reason is Reason.LOCK_TIMEOUT
        assert await thrice(session, f"{size} + 1") == [2, 2, 2]
        await session.read_table("DEALLOCATE ALL; SELECT 1", int)
        assert await thrice(session, size) == [1, 1, 1]
        assert await thrice(session, KEPT) == [0, 0, 0]

    in_session(queue.dsn("monitor"), scene)


def test_plans_are_few_and_renewed(database, monkeypatch):
    async def scene(session):
        for number in range(60):
            assert await thrice(session, f"SELECT {number}") == [number] * 3
        assert await session.read(KEPT, int) == [40]
        now = plans.time.monotonic
        monkeypatch.setattr(plans, "time", type("Later", (), {"monotonic": lambda: now() + 601}))
        [kept] = await session.read(KEPT, int)
        assert kept <= 2

    in_session(database.dsn("monitor", options="-c default_transaction_isolation=serializable"), scene)


def test_no_plan_is_left_on_a_pooler_s_connection(database):
    async def scene(session):
        assert await thrice(session, "SELECT 7") == [7, 7, 7]

    with pgbouncer(database.server, pool_size=1) as port:
        dsn = f"host=127.0.0.1 port={port} user=monitor dbname={database.name}"
        in_session(dsn, scene)
        with psycopg.connect(dsn, autocommit=True) as neighbour:
            assert neighbour.execute(KEPT).fetchone() == (0,)

"""One table's trouble is its own, however many tables have it and however few connections are left."""

from contextlib import ExitStack, suppress

import psycopg
import pytest

from lab.exporter import Exporter
from lab.postgres import Postgres
from lab.process import wait_until
from lab.sessions import exporter_pids
from lab.workload import REFERENCE_QUEUE

SLOW_WHEN_FULL = {"table": "jobs", "pending": "status = 'pending' AND pg_sleep(0.3) IS NOT NULL"}


@pytest.fixture
def no_slot_left():
    with Postgres({"max_connections": 10, "max_wal_senders": 0}) as server, ExitStack() as stack:
        database = server.create_database("app")
        database.execute(REFERENCE_QUEUE + "CREATE TABLE other (LIKE jobs INCLUDING ALL)")
        config = {"queues": [SLOW_WHEN_FULL], "table_budget": "10s"}
        exporter = stack.enter_context(Exporter(database.dsn("monitor"), config=config))
        exporter.after_polls(2)
        admin = stack.enter_context(database.connect(application_name="migration"))
        with suppress(psycopg.OperationalError):
            for _ in range(10):
                stack.enter_context(database.connect("monitor"))
        held = exporter_pids(server)
        yield exporter, admin
        assert exporter_pids(server) == held
        assert len(held) == 2


def test_a_locked_table_is_read_over_the_connections_already_held(no_slot_left):
    exporter, admin = no_slot_left
    admin.execute("INSERT INTO other DEFAULT VALUES")
    admin.execute("BEGIN; LOCK jobs")
    exporter.wait_for(lambda m: m.series("table_lock_holder_info", relname="jobs", holder="migration"))
    assert exporter.after_polls(3).get("jobs", relname="other", state="ready") == 1
    admin.execute("COMMIT")
    metrics = exporter.wait_for(lambda m: m.get("jobs", relname="jobs", state="ready") == 0)
    assert metrics.series("collector_errors_total", reason="connection") == []


def test_a_slow_table_is_read_over_the_connections_already_held(no_slot_left):
    exporter, admin = no_slot_left
    for ready in (1, 2):
        admin.execute("INSERT INTO jobs DEFAULT VALUES; INSERT INTO other DEFAULT VALUES")
        metrics = exporter.wait_for(
            lambda m, ready=ready: [s.value for s in m.series("jobs", state="ready")] == [ready, ready]
        )
    assert metrics.series("collector_errors_total") == []


def test_with_all_databases_those_with_queues_keep_their_connection_until_one_is_dropped():
    with Postgres() as server, ExitStack() as stack:
        for name in ("a_blog", "a_shop", "a_wiki"):
            server.create_database(name)
        database = server.create_database("app")
        database.execute(REFERENCE_QUEUE)
        config = {"databases": "all", "max_connections": 4}
        exporter = stack.enter_context(Exporter(server.dsn(user="monitor"), config=config))
        exporter.after_polls(2)
        with database.connect() as admin:
            admin.execute("ALTER ROLE monitor CONNECTION LIMIT 0")
            admin.execute("INSERT INTO jobs DEFAULT VALUES")
            metrics = exporter.after_polls(6)
        assert metrics.get("database_up", datname="a_blog") == 0
        assert metrics.get("jobs", state="ready") == 1, exporter.log
        server.execute("DROP DATABASE app")
        assert exporter.after_polls().series("database_up", datname="app") == []


@pytest.mark.slow
def test_with_200_of_1000_tables_locked_the_other_800_are_read():
    with Postgres({"max_locks_per_transaction": 256}) as server:
        database = server.create_database("app")
        tenants = [f"tenant_{number}" for number in range(1000)]
        locked, free = tenants[::5], [name for name in tenants if int(name[7:]) % 5]
        database.execute(REFERENCE_QUEUE)
        database.execute(";".join(f"CREATE TABLE {name} (LIKE jobs INCLUDING ALL)" for name in tenants))
        # Waiting for each in turn would take over an hour.
        config = {"lock_timeout": "20s", "statement_timeout": "25s", "client_deadline": "30s"}
        with (
            Exporter(database.dsn("monitor"), config=config, poll_interval="2s") as exporter,
            database.connect() as locker,
        ):
            exporter.after_polls()
            locker.execute(f"BEGIN; LOCK {', '.join(locked)}")
            database.execute(";".join(f"INSERT INTO {name} DEFAULT VALUES" for name in free))
            metrics = exporter.after_polls(2)
            assert len(exporter_pids(server)) <= 3
    assert {s.labels["relname"] for s in metrics.series("jobs", state="ready") if s.value == 1} == set(free)


def test_many_locked_tables_cost_one_lock_timeout_and_the_others_are_read(queue):
    tenants = [f"tenant_{number}" for number in range(40)]
    queue.execute(";".join(f"CREATE TABLE {name} (LIKE jobs INCLUDING ALL)" for name in tenants))
    locked = tenants[:30]
    # Waiting for each in turn would take ten minutes, and no poll would end before the test gives up.
    config = {"lock_timeout": "20s", "statement_timeout": "25s", "client_deadline": "30s"}
    with Exporter(queue.dsn("monitor"), config=config) as exporter, queue.connect() as locker:
        exporter.after_polls()
        locker.execute(f"BEGIN; LOCK {', '.join(locked)}")
        queue.execute(";".join(f"INSERT INTO {name} DEFAULT VALUES" for name in tenants[30:]))
        metrics = exporter.after_polls(2)
        assert [metrics.get("jobs", relname=name, state="ready") for name in tenants[30:]] == [1] * 10
        assert len(exporter_pids(queue.server)) <= 3


def test_tables_that_stay_locked_are_named_and_then_left_alone(own_server):
    database = own_server.create_database("app")
    tenants = [f"tenant_{number}" for number in range(30)]
    database.execute(
        REFERENCE_QUEUE + ";".join(f"CREATE TABLE {t} (LIKE jobs INCLUDING ALL)" for t in tenants)
    )

    def refusals(metrics, table):
        return (
            metrics.get("collector_errors_total", collector="depth", reason="lock_timeout", relname=table)
            or 0
        )

    with Exporter(database.dsn("monitor")) as exporter, database.connect(application_name="ddl") as locker:
        exporter.after_polls()
        locker.execute(f"BEGIN; LOCK {', '.join(tenants)}")
        named = exporter.wait_for(lambda m: len(m.series("table_lock_holder_info", holder="ddl")) == 30)
        # A reading that began before the holder was known still takes its one timeout.
        first = exporter.wait_for(lambda m: all(refusals(m, t) > refusals(named, t) for t in tenants))
        assert len(first.series("jobs", state="ready")) == 1
        before = own_server.process.log.count("due to lock timeout")
        assert before > 0
        exporter.after_polls(5)
        timeouts = own_server.process.log.count("due to lock timeout") - before
        assert timeouts <= exporter.scrape().get("polls_total") - first.get("polls_total") + 2
        locker.execute("COMMIT")
        metrics = exporter.after_polls(2)
    assert (len(metrics.series("jobs", state="ready")), metrics.failing()) == (31, set())


def test_a_reading_that_is_not_renewed_expires_and_is_counted(queue):
    names = [f"slow_{number}" for number in range(14)]
    queue.execute(";".join(f"CREATE TABLE {name} (LIKE jobs INCLUDING ALL)" for name in names))
    queue.execute(";".join(f"INSERT INTO {name} DEFAULT VALUES" for name in names))
    config = {
        "queues": [{"table": name, "pending": "pg_sleep(0.5) IS NOT NULL"} for name in names],
        "statement_timeout": "900ms",
        "client_deadline": "1s",
        "table_budget": "10s",
    }

    def still_expired(metrics):
        expired = metrics.series("collector_errors_total", collector="depth", reason="expired")
        tables = (sample.labels["relname"] for sample in expired)
        return [t for t in tables if metrics.get("collector_success", collector="depth", relname=t) == 0]

    with Exporter(queue.dsn("monitor"), config=config) as exporter:
        # No wait_for: the readings expire before the first poll ends.
        metrics = wait_until(
            lambda: still_expired(m := exporter.scrape()) and m, "a reading to expire", pause=0.1
        )
    table = still_expired(metrics)[0]
    assert metrics.series("jobs", relname=table) == []

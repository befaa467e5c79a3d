"""Every library on minimal tables, all in one database, each in an awkwardly named schema of its own."""

import time
from types import SimpleNamespace
from typing import NamedTuple

import pytest
import yaml

from exporter.collectors.depth import queries
from exporter.db.quoting import literal, qualified
from lab.exporter import collect
from lab.library_checks import (
    discover,
    jobs,
    layouts,
    least_role,
    multiply,
    ready_counts_are_indexed,
    series_names,
)
from lab.postgres import PROVIDER

EMAILS = {"ready": 3, "scheduled": 1, "retrying": 1, "running": 1, "failed": 1}
USUAL = {"emails": EMAILS, "reports": {"ready": 1}}
NO_RETRIES = USUAL | {"emails": {state: n for state, n in EMAILS.items() if state != "retrying"}}
HELD = {"held": {"blocked": 1}}
PAUSED = {"paused": {"blocked": 1}}
UNPROMOTED = {"unpromoted": {"overdue": 2}}


class Case(NamedTuple):
    kind: str
    table: str
    payload: str
    jobs: dict
    side_tables: tuple = ()


CASES = {
    "procrastinate": Case(
        "procrastinate",
        "procrastinate_jobs",
        "args",
        USUAL | {"held": {"blocked": 3}},
        ("procrastinate_events",),
    ),
    "pgqueuer": Case("pgqueuer", "shop_pgqueuer", "payload", USUAL, ("shop_pgqueuer_log",)),
    "pg_boss_9": Case("pg_boss", "job", "data", USUAL),
    "pg_boss_10": Case("pg_boss", "job", "data", USUAL | HELD),
    "pg_boss_12": Case("pg_boss", "job", "data", USUAL | HELD | PAUSED),
    "graphile_worker_13": Case("graphile_worker", "jobs", "payload", USUAL | HELD, ("job_queues",)),
    "graphile_worker_16": Case(
        "graphile_worker", "_private_jobs", "payload", USUAL | HELD, ("_private_job_queues",)
    ),
    "river": Case(
        "river",
        "river_job",
        "args",
        USUAL | HELD | PAUSED | UNPROMOTED | {"soon": {"scheduled": 1, "retrying": 1}},
    ),
    "oban": Case("oban", "oban_jobs", "args meta", USUAL | HELD | PAUSED | UNPROMOTED),
    "solid_queue": Case(
        "solid_queue",
        "solid_queue_jobs",
        "arguments",
        NO_RETRIES | HELD | PAUSED | UNPROMOTED,
        tuple(f"solid_queue_{state}_executions" for state in ("ready", "claimed", "scheduled", "blocked")),
    ),
    "good_job": Case(
        "good_job",
        "good_jobs",
        "serialized_params",
        USUAL | PAUSED | {"held": {"blocked": 2}},
        ("good_job_executions",),
    ),
    "que": Case("que", "que_jobs", "args", USUAL),
    "delayed_job": Case(
        "delayed_job", "shop_delayed_jobs", "handler last_error", USUAL | {"(none)": {"ready": 1}}
    ),
    "pgmq": Case("pgmq", "q_emails", "message", {"q_emails": {"ready": 3, "scheduled": 1, "running": 1}}),
    "django_tasks_db": Case(
        "django_tasks_db", "django_tasks_database_dbtaskresult", "args_kwargs", NO_RETRIES
    ),
    "dbos": Case("dbos", "workflow_status", "inputs", NO_RETRIES | UNPROMOTED),
}
each_library = pytest.mark.parametrize("name", CASES)


def schema(name):
    return f"""It's "{name}" {{}} %s;"""


@pytest.fixture(scope="module")
def filled(server, install):
    database = server.create_database("minimal_tables")
    database.execute("ALTER DATABASE minimal_tables SET timezone = 'Asia/Shanghai'")
    started = time.time()
    with database.connect() as worker, database.connect() as bystander:
        for name in CASES:
            install(worker, name, schema(name))
        bystander.execute("SELECT pg_advisory_lock(1)")  # Not a Que worker, so job 1 stays ready.
        metrics = collect(database.dsn(PROVIDER))
        seconds = time.time() - started + 1
        yield SimpleNamespace(database=database, metrics=metrics, seconds=seconds, layouts=layouts(database))
    database.drop()


@pytest.fixture(scope="module")
def role(filled):
    return least_role(filled.database)


def test_no_reading_fails(filled):
    assert filled.metrics.get("up") == 1
    assert filled.metrics.failing() == set()


@each_library
def test_jobs_by_queue_and_state(filled, name):
    assert jobs(filled.metrics, schemaname=schema(name), relname=CASES[name].table) == CASES[name].jobs


@each_library
def test_ages_run_from_when_a_job_came_due_or_started(filled, name):
    for queue, counts in CASES[name].jobs.items():
        labels = {"schemaname": schema(name), "queue": queue}
        ready = filled.metrics.get("oldest_ready_age_seconds", **labels)
        running = filled.metrics.get("oldest_running_age_seconds", **labels)
        waited = 600 if queue in ("emails", "q_emails", "unpromoted") else 0
        ran = 300 if "running" in counts else 0
        assert waited <= ready <= waited + filled.seconds, queue
        assert ran <= running <= ran + filled.seconds, queue


@each_library
def test_tables_that_churn_are_watched_and_archives_are_not(filled, name):
    case, labels = CASES[name], {"schemaname": schema(name)}
    tables = {case.table, *case.side_tables}
    assert {
        s.labels["relname"] for s in filled.metrics.series("table_info", kind=case.kind, **labels)
    } == tables
    assert {s.labels["relname"] for s in filled.metrics.series("table_dead_tuples", **labels)} == tables
    assert filled.metrics.get("claim_probe_buffers", relname=case.table, **labels) > 0


def test_discover_lists_each_and_suggests_none_of_their_other_tables(filled):
    report = discover(filled.database.dsn())
    listed = {entry["table"]: entry["kind"] for entry in yaml.safe_load(report)["queues"]}
    assert listed == {qualified(schema(name), case.table): case.kind for name, case in CASES.items()}
    assert "CANDIDATE" not in report


def test_the_printed_grants_get_all_that_a_superuser_gets(filled, role):
    metrics = collect(filled.database.dsn(role))
    assert series_names(metrics) == series_names(filled.metrics)
    for name, case in CASES.items():
        assert jobs(metrics, schemaname=schema(name)) == case.jobs


@each_library
def test_the_printed_grants_leave_payloads_unreadable(filled, role, name):
    table = literal(qualified(schema(name), CASES[name].table))
    for column in CASES[name].payload.split():
        assert not filled.database.value(
            f"SELECT has_column_privilege('{role}', {table}, '{column}', 'SELECT')"
        )


@pytest.fixture(scope="module")
def grown(server, install, grow):
    database = server.create_database("grown_tables")
    with database.connect() as connection:
        for name in CASES:
            install(connection, name, schema(name))
    found = {layout.table.schema: layout for layout in layouts(database)}
    for layout in found.values():
        grow(database, layout, 10_000)
    yield SimpleNamespace(database=database, layouts=found, metrics=collect(database.dsn()))
    database.drop()


@each_library
def test_the_probe_reads_only_the_head_of_a_long_queue(grown, name):
    assert (
        sum(counts.get("ready", 0) for counts in jobs(grown.metrics, schemaname=schema(name)).values())
        > 10_000
    )
    assert grown.metrics.get("claim_probe_buffers", schemaname=schema(name)) < 30


# Every row of Solid Queue's ready table is counted, so no index could narrow that down.
@pytest.mark.parametrize("name", [name for name in CASES if name != "solid_queue"])
def test_the_librarys_own_indexes_serve_the_ready_count(grown, name):
    assert ready_counts_are_indexed(grown.database, grown.layouts[schema(name)])


@pytest.mark.parametrize("name", ["river", "oban", "que", "dbos", "pgqueuer", "pg_boss_9", "pg_boss_12"])
def test_the_probe_meets_dead_rows_in_a_queue_that_is_not_the_first(database, install, name):
    with database.connect() as connection, database.connect() as horizon_holder:
        install(connection, name, schema(name))
        [layout] = layouts(database)
        ready = layout.tallies[0]
        reports = f"{ready.queue} = 'reports' AND {ready.where}"
        horizon_holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        multiply(database, ready.table.sql, reports, 10_000)
        database.execute(f"DELETE FROM {ready.table.sql} j WHERE {reports}")
        [[[plan]]] = database.execute(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {layout.probe}")
    assert plan["Plan"]["Shared Hit Blocks"] > 50


@each_library
def test_the_queries_for_a_flood_agree_with_the_exact_ones(filled, name):
    [layout] = [layout for layout in filled.layouts if layout.table.schema == schema(name)]
    with filled.database.connect() as connection, connection.transaction():
        for tally in layout.tallies:
            exact = connection.execute(queries.exact(tally, (), 100)).fetchall()
            for by_page in (False, True):
                sampled = connection.execute(queries.sampled(tally, 1, by_page)).fetchall()
                assert {row[:2] for row in sampled if row[1]} == {(row[0], row[2]) for row in exact if row[2]}
            for queue, _, _, *times in exact if tally.since else ():
                assert connection.execute(queries.oldest(tally, queue)).fetchall() == [tuple(times)]


# An age that is looked up, a name that is joined, and partitions.
@pytest.mark.libraries
@pytest.mark.parametrize("name", ["procrastinate", "graphile_worker_16", "pg_boss_12"])
def test_a_flood_hides_neither_its_age_nor_a_small_queue(database, install, grow, name):
    with database.connect() as connection:
        install(connection, name, schema(name))
        grow(database, *layouts(database), 400_000, with_finished=False)
        metrics = collect(database.dsn())
    assert metrics.failing() == set()
    counts, expected = jobs(metrics), dict(CASES[name].jobs)
    assert metrics.get("jobs_estimated", queue="emails", state="ready") == 1
    assert counts.pop("emails") == expected.pop("emails") | {"ready": pytest.approx(400_000, rel=0.1)}
    assert counts == expected
    assert metrics.get("oldest_ready_age_seconds", queue="emails") >= 600


def test_a_paused_queue_past_the_cap_on_names_is_still_blocked(database, install):
    with database.connect() as connection:
        install(connection, "river", "public")
    capped, whole = (collect(database.dsn("monitor"), config) for config in ({"max_queue_names": 1}, None))
    assert capped.series("jobs", queue="paused") == []
    for state in ("ready", "blocked"):
        totals = [
            sum(sample.value for sample in metrics.series("jobs", state=state)) for metrics in (capped, whole)
        ]
        assert totals[0] == totals[1] > 0

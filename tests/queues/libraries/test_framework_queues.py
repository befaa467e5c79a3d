"""The queues of PHP, Java, .NET and Python frameworks on minimal tables, each in an awkwardly named schema."""

import time
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest
import yaml

from exporter.collectors.depth import queries
from exporter.db.quoting import literal, qualified
from exporter.queues.libraries import LIBRARIES
from lab.exporter import collect
from lab.library_checks import discover, jobs, layouts, least_role, multiply, series_names
from lab.postgres import PROVIDER

REPORTS = {"reports": {"ready": 1}}
BUSY = {"ready": 3, "running": 1}
QUARTZ = BUSY | {"scheduled": 2, "blocked": 2, "failed": 1}
JOBRUNR = {"ready": 3, "overdue": 1, "scheduled": 2, "retrying": 1, "running": 2, "failed": 1}
HANGFIRE = {"overdue": 1, "scheduled": 1, "blocked": 1, "failed": 1}


class Case(NamedTuple):
    table: str
    jobs: dict
    ages: tuple = (600, 300)
    """Of the first queue's oldest ready and running job."""
    change: str = ""
    """Makes another version of the tables. The case's name is then the kind, a space and more."""


CASES = {
    "laravel": Case("shop_jobs", {"emails": BUSY | {"scheduled": 1, "retrying": 1, "failed": 1}} | REPORTS),
    "symfony_messenger": Case(
        "messenger_messages",
        {"emails": BUSY | {"scheduled": 1}, "failed": {"failed": 1}, "failed_reports": {"failed": 1}}
        | REPORTS,
    ),
    "quartz": Case("qrtz_triggers", {"emails": QUARTZ, "emails.net": QUARTZ}),
    "quartz triggers only": Case(
        "qrtz_triggers",
        {"emails.net": QUARTZ | {"ready": 2}},
        (600, 0),
        "DROP TABLE qrtz_fired_triggers, qrtz_scheduler_state; DELETE FROM qrtz_triggers WHERE sched_name = 'emails'",
    ),
    "db_scheduler": Case(
        "scheduled_tasks",
        {"emails": BUSY | {"scheduled": 1, "retrying": 1}, "lost": {"running": 1}} | REPORTS,
    ),
    "jobrunr": Case("shop_jobrunr_jobs", {"shop_jobrunr_jobs": JOBRUNR}),
    "hangfire": Case("job", {"emails": BUSY, "(none)": HANGFIRE} | REPORTS),
    "hangfire without zones": Case(
        "job",
        {"emails": BUSY, "(none)": HANGFIRE} | REPORTS,
        change="""
            ALTER TABLE state ALTER createdat TYPE timestamp USING createdat AT TIME ZONE 'UTC';
            ALTER TABLE jobqueue ALTER fetchedat TYPE timestamp USING fetchedat AT TIME ZONE 'UTC';
            ALTER TABLE server ALTER lastheartbeat TYPE timestamp USING lastheartbeat AT TIME ZONE 'UTC'""",
    ),
    "hangfire without states": Case(
        "job",
        {"emails": BUSY, "(none)": {"scheduled": 2, "blocked": 1, "failed": 1}} | REPORTS,
        (86400, 0),
        "DROP TABLE state, set, server",
    ),
    "spring_modulith": Case("event_publication", {"emails": BUSY | {"failed": 1}} | REPORTS),
    "spring_modulith 1": Case(
        "event_publication",
        {"emails": {"ready": 5}} | REPORTS,
        (86400, None),
        """DROP TABLE event_publication_archive;
           ALTER TABLE event_publication DROP status, DROP completion_attempts, DROP last_resubmission_date""",
    ),
    "django_q2": Case("django_q_ormq", {"emails": BUSY | {"failed": 1}} | REPORTS, (600, None)),
    "huey": Case(
        "huey_task",
        {"emails": {"ready": 3, "scheduled": 1}, "unpromoted": {"overdue": 1}} | REPORTS,
        (None, None),
    ),
    "huey on peewee": Case(
        "task",
        {"unpromoted": {"overdue": 1}, "emails": {"ready": 3, "scheduled": 1}} | REPORTS,
        (600, None),
        """ALTER TABLE huey_schedule ALTER timestamp TYPE bigint USING floor(timestamp * 1000);
           CREATE INDEX ON huey_task (priority DESC, id);
           ALTER TABLE huey_task RENAME TO task; ALTER TABLE huey_schedule RENAME TO schedule""",
    ),
    "huey recorded": Case(
        "huey_task",
        {"emails": BUSY | {"scheduled": 1}, "unpromoted": {"overdue": 1}} | REPORTS,
        (None, 300),
        """CREATE TABLE huey_event (id serial PRIMARY KEY, ts float8, queue text, task_id text, task text, signal text,
             duration float8, error text, args text);
           CREATE TABLE huey_inflight AS
           SELECT 'emails' AS queue, 'send' AS task, date_part('epoch', ago('5 min')) AS started""",
    ),
    "kombu": Case("kombu_message", {"emails": {"ready": 3}} | REPORTS, (None, None)),
}
each_case = pytest.mark.parametrize("name", CASES)

PAYLOADS_AND_ERRORS = (
    "payload exception body headers job_data task_data task_instance jobasjson invocationdata arguments data reason"
    " serialized_event args kwargs result error"
)


def kind(name):
    return name.split()[0]


def schema(name):
    return f"""It's "{name}" {{}} %s;"""


def fill(database, install):
    database.execute(f"ALTER DATABASE {database.name} SET timezone = 'Asia/Shanghai'")
    with database.connect() as connection:
        for name, case in CASES.items():
            install(connection, kind(name), schema(name))
            connection.execute(case.change)


@pytest.fixture(scope="module")
def filled(server, install):
    database = server.create_database("framework_queues")
    started = time.time()
    fill(database, install)
    metrics = collect(database.dsn(PROVIDER))
    yield SimpleNamespace(database=database, metrics=metrics, seconds=time.time() - started + 1)
    database.drop()


@pytest.fixture(scope="module")
def role(filled):
    return least_role(filled.database)


def by(filled, metric, name, label):
    return {s.labels[label]: s.value for s in filled.metrics.series(metric, schemaname=schema(name))}


def test_every_library_has_minimal_tables():
    tables = Path(__file__).with_name("tables")
    assert [library.name for library in LIBRARIES if not any(tables.glob(f"{library.name}*.sql"))] == []


def test_no_reading_fails(filled):
    assert filled.metrics.get("up") == 1
    assert filled.metrics.failing() == set()


@each_case
def test_jobs_by_queue_and_state(filled, name):
    assert jobs(filled.metrics, schemaname=schema(name), relname=CASES[name].table) == CASES[name].jobs


@each_case
def test_ages_run_from_when_a_job_came_due_or_started_and_are_absent_where_unknown(filled, name):
    queue = next(iter(CASES[name].jobs))
    for state, expected in zip(("ready", "running"), CASES[name].ages, strict=True):
        age = by(filled, f"oldest_{state}_age_seconds", name, "queue").get(queue)
        assert age is None if expected is None else expected <= age <= expected + filled.seconds, state


def test_discover_lists_each_and_suggests_none_of_their_other_tables(filled):
    report = discover(filled.database.dsn())
    listed = {entry["table"]: entry["kind"] for entry in yaml.safe_load(report)["queues"]}
    assert listed == {qualified(schema(name), case.table): kind(name) for name, case in CASES.items()}
    assert "CANDIDATE" not in report


def test_the_printed_grants_get_all_that_a_superuser_gets_but_no_payload_or_error(filled, role):
    metrics = collect(filled.database.dsn(role))
    assert series_names(filled.metrics) - series_names(metrics) == set()
    for name, case in CASES.items():
        assert jobs(metrics, schemaname=schema(name)) == case.jobs
    assert filled.database.execute(f"""
        SELECT DISTINCT has_column_privilege('{role}', attrelid, attnum, 'SELECT')
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid AND relkind = 'r' AND c.oid >= 16384
        WHERE attname = ANY(string_to_array({literal(PAYLOADS_AND_ERRORS)}, ' '))""") == [(False,)]


def test_workers_are_counted_only_where_an_idle_one_leaves_a_row(filled):
    one_each = {"alive": 1, "stale": 1}
    assert {name: found for name in CASES if (found := by(filled, "workers", name, "state"))} == {
        "quartz": {"alive": 2, "stale": 2},
        "jobrunr": one_each,
        "hangfire": one_each,
        "hangfire without zones": one_each,
    }


@pytest.mark.parametrize(
    ("name", "orphans"),
    [
        ("quartz", {"emails": 1, "emails.net": 1}),
        ("db_scheduler", {"lost": 1}),
        ("jobrunr", {"shop_jobrunr_jobs": 1}),
        ("hangfire", {"(none)": 1}),
    ],
)
def test_orphans(filled, name, orphans):
    assert {queue: n for queue, n in by(filled, "orphaned_jobs", name, "queue").items() if n} == orphans


@pytest.mark.parametrize(
    ("name", "task"),
    [("quartz", "digest"), ("db_scheduler", "emails"), ("hangfire", "digest"), ("django_q2", "digest")],
)
def test_only_a_recurring_job_that_should_have_run_is_overdue(filled, name, task):
    overdue = by(filled, "schedule_overdue_seconds", name, "task")
    assert overdue.keys() == {task}
    assert 600 <= overdue[task] <= 600 + filled.seconds


def test_the_queries_for_a_flood_agree_with_the_exact_ones(filled):
    with filled.database.connect() as connection, connection.transaction():
        for tally in (tally for layout in layouts(filled.database) for tally in layout.tallies):
            exact = connection.execute(queries.exact(tally, (), 100)).fetchall()
            sampled = connection.execute(queries.sampled(tally, 1, True)).fetchall()
            assert {row[:2] for row in sampled if row[1]} == {(row[0], row[2]) for row in exact if row[2]}
            for queue, _, _, *times in exact if tally.since else ():
                assert connection.execute(queries.oldest(tally, queue)).fetchall() == [tuple(times)]


@pytest.mark.slow
def test_the_probe_reads_only_the_head_of_a_long_queue(database, install):
    fill(database, install)
    for layout in layouts(database):
        ready = layout.tallies[0]
        multiply(database, ready.table.sql, ready.where, 10_000)
    database.execute("VACUUM ANALYZE")
    metrics = collect(database.dsn())
    assert metrics.failing() == set()
    for name in CASES:
        assert sum(s.value for s in metrics.series("jobs", schemaname=schema(name), state="ready")) > 10_000
    buffers = {s.labels["schemaname"]: s.value for s in metrics.series("claim_probe_buffers")}
    # Spring Modulith hands an event to its listener directly, so nothing claims.
    assert buffers.keys() == {schema(name) for name in CASES if kind(name) != "spring_modulith"}
    assert {name: n for name, n in buffers.items() if n >= 30} == {}

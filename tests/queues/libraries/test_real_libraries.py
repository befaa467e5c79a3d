"""Real libraries, filled through their own API by the programs in scripts/."""

import subprocess
import time
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from lab.exporter import collect
from lab.libraries import node, node_modules, python_environment
from lab.library_checks import discover, jobs, layouts, least_role, ready_counts_are_indexed, series_names
from lab.postgres import PROVIDER
from lab.tools import program_environment

pytestmark = pytest.mark.libraries

SCRIPTS = Path(__file__).with_name("scripts")

EMAILS = {"ready": 3, "scheduled": 1, "retrying": 1, "running": 1, "failed": 1}
USUAL = {"emails": EMAILS, "reports": {"ready": 1}}
NO_RETRIES = USUAL | {"emails": {state: n for state, n in EMAILS.items() if state != "retrying"}}
HELD, PAUSED, DEAD = ({name: {"blocked": 1}} for name in ("held", "paused", "dead"))


class Case(NamedTuple):
    kind: str
    version: str
    payload: str
    jobs: dict
    claim_is_like: str
    """Finds the claim, and only that, in pg_stat_statements, by other words than the exporter's."""


CASES = [
    Case("procrastinate", "", "args", USUAL | HELD, "%with candidate as%"),
    Case("pgqueuer", "", "payload", USUAL, "%select * from claimed%"),
    Case("oban", "", "args", USUAL | PAUSED | {"unpromoted": {"overdue": 1}}, "%attempt = oj.attempt%"),
    Case(
        "pgmq",
        "",
        "message",
        {"q_emails": {"ready": 3, "scheduled": 1, "running": 1}, "q_reports": {"ready": 1}},
        "select%pgmq.read(%",
    ),
    Case("django_tasks_db", "", "args_kwargs", NO_RETRIES, "select%order by%priority%for update%"),
    Case("dbos", "", "inputs", NO_RETRIES, "select%order by%priority%for update%"),
    Case("pg_boss", "9", "data", USUAL, "%from nextjob%"),
    Case("pg_boss", "10", "data", USUAL | DEAD, "%with next as%"),
    Case("pg_boss", "11", "data", USUAL | DEAD, "%with next as%"),
    Case("pg_boss", "12", "data", USUAL | DEAD | HELD | PAUSED, "%order by j.priority desc%"),
    Case("graphile_worker", "0.13", "payload", USUAL | HELD, "select%get_job(%"),
    Case("graphile_worker", "0.15", "payload", USUAL | HELD, "with j as%task_id = any%"),
    Case("graphile_worker", "0.16", "payload", USUAL | HELD, "with j as%task_id = any%"),
    Case("graphile_worker", "0.18", "payload", USUAL | HELD, "with j as%task_id = any%"),
]


def fill(case, database):
    [script] = SCRIPTS.glob(f"fill_{case.kind}.*")
    uri = f"postgresql://postgres@127.0.0.1:{database.server.port}/{database.name}"
    if script.suffix == ".py":
        command, variables = [python_environment(), script, uri], {}
    else:
        command, variables = [node(), script, uri, case.version], {"NODE_PATH": str(node_modules())}
    started = time.time()
    environment = program_environment(command[0]) | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stdout + done.stderr
    return started


@pytest.fixture(scope="module", params=CASES, ids=lambda case: case.kind + case.version)
def real(request, server):
    case = request.param
    database = server.create_database(f"real_{CASES.index(case)}")
    database.execute(
        f"""
        CREATE EXTENSION pg_stat_statements;
        ALTER DATABASE {database.name} SET pg_stat_statements.track = 'all';
        ALTER DATABASE {database.name} SET timezone = 'Asia/Shanghai'""",
        PROVIDER,
    )
    started = fill(case, database)
    metrics = collect(database.dsn())
    yield SimpleNamespace(case=case, database=database, metrics=metrics, seconds=time.time() - started)
    database.drop()


def test_jobs_by_queue_and_state(real):
    assert real.metrics.failing() == set()
    assert {s.labels["kind"] for s in real.metrics.series("table_info")} == {real.case.kind}
    assert jobs(real.metrics) == real.case.jobs


def test_ages_are_within_the_life_of_the_queue(real):
    for queue, counts in real.case.jobs.items():
        for metric, states in (("ready", {"ready", "overdue"}), ("running", {"running"})):
            age = real.metrics.get(f"oldest_{metric}_age_seconds", queue=queue)
            assert 0 < age < real.seconds if states & counts.keys() else age == 0, (queue, metric)


def test_each_claim_is_counted_once_and_nothing_else_is(real):
    claims = real.database.value(f"""
        SELECT sum(calls) FROM pg_stat_statements s JOIN pg_database d ON d.oid = s.dbid
        WHERE datname = current_database() AND query ILIKE '{real.case.claim_is_like}'
          AND query !~* '^\\s*(--|create|begin|explain|do\\M)'""")
    assert sum(s.value for s in real.metrics.series("claim_calls_total")) == claims > 0


def test_discover_suggests_none_of_its_other_tables(real):
    report = discover(real.database.dsn())
    assert f"kind: {real.case.kind}" in report
    assert "CANDIDATE" not in report


def test_the_printed_grants_get_all_that_a_superuser_gets_but_no_payload(real):
    role = least_role(real.database)
    metrics = collect(real.database.dsn(role))
    as_superuser = series_names(collect(real.database.dsn(PROVIDER)))
    # A job gains series once it has run for 10 s, which may be between two looks.
    assert series_names(metrics) <= as_superuser <= series_names(collect(real.database.dsn(role)))
    assert jobs(metrics) == real.case.jobs
    table = layouts(real.database)[0].table
    may_read = real.database.value(
        f"SELECT has_column_privilege('{role}', {table.oid}, '{real.case.payload}', 'SELECT')"
    )
    # pgmq itself opens its tables to pg_monitor.
    assert may_read == (real.case.kind == "pgmq")


def test_its_own_indexes_serve_the_ready_count_and_the_probe(real, grow, server):
    copy = server.create_database(f"{real.database.name}_grown", f"TEMPLATE {real.database.name}")
    layout = layouts(copy)[0]
    grow(copy, layout, 50_000)
    metrics = collect(copy.dsn())
    assert sum(counts.get("ready", 0) for counts in jobs(metrics).values()) > 50_000
    assert ready_counts_are_indexed(copy, layout)
    assert metrics.get("claim_probe_buffers", relname=layout.table.name) < 30
    copy.drop()

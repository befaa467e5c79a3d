"""Real libraries from Debian and PyPI, installed, filled and worked by the `run_*` programs in scripts/."""

import json
import time
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from lab.exporter import collect
from lab.libraries import run_with_framework
from lab.library_checks import discover, jobs, least_role, series_names
from lab.postgres import PROVIDER
from lab.process import wait_until
from lab.stepping import SteppedExporter

pytestmark = pytest.mark.libraries

REPORTS = {"reports": {"ready": 1}}
EMAILS = {"ready": 3, "scheduled": 1, "running": 1}
USUAL = {"emails": EMAILS | {"retrying": 1, "failed": 1}} | REPORTS
HUEY = {"emails": {"ready": 3, "scheduled": 1}} | REPORTS


class Case(NamedTuple):
    kind: str
    jobs: dict
    ages: tuple
    """The states whose oldest job has a known age."""
    claim_is_like: str
    """Finds the claim, and only that, in pg_stat_statements, by other words than the exporter's."""
    options: tuple = ()


BOTH = ("ready", "running")
CASES = {
    "laravel": Case("laravel", USUAL, BOTH, "select%reserved_at%order by%"),
    "symfony": Case(
        "symfony_messenger",
        {"emails": EMAILS, "failed": {"failed": 1}} | REPORTS,
        BOTH,
        "select m.%order by%",
    ),
    "delayed_job": Case("delayed_job", USUAL, BOTH, "update%order by priority%"),
    "quartz": Case(
        "quartz", {"emails": EMAILS | {"blocked": 2, "failed": 1}}, BOTH, "select%priority from%or (misfire%"
    ),
    "django_q2": Case(
        "django_q2",
        {"emails": {"ready": 3, "running": 1, "failed": 1}} | REPORTS,
        ("ready",),
        'select%"payload"%limit%',
    ),
    "huey": Case("huey", HUEY, (), "delete%order by priority%"),
    "huey_stats": Case(
        "huey", {"emails": EMAILS} | REPORTS, ("running",), "delete%order by priority%", ("stats",)
    ),
    "huey_peewee": Case("huey", HUEY, (), 'select%order by%"priority"%', ("peewee",)),
    "kombu": Case("kombu", {"emails": {"ready": 3}} | REPORTS, (), "select%visible !=%"),
}


def run(case, database, step):
    [script] = Path(__file__).with_name("scripts").glob(f"run_{case.kind}.*")
    return run_with_framework(script, str(database.server.port), database.name, step, *case.options)


@pytest.fixture(scope="module", params=CASES)
def real(request, server):
    case = CASES[request.param]
    database = server.create_database(f"real_{request.param}")
    database.execute(f"""
        CREATE EXTENSION pg_stat_statements;
        ALTER DATABASE {database.name} SET timezone = 'Asia/Shanghai'""")
    started = time.time()
    run(case, database, "install")
    run(case, database, "fill")
    metrics = collect(database.dsn(PROVIDER))
    yield SimpleNamespace(case=case, database=database, metrics=metrics, seconds=time.time() - started + 1)
    database.drop()


def test_jobs_by_queue_and_state(real):
    assert real.metrics.failing() == set()
    assert {s.labels["kind"] for s in real.metrics.series("table_info")} == {real.case.kind}
    assert jobs(real.metrics) == real.case.jobs


def test_ages_are_within_the_life_of_the_queue_or_absent(real):
    for state in BOTH:
        age = real.metrics.get(f"oldest_{state}_age_seconds", queue="emails")
        assert 0 < age < real.seconds if state in real.case.ages else age is None, state


def test_each_claim_is_counted_once_and_nothing_else_is(real):
    claims = real.database.value(f"""
        SELECT sum(calls) FROM pg_stat_statements s JOIN pg_database d ON d.oid = s.dbid
        WHERE datname = current_database() AND query ILIKE '{real.case.claim_is_like}'""")
    assert sum(s.value for s in real.metrics.series("claim_calls_total")) == claims > 0


def test_discover_suggests_none_of_its_other_tables(real):
    report = discover(real.database.dsn())
    assert f"kind: {real.case.kind}" in report
    assert "CANDIDATE" not in report


def test_the_printed_grants_get_all_that_a_superuser_gets(real):
    metrics = collect(real.database.dsn(least_role(real.database)))
    assert series_names(real.metrics) - series_names(metrics) == set()
    assert jobs(metrics) == real.case.jobs


def counters(metrics):
    found = {s.labels["outcome"]: s.value for s in metrics.series("attempts_total", queue="emails")}
    found["enqueued"] = metrics.get("jobs_enqueued_total", queue="emails")
    return {event: count for event, count in found.items() if count}


@pytest.mark.parametrize("name", ["django_q2", "huey_stats", "kombu"])
def test_the_counters_equal_the_workers_own_tally(database, name):
    run(CASES[name], database, "install")
    with SteppedExporter(database, {"poll_interval": "1s"}, least_role(database)) as exporter:
        for _ in range(3):
            exporter.poll()
        tally = json.loads(run(CASES[name], database, "work"))
        assert sum(tally.values()) >= 40
        wait_until(
            lambda: sum(counters(exporter.poll()).values()) >= sum(tally.values()), "the counters", pause=0.5
        )
        time.sleep(2)
        assert counters(exporter.poll()) == tally


def test_a_quartz_node_that_was_killed_goes_stale_and_its_job_is_an_orphan(database):
    for step in ("install", "fill"):
        run(CASES["quartz"], database, step)
    with SteppedExporter(database, user=least_role(database)) as exporter:
        wait_until(lambda: exporter.poll().get("orphaned_jobs", queue="emails") == 1, "the orphan", pause=0.5)
        metrics = exporter.poll()
    assert {s.labels["state"]: s.value for s in metrics.series("workers")} == {"alive": 0, "stale": 1}
    assert metrics.get("oldest_running_info", task="Hang") == 1

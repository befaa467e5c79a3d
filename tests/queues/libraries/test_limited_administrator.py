"""As on a managed server: the administrator owns the tables, and is no superuser."""

import psycopg
import pytest

from lab.library_checks import discover, jobs, printed_sql
from lab.postgres import PROVIDER
from lab.stepping import SteppedExporter
from lab.workload import REFERENCE_QUEUE

PATIENT = {"table_budget": "60s"}


def figures(exporter):
    """What is counted and what is left out, after enough polls for the readings that compare two."""
    exporter.poll()
    metrics = exporter.poll()
    assert metrics.failing() == set()
    return {
        "jobs": {
            schema: jobs(metrics, schemaname=schema) for schema in ("graphile_worker", "river", "public")
        },
        "collectors": {tuple(sorted(s.labels.items())) for s in metrics.series("collector_success")},
        "omissions": {(place, omission.what) for place, omission in exporter.snapshot.omissions},
    }


def test_the_administrator_can_run_what_discover_prints_and_then_everything_works(own_server, install):
    database = own_server.create_database("app")
    database.execute("CREATE EXTENSION pg_stat_statements")
    with database.connect() as administrator:
        administrator.execute(f"{REFERENCE_QUEUE} INSERT INTO jobs (payload) VALUES ('{{}}')")
        administrator.execute("REVOKE CONNECT ON DATABASE app FROM PUBLIC")
        install(administrator, "graphile_worker_16", "graphile_worker")
        install(administrator, "river", "river")
        administrator.execute("ALTER TABLE river.river_leader ENABLE ROW LEVEL SECURITY")
        for _ in range(2):
            for statement in printed_sql(discover(database.dsn())):
                administrator.execute(statement)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            administrator.execute("ALTER ROLE pgqueue_monitor BYPASSRLS")

        with SteppedExporter(database, PATIENT, PROVIDER) as exporter:
            expected = figures(exporter)
        assert all(expected["jobs"].values())
        with SteppedExporter(database, PATIENT, "pgqueue_monitor") as exporter:
            assert figures(exporter) == expected
            administrator.execute(
                "CREATE POLICY some_only ON graphile_worker._private_jobs AS RESTRICTIVE USING (id > 2)"
            )
            metrics = exporter.poll()
        assert metrics.series("jobs", schemaname="graphile_worker") == []
        assert metrics.get("collector_errors_total", collector="depth", reason="row_security") == 1

        administrator.execute("DROP POLICY pgqueue_monitor_reads_all ON graphile_worker._private_tasks")
    report = discover(database.dsn("pgqueue_monitor"))
    assert "ALTER ROLE pgqueue_monitor BYPASSRLS;" in printed_sql(report)
    assert [line.split()[5] for line in report.splitlines() if line.startswith("#= ")] == [
        "graphile_worker._private_tasks"
    ]

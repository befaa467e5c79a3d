"""Versions that lack a column or side table are counted with what they have."""

import pytest

from lab.exporter import collect
from lab.library_checks import jobs

# minimal tables -> (what an older version lacks, a queue, its jobs then)
OLDER = {
    "procrastinate": (
        """ALTER TABLE procrastinate_jobs DROP abort_requested;
        INSERT INTO procrastinate_jobs VALUES (99, 'reports', 'aborting')""",
        "reports",
        {"ready": 1, "running": 1},
    ),
    "pgqueuer": (
        "ALTER TABLE shop_pgqueuer DROP attempts; DROP TABLE shop_pgqueuer_log",
        "emails",
        {"ready": 3, "scheduled": 2, "running": 1, "failed": 1},
    ),
    "river": ("DROP TABLE river_queue", "paused", {"ready": 1}),
    "oban": ("DROP TABLE oban_producers", "paused", {"ready": 1}),
    "good_job": (
        "ALTER TABLE good_jobs DROP executions_count, DROP labels, DROP job_class",
        "emails",
        {"ready": 3, "scheduled": 2, "running": 1, "failed": 1},
    ),
    "que": ("ALTER TABLE que_jobs DROP job_schema_version", "reports", {"ready": 1}),
    "pgmq": (
        "ALTER TABLE q_emails DROP last_read_at",
        "q_emails",
        {"ready": 3, "scheduled": 1, "running": 1},
    ),
    "dbos": (
        "ALTER TABLE workflow_status DROP delay_until_epoch_ms",
        "emails",
        {"ready": 3, "running": 1, "failed": 1},
    ),
}


@pytest.fixture(scope="module")
def metrics(server, install):
    database = server.create_database("older_schemas")
    with database.connect() as connection:
        for name, (change, _, _) in OLDER.items():
            install(connection, name, name)
            connection.execute(change)
    yield collect(database.dsn())
    database.drop()


@pytest.mark.parametrize("name", OLDER)
def test_an_older_schema_is_counted(metrics, name):
    _, queue, counts = OLDER[name]
    assert jobs(metrics, schemaname=name)[queue] == counts
    assert all(sample.value for sample in metrics.series("collector_success", schemaname=name))

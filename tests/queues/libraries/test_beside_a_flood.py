"""A small queue stays current while the counts of a flooded one in its table are spaced out."""

import pytest

from lab.exporter import Exporter
from lab.library_checks import jobs, layouts, least_role

pytestmark = pytest.mark.slow

FLOOD = 250_000

# What separates the queues, and a new job for the small one.
CASES = {
    "procrastinate": (
        # The first is the library's own. The second serves the jobs with locks that its small queues have here.
        "CREATE INDEX ON procrastinate_jobs (queue_name);"
        "CREATE INDEX ON procrastinate_jobs (lock) WHERE lock IS NOT NULL",
        "INSERT INTO procrastinate_jobs SELECT max(id) + 1, 'reports', 'todo', now(), 0 FROM procrastinate_jobs",
    ),
    "graphile_worker_16": (
        "CREATE INDEX ON _private_jobs (task_id)",
        "INSERT INTO _private_jobs (id, task_id, run_at, attempts) SELECT max(id) + 1, 2, now(), 0 FROM _private_jobs",
    ),
    "pg_boss_10": ("", "INSERT INTO job VALUES ('reports', 'created', now(), now())"),
}


def is_held_over(metrics, queue, state):
    return metrics.get("jobs_estimated", queue=queue, state=state) == 1


@pytest.mark.parametrize("name", CASES)
def test_a_new_job_shows_within_three_polls(database, install, grow, name):
    separation, new_job = CASES[name]
    with database.connect() as connection:
        install(connection, name, "public")
        connection.execute(separation)
    grow(database, *layouts(database), FLOOD, with_finished=False)
    with Exporter(database.dsn(least_role(database))) as exporter:
        exporter.wait_for(
            lambda m: is_held_over(m, "emails", "ready") and not is_held_over(m, "reports", "ready")
        )
        before = jobs(exporter.after_polls(5))
        for added in (1, 2):
            database.execute(new_job)
            metrics = exporter.after_polls(3)
            assert jobs(metrics)["reports"]["ready"] == before["reports"]["ready"] + added
    assert "depth" not in metrics.failing()
    assert jobs(metrics)["held"] == before["held"]
    flooded = {
        "ready": pytest.approx(FLOOD, rel=0.1),
        "scheduled": 1,
        "retrying": 1,
        "running": 1,
        "failed": 1,
    }
    assert jobs(metrics)["emails"] == flooded


def test_floods_are_set_apart_in_their_column_s_order_and_rejoin_when_drained(database):
    database.execute(f"""
        CREATE TABLE jobs (id int, run_at timestamptz NOT NULL, status text, payload jsonb, queue int);
        INSERT INTO jobs SELECT 1, now(), 'pending', NULL, q FROM unnest(ARRAY[9, 100]) q, generate_series(1, {FLOOD});
        INSERT INTO jobs SELECT 1, now(), 'pending', NULL, q FROM unnest(ARRAY[1, 50, 200, NULL]) q;
        CREATE INDEX ON jobs (queue, run_at) WHERE status = 'pending'; ANALYZE jobs""")
    small = {name: {"ready": 1} for name in ("1", "50", "200", "(none)")}
    about = {"ready": pytest.approx(FLOOD, rel=0.1)}
    with Exporter(database.dsn("monitor"), config={"table_budget": "1h"}) as exporter:
        exporter.wait_for(jobs)
        assert jobs(exporter.after_polls(3)) == small | {"9": about, "100": about}
        database.execute("DELETE FROM jobs WHERE queue = 9")
        exporter.wait_for(lambda m: "9" not in jobs(m))
        assert jobs(exporter.after_polls(3)) == small | {"100": about}
        database.execute("DELETE FROM jobs WHERE queue = 100")
        exporter.wait_for(lambda m: "100" not in jobs(m))
        metrics = exporter.after_polls(3)
    assert (jobs(metrics), metrics.failing()) == (small, set())

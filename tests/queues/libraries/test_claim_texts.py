"""Claims of the libraries that we cannot run, in the shape that their source gives them."""

import pytest

from lab.exporter import collect
from lab.postgres import PROVIDER

# library -> (its claim, statements that lock rows of its tables but claim nothing)
STATEMENTS = {
    "river": (
        """-- name: JobGetAvailable :many
        WITH locked_jobs AS (SELECT * FROM river_job WHERE state = 'available' LIMIT 1 FOR UPDATE
          SKIP LOCKED)
        UPDATE river_job SET state = 'running', attempted_by = '{a}' FROM locked_jobs WHERE false""",
        """WITH doomed AS (SELECT id FROM river_job FOR UPDATE SKIP LOCKED)
        DELETE FROM river_job USING doomed WHERE false RETURNING attempted_by""",
    ),
    "oban": (
        """WITH "subset" AS (SELECT so0."id" FROM "oban_jobs" AS so0 LIMIT 1 FOR UPDATE SKIP LOCKED)
        UPDATE "oban_jobs" AS o0 SET "state" = 'executing', "attempted_by" = '{a}' FROM "subset" WHERE false""",
        """WITH locked_jobs AS (SELECT id FROM oban_jobs FOR UPDATE SKIP LOCKED)
        UPDATE oban_jobs SET state = 'available' FROM locked_jobs WHERE false""",
    ),
    "solid_queue": (
        'SELECT "job_id" FROM "solid_queue_ready_executions" ORDER BY "priority" LIMIT 1 FOR UPDATE SKIP LOCKED',
        """SELECT "job_id" FROM "solid_queue_scheduled_executions" FOR UPDATE SKIP LOCKED;
        SELECT "job_id" FROM "solid_queue_blocked_executions" FOR UPDATE SKIP LOCKED""",
    ),
    "good_job": (
        """WITH "rows" AS MATERIALIZED (SELECT "id" FROM "good_jobs" ORDER BY priority ASC NULLS LAST)
        SELECT "id" FROM "rows" WHERE pg_try_advisory_lock(7) LIMIT 1""",
        """WITH "rows" AS MATERIALIZED (SELECT "id" FROM "good_jobs" WHERE "locked_by_id" IS NOT NULL)
        SELECT "id" FROM "rows" WHERE pg_try_advisory_lock(7)""",
    ),
    "que": (
        """WITH RECURSIVE jobs AS (SELECT id FROM que_jobs j, pg_temp.lock_and_update_priorities(j.id))
        SELECT * FROM jobs""",
        "SELECT id FROM que_jobs FOR UPDATE SKIP LOCKED",
    ),
    "delayed_job": (
        """UPDATE "shop_delayed_jobs" SET locked_at = now(), locked_by = 'a'
        WHERE id IN (SELECT "id" FROM "shop_delayed_jobs" LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING *""",
        """UPDATE "shop_delayed_jobs" SET locked_at = NULL, locked_by = NULL WHERE locked_by = 'a'""",
    ),
}


@pytest.fixture(scope="module")
def metrics(server, install):
    database = server.create_database("claim_texts")
    database.execute("CREATE EXTENSION pg_stat_statements")
    with database.connect(PROVIDER) as connection:
        connection.execute("""
            CREATE FUNCTION pg_temp.lock_and_update_priorities(bigint) RETURNS bool LANGUAGE sql AS 'SELECT true';
            SET pg_stat_statements.track = 'all'""")
        for name, (claim, others) in STATEMENTS.items():
            install(connection, name, name)
            for statement in (claim, claim, others):
                connection.execute(statement)
    yield collect(database.dsn())
    database.drop()


@pytest.mark.parametrize("name", STATEMENTS)
def test_claims_are_counted_but_stagers_and_sweeps_are_not(metrics, name):
    assert metrics.get("claim_calls_total", schemaname=name) == 2

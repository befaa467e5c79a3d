"""Tables that resemble a library's are reported or left alone, never counted wrongly."""

from types import SimpleNamespace

import pytest

from lab.exporter import collect
from lab.library_checks import discover, jobs

# schema -> (minimal tables, what is changed, what the report says of it)
UNKNOWN = {
    "text_state": ("river", "ALTER TABLE river_job DROP unique_key, ALTER state TYPE text", "is not an enum"),
    "new_label": (
        "oban",
        "ALTER TYPE oban_job_state RENAME VALUE 'available' TO 'ready'",
        "enum with available",
    ),
    "no_events": ("procrastinate", "DROP TABLE procrastinate_events", "no table procrastinate_events"),
    "no_pauses": ("solid_queue", "DROP TABLE solid_queue_pauses", "no table solid_queue_pauses"),
    "seconds": ("dbos", "ALTER TABLE workflow_status ALTER created_at TYPE int USING 0", "is int4, not int8"),
    "old_pgqueuer": ("pgqueuer", "ALTER TABLE shop_pgqueuer DROP execute_after", "no column execute_after"),
    "old_django": (
        "django_tasks_db",
        "ALTER TABLE django_tasks_database_dbtaskresult DROP worker_ids",
        "no column worker_ids",
    ),
    "dates": ("pgmq", "ALTER TABLE q_emails ALTER vt TYPE date", "is date, not timestamptz"),
}

# River's index may call a function that only tests bits. This one has the same signature.
OTHER_FUNCTION = """
CREATE OR REPLACE FUNCTION in_states(bitmask bit(8), state river_job_state) RETURNS bool LANGUAGE sql IMMUTABLE
  AS $$ SELECT CASE WHEN public.ago('1 day') IS NULL THEN get_bit(bitmask, 1) ELSE 0 END = 1; $$"""


def words(report):
    return " ".join(report.replace("#", " ").split())


@pytest.fixture(scope="module")
def altered(server, install):
    database = server.create_database("look_alikes")
    with database.connect() as connection:
        for schema, (name, change, _) in UNKNOWN.items():
            install(connection, name, schema)
            connection.execute(change)
        install(connection, "river", "owners_code")
        connection.execute(OTHER_FUNCTION)
        install(connection, "oban", "copied")
        connection.execute("CREATE TABLE oban_jobs_backup AS TABLE oban_jobs")
    yield SimpleNamespace(database=database, metrics=collect(database.dsn()), report=discover(database.dsn()))
    database.drop()


@pytest.mark.parametrize("schema", UNKNOWN)
def test_an_unknown_layout_is_reported_and_not_counted(altered, schema):
    assert altered.metrics.series("jobs", schemaname=schema) == []
    assert altered.metrics.get("collector_errors_total", schemaname=schema, reason="unknown_layout") == 1
    said = words(altered.report).partition(f"NOT COUNTED: {schema}.")[2].partition("ignore: true")[0]
    assert f"looks like {UNKNOWN[schema][0]}" in said
    assert UNKNOWN[schema][2] in said


def test_an_index_function_that_does_more_than_test_bits_is_not_run(altered):
    assert altered.metrics.series("jobs", schemaname="owners_code") == []
    assert (
        altered.metrics.get("collector_errors_total", schemaname="owners_code", reason="untrusted_code") == 1
    )


def test_a_generated_column_is_trusted_but_its_function_in_a_partition_key_is_not(database, install):
    with database.connect() as connection:
        install(connection, "oban", "oban")
        connection.execute("""
            CREATE FUNCTION key_of(meta jsonb) RETURNS text LANGUAGE plpgsql IMMUTABLE
              AS $$BEGIN RETURN meta ->> 'uniq_key'; END$$;
            ALTER TABLE oban_jobs ADD uniq_key text GENERATED ALWAYS AS (key_of(meta)) STORED;
            CREATE UNIQUE INDEX ON oban_jobs (uniq_key) WHERE uniq_key IS NOT NULL;
            CREATE TABLE parted (id int, run_at timestamptz, status text, payload jsonb)
              PARTITION BY LIST (key_of(payload))""")
    metrics = collect(database.dsn())
    assert jobs(metrics, relname="oban_jobs")["emails"]["ready"] == 3
    refused = metrics.series("collector_errors_total", reason="untrusted_code")
    assert [series.labels["relname"] for series in refused] == ["parted"]


def test_a_copy_is_only_suggested_until_the_config_lists_it(altered):
    original = jobs(altered.metrics, relname="oban_jobs")
    assert original["emails"]["ready"] == 3
    assert altered.metrics.series("table_info", relname="oban_jobs_backup") == []
    assert "  # - table: copied.oban_jobs_backup\n  #   kind: oban\n" in altered.report
    listed = collect(altered.database.dsn(), {"queues": [{"table": "copied.oban_jobs_backup"}]})
    assert jobs(listed, relname="oban_jobs_backup") == original


def test_row_security_is_an_error_with_its_grant_and_not_an_empty_queue(database, install):
    with database.connect() as connection:
        install(connection, "graphile_worker_16", "graphile_worker")
    metrics = collect(database.dsn("monitor"))
    assert metrics.series("jobs") == []
    assert metrics.get("collector_errors_total", collector="depth", reason="row_security") == 1
    assert "#> ALTER ROLE monitor BYPASSRLS;" in discover(database.dsn("monitor"))


def test_a_standby_counts_without_the_unlogged_tables(own_server, install):
    database = own_server.create_database("app")
    with database.connect() as connection:
        install(connection, "oban", "oban")
        install(connection, "que", "que")
    with own_server.standby() as standby:
        metrics = collect(standby.dsn("app"), {"count_on_standby": True})
    assert metrics.failing() == set()
    assert jobs(metrics, schemaname="oban")["paused"] == {"ready": 1}
    assert jobs(metrics, schemaname="que")["emails"]["ready"] == 4
    assert metrics.series("jobs", schemaname="que", state="running") == []

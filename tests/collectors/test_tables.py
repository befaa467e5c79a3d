import time

import pytest

from lab.exporter import Exporter, collect
from lab.postgres import Postgres
from lab.process import wait_until
from lab.sessions import blocked
from lab.workload import REFERENCE_QUEUE

FILL = "INSERT INTO jobs (payload) SELECT to_jsonb(repeat('x', 200)) FROM generate_series(1, {})"
PARTITIONED = """
CREATE TABLE jobs (id int, run_at timestamptz DEFAULT now(), status text DEFAULT 'pending', payload jsonb)
  PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF jobs FOR VALUES FROM (0) TO (10) WITH (autovacuum_enabled = 'OFF');
CREATE TABLE high PARTITION OF jobs DEFAULT PARTITION BY HASH (id);
CREATE TABLE high_leaf PARTITION OF high FOR VALUES WITH (MODULUS 1, REMAINDER 0)
  WITH (autovacuum_vacuum_threshold = 999);
INSERT INTO jobs (id) SELECT generate_series(0, 29)"""


def test_tuples_churn_and_toast(queue):
    queue.execute(FILL.format(100))
    queue.execute(
        "UPDATE jobs SET status = 'done', payload = (SELECT jsonb_agg(md5(n::text)) FROM generate_series(1, 500) n)"
        " WHERE id <= 10; DELETE FROM jobs WHERE id <= 20"
    )
    with Exporter(queue.dsn("monitor")) as exporter:
        metrics = exporter.wait_for(
            lambda m: m.get("table_tuples_total", operation="delete") == 20 and m.series("table_size_bytes")
        )
    assert [metrics.get("table_tuples_total", operation=op) for op in ("insert", "update")] == [100, 10]
    assert (metrics.get("table_live_tuples"), metrics.get("table_dead_tuples")) == (80, 30)
    assert metrics.get("table_dead_tuple_ratio") == pytest.approx(30 / 110)
    assert metrics.get("table_toast_dead_tuples") >= 10
    sizes = [metrics.get("table_size_bytes", part=part) for part in ("heap", "indexes", "toast")]
    assert sizes[:2] == list(queue.execute("SELECT pg_relation_size('jobs'), pg_indexes_size('jobs')")[0])
    assert sizes[2] > 10 * 8192
    assert metrics.series("table_last_vacuum_timestamp_seconds") == []
    assert metrics.get("table_dead_tuples_after_vacuum") is None


def test_only_what_vacuum_leaves_behind_survives(queue):
    queue.execute(FILL.format(1000))
    with Exporter(queue.dsn("monitor")) as exporter, queue.connect() as holder:

        def vacuumed(times):
            queue.execute("VACUUM jobs")
            return exporter.wait_for(lambda m: m.get("table_vacuums_total", mode="manual") == times)

        def delete(ids, total):
            queue.execute(f"DELETE FROM jobs WHERE id <= {ids}")
            return exporter.wait_for(lambda m: m.get("table_tuples_total", operation="delete") == total)

        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        delete(600, 600)
        metrics = vacuumed(1)
        assert metrics.get("table_dead_tuples_after_vacuum") == 600
        assert metrics.get("table_last_vacuum_timestamp_seconds", mode="manual") == pytest.approx(
            time.time(), abs=600
        )
        assert delete(700, 700).get("table_dead_tuples_after_vacuum") == 600
        holder.execute("COMMIT")
        assert vacuumed(2).get("table_dead_tuples_after_vacuum") == 0
        metrics = delete(1000, 1000)
    assert (metrics.get("table_dead_tuples"), metrics.get("table_dead_tuples_after_vacuum")) == (300, 0)


def test_effective_autovacuum_settings(queue):
    queue.execute(FILL.format(1000) + "; ANALYZE jobs")
    metrics = collect(queue.dsn("monitor"))
    assert (metrics.get("table_autovacuum_enabled"), metrics.get("table_autovacuum_threshold_tuples")) == (
        1,
        250,
    )
    queue.execute("ALTER TABLE jobs SET (autovacuum_enabled = no, autovacuum_vacuum_scale_factor = 1e-2)")
    metrics = collect(queue.dsn("monitor"))
    assert (metrics.get("table_autovacuum_enabled"), metrics.get("table_autovacuum_threshold_tuples")) == (
        0,
        60,
    )


def test_a_queue_past_its_threshold_while_every_worker_is_busy():
    with Postgres({"autovacuum_naptime": "1s", "autovacuum_max_workers": 1}) as server:
        database = server.create_database("app")
        database.execute(
            REFERENCE_QUEUE + "CREATE TABLE big (n int)"
            " WITH (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);"
            "INSERT INTO big SELECT generate_series(1, 200000); DELETE FROM big"
        )
        wait_until(
            lambda: database.execute("SELECT 1 FROM pg_stat_progress_vacuum WHERE relid = 'big'::regclass"),
            "",
        )
        database.execute(FILL.format(500) + "; DELETE FROM jobs")
        with Exporter(database.dsn("monitor")) as exporter:
            metrics = exporter.wait_for(lambda m: m.get("table_dead_tuples") == 500)
            assert metrics.get("table_autovacuum_threshold_tuples") == 50
            assert metrics.get("autovacuum_workers") == metrics.get("autovacuum_workers_max") == 1
            assert metrics.get("longest_transaction_seconds") == 0
            database.execute("DROP TABLE big")
            metrics = exporter.wait_for(lambda m: m.get("table_vacuums_total", mode="auto") == 1)
            assert metrics.get("table_last_vacuum_timestamp_seconds", mode="auto") > 0
            server.configure(autovacuum="off")
            exporter.wait_for(lambda m: m.get("table_autovacuum_enabled") == 0)


def test_partitions_report_once_as_their_parent(database):
    database.execute(PARTITIONED)
    with Exporter(database.dsn("monitor")) as exporter:
        metrics = exporter.wait_for(lambda m: m.get("table_live_tuples") == 30 and m.series("jobs"))
        assert {s.labels["relname"] for s in metrics.samples if "relname" in s.labels} == {"jobs"}
        assert metrics.get("jobs", state="ready") == 30
        assert metrics.get("table_size_bytes", part="heap") == 2 * 8192
        assert (
            metrics.get("table_autovacuum_enabled"),
            metrics.get("table_autovacuum_threshold_tuples"),
        ) == (0, 999)
        database.execute("DROP TABLE low")
        metrics = exporter.wait_for(
            lambda m: m.get("jobs", state="ready") == m.get("table_live_tuples") == 20
        )
    assert metrics.get("table_tuples_total", operation="insert") == 30


def test_bloat_and_indexes_that_stay_large(queue):
    queue.execute(FILL.format(20_000) + "; ANALYZE jobs")
    assert collect(queue.dsn("monitor")).get("table_bloat_ratio") < 0.1
    queue.execute("DELETE FROM jobs WHERE id % 100 <> 0")
    queue.execute("VACUUM (ANALYZE) jobs")
    metrics = collect(queue.dsn("monitor"))
    assert metrics.get("table_bloat_ratio") == pytest.approx(0.99, abs=0.01)
    assert metrics.get("table_bloat_is_lower_bound") == 0
    assert metrics.get("table_size_bytes", part="indexes") > 20_000 * 20


def test_a_hidden_payload_does_not_pass_for_bloat(queue):
    queue.execute(FILL.format(20_000) + "; ANALYZE jobs; REVOKE SELECT ON jobs FROM monitor")
    queue.execute("GRANT SELECT (status, run_at) ON jobs TO monitor")
    metrics = collect(queue.dsn("monitor"))
    assert (metrics.get("table_bloat_ratio"), metrics.get("table_bloat_is_lower_bound")) == (0, 1)
    assert (metrics.get("jobs", state="ready"), metrics.failing()) == (20_000, set())


def test_lock_waits_name_the_root_of_the_chain(database):
    database.execute(PARTITIONED)
    with (
        database.connect(application_name="forgotten") as root,
        Exporter(database.dsn("monitor")) as exporter,
    ):
        root.execute("BEGIN; SELECT * FROM low")
        with (
            blocked(database, "TRUNCATE low", "relation", "migration"),
            blocked(database, "INSERT INTO jobs (id) VALUES (1)", "relation"),
        ):
            metrics = exporter.wait_for(lambda m: m.series("table_lock_holder_info"))
            assert (
                metrics.get("table_lock_holder_info", relname="jobs", holder="forgotten", usename="postgres")
                == 1
            )
            assert metrics.get("table_lock_waiters") == 2
            assert metrics.get("table_lock_wait_longest_seconds") >= 1
        metrics = exporter.wait_for(lambda m: m.get("table_lock_waiters") == 0)
    assert metrics.series("table_lock_holder_info") == []


def test_sessions_and_the_longest_transaction(new_database):
    database, elsewhere = new_database(), new_database()
    with (
        database.connect() as idle,
        blocked(database, "SELECT pg_sleep(600)", "PgSleep"),
        elsewhere.connect(),
    ):
        idle.execute("BEGIN; SELECT pg_sleep(0.3)")
        metrics = collect(database.dsn("monitor"))
    sessions = {(s.labels["state"], s.labels["wait_event_type"]): s.value for s in metrics.series("sessions")}
    assert sessions == {("active", "none"): 0, ("active", "Timeout"): 1, ("idle in transaction", "Client"): 1}
    assert metrics.get("longest_transaction_seconds", datname=database.name) >= 0.3

"""Cost is judged by rows read and by reading age, never by the clock."""

import pytest

from lab.exporter import Exporter, collect
from lab.library_checks import least_role
from lab.process import wait_until
from lab.sessions import exporter_pids

UNPACED = {"table_budget": "1h"}


def flood(database, count, status="pending", queue=None):
    names = ("", "") if queue is None else (", queue", f", '{queue}'")
    database.execute(
        f"INSERT INTO jobs (run_at, status, payload{names[0]})"
        f" SELECT now() - interval '1 hour', '{status}', to_jsonb(repeat('x', 60)){names[1]}"
        f" FROM generate_series(1, {count})"
    )


def rows_scanned(database):
    wait_until(lambda: not exporter_pids(database.server), "the exporter's sessions to end")
    return database.value("SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 'jobs'")


def test_exact_to_200_000_then_flagged_within_a_tenth_and_still_rising(queue):
    flood(queue, 200_000)
    queue.execute("ANALYZE jobs")
    metrics = collect(queue.dsn("monitor"))
    assert (metrics.get("jobs", state="ready"), metrics.get("jobs_estimated", state="ready")) == (200_000, 0)
    for total in (450_000, 700_000):
        flood(queue, 250_000)
        metrics = collect(queue.dsn("monitor"))
        assert metrics.get("jobs", state="ready") == pytest.approx(total, rel=0.1)
        assert metrics.get("jobs_estimated", state="ready") == 1
        assert metrics.get("oldest_ready_age_seconds") >= 3600
        assert (metrics.get("jobs", state="scheduled"), metrics.get("jobs_estimated", state="scheduled")) == (
            0,
            0,
        )
    with Exporter(queue.dsn("monitor"), config=UNPACED) as exporter:
        exporter.after_polls()
        queue.execute("DELETE FROM jobs WHERE id > 42")
        metrics = exporter.wait_for(lambda m: m.get("jobs", state="ready") == 42)
    assert metrics.get("jobs_estimated", state="ready") == 0


def narrow(database, count):
    database.execute(f"INSERT INTO jobs (run_at) SELECT now() FROM generate_series(1, {count})")


def ready_and_flag(database, role):
    metrics = collect(database.dsn(role))
    assert metrics.failing() <= {"statements"}
    return metrics.get("jobs", state="ready"), metrics.get("jobs_estimated", state="ready")


def test_statistics_of_wide_rows_do_not_mislead_the_count_of_narrow_ones(queue):
    queue.execute(
        "INSERT INTO jobs (status, payload) SELECT 'done', to_jsonb(repeat('x', 1500))"
        " FROM generate_series(1, 20000); ANALYZE jobs"
    )
    # The printed grants are by column, which hides the page that a row is on.
    roles = ("monitor", least_role(queue))
    narrow(queue, 190_000)
    for role in roles:
        assert ready_and_flag(queue, role) == (190_000, 0)
    narrow(queue, 210_000)
    for role in roles:
        assert ready_and_flag(queue, role) == (pytest.approx(400_000, rel=0.1), 1)
    queue.execute(f"GRANT SELECT (ctid) ON jobs TO {roles[1]}")
    assert ready_and_flag(queue, roles[1]) == ready_and_flag(queue, "monitor")


def test_a_flood_spread_over_small_partitions_is_within_a_tenth(database):
    database.execute(
        "CREATE TABLE jobs (id serial, run_at timestamptz NOT NULL, status text DEFAULT 'pending', payload jsonb)"
        " PARTITION BY HASH (id);"
        + "".join(
            f"CREATE TABLE jobs{n} PARTITION OF jobs FOR VALUES WITH (MODULUS 50, REMAINDER {n});"
            for n in range(50)
        )
    )
    narrow(database, 300_000)
    for role in ("monitor", least_role(database)):
        assert ready_and_flag(database, role)[0] == pytest.approx(300_000, rel=0.1)


def test_floods_hide_no_small_queue(database):
    database.execute(
        "CREATE TABLE jobs (id int, run_at timestamptz NOT NULL, status text, payload jsonb, queue text);"
        "INSERT INTO jobs (run_at, status) VALUES (now(), 'pending')"
    )
    for name, count in (("a", 3), ("flood1", 300_000), ("flood1b", 5), ("flood2", 300_000), ("z", 7)):
        flood(database, count, queue=name)
    database.execute("CREATE INDEX ON jobs (queue, run_at) WHERE status = 'pending'; ANALYZE jobs")
    metrics = collect(database.dsn("monitor"))
    depths = {s.labels["queue"]: s.value for s in metrics.series("jobs", state="ready")}
    about = pytest.approx(300_000, rel=0.1)
    assert depths == {"(none)": 1, "a": 3, "flood1": about, "flood1b": 5, "flood2": about, "z": 7}
    assert {s.labels["queue"] for s in metrics.series("jobs_estimated") if s.value} == {"flood1", "flood2"}
    assert metrics.get("oldest_ready_age_seconds", queue="flood2") >= 3600


def test_finished_rows_are_not_read_even_when_statistics_say_they_all_wait(queue):
    flood(queue, 1000)
    queue.execute("ANALYZE jobs")
    flood(queue, 300_000, "done")
    before = rows_scanned(queue)
    assert collect(queue.dsn("monitor")).get("jobs", state="ready") == 1000
    # The pilot samples are counted as scanned rows.
    assert wait_until(lambda: rows_scanned(queue) - before, "statistics") < 100_000


def test_a_costly_count_is_spaced_out_and_says_its_age(queue):
    flood(queue, 1)
    slow = {"table": "jobs", "pending": "(SELECT pg_sleep(0.05)) IS NOT NULL"}
    with Exporter(queue.dsn("monitor"), config={"queues": [slow], "table_budget": "10ms"}) as exporter:
        metrics = exporter.wait_for(lambda m: (m.get("reading_age_seconds", collector="depth") or 0) > 1)
    assert (metrics.get("jobs", state="ready"), metrics.failing()) == (1, set())
    assert metrics.get("jobs_estimated", state="ready") == 1


def test_a_count_that_times_out_is_held_over_and_flagged(queue):
    flood(queue, 3)
    queue.execute("CREATE TABLE delay AS SELECT 0 AS seconds")
    slow = {"table": "jobs", "pending": "(SELECT pg_sleep(seconds) FROM public.delay) IS NOT NULL"}
    config = {"queues": [slow], "statement_timeout": "600ms", **UNPACED}
    with Exporter(queue.dsn("monitor"), config=config) as exporter:
        exporter.wait_for(lambda m: m.get("jobs", state="ready") == 3)
        queue.execute("UPDATE delay SET seconds = 60")
        metrics = exporter.wait_for(lambda m: m.get("claim_probe_seconds") == 0.6 and "depth" in m.failing())
        assert (metrics.get("jobs", state="ready"), metrics.get("jobs_estimated", state="ready")) == (3, 1)
        assert metrics.get("collector_errors_total", collector="depth", reason="statement_timeout") >= 1
        assert metrics.get("claim_probe_buffers") is None
        queue.execute("UPDATE delay SET seconds = 0")
        exporter.wait_for(lambda m: not m.failing() and m.get("jobs_estimated", state="ready") == 0)


def test_a_spaced_out_count_is_taken_afresh_after_a_lock(queue):
    flood(queue, 1)
    slow = {"table": "jobs", "pending": "(SELECT pg_sleep(0.05)) IS NOT NULL"}
    config = {"queues": [slow], "table_budget": "1ms"}
    with Exporter(queue.dsn("monitor"), config=config) as exporter, queue.connect() as locker:
        exporter.after_polls(3)
        locker.execute("BEGIN; LOCK jobs; INSERT INTO jobs DEFAULT VALUES")
        exporter.wait_for(lambda m: "depth" in m.failing())
        locker.execute("COMMIT")
        assert exporter.wait_for(lambda m: not m.failing()).get("jobs", state="ready") == 2

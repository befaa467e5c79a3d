import pytest

from lab.exporter import Exporter, collect
from lab.workload import REFERENCE_OUTBOX

NAMED = "CREATE TABLE jobs (id bigserial, run_at timestamptz, status text, payload jsonb, queue text);"


def add(queue, count, due="now()", status="pending"):
    queue.execute(
        f"INSERT INTO jobs (run_at, status) SELECT {due}, '{status}' FROM generate_series(1, {count})"
    )


def add_named(database, name, count):
    database.execute(
        f"INSERT INTO jobs (run_at, status, queue) SELECT now(), 'pending', {name} FROM generate_series(1, {count}) n"
    )


def ready(metrics):
    return {s.labels["queue"]: s.value for s in metrics.series("jobs", state="ready")}


def test_only_due_jobs_are_backlog_and_age_starts_when_due(queue):
    add(queue, 3, "now() - interval '1 hour'")
    add(queue, 5, "now() + interval '1 day'")
    add(queue, 7, "now() - interval '1 year'", "done")
    add(queue, 1, "NULL")
    metrics = collect(queue.dsn("monitor"))
    assert metrics.get("jobs", state="ready", queue="jobs", datname=queue.name, schemaname="public") == 4
    assert metrics.get("jobs", state="scheduled") == 5
    assert metrics.get("jobs_estimated", state="ready") == 0
    assert 3600 <= metrics.get("oldest_ready_age_seconds") < 7200


def test_a_delayed_job_alone_has_no_age(queue):
    add(queue, 1, "now() + interval '1 day'")
    metrics = collect(queue.dsn("monitor"))
    assert (metrics.get("jobs", state="ready"), metrics.get("oldest_ready_age_seconds")) == (0, 0)


def test_infinite_due_times_are_counted(queue):
    add(queue, 1, "'-infinity'")
    add(queue, 2, "'infinity'")
    metrics = collect(queue.dsn("monitor"))
    assert (metrics.get("jobs", state="ready"), metrics.get("jobs", state="scheduled")) == (1, 2)
    assert metrics.get("oldest_ready_age_seconds") is None


def test_zoneless_times_are_read_in_the_database_s_zone(database):
    database.execute(f"ALTER DATABASE {database.name} SET TimeZone = 'Asia/Shanghai'")
    database.execute("CREATE TABLE jobs (id int, run_at timestamp, status text, payload jsonb)")
    add(database, 1, "now() - interval '10 minutes'")
    assert 600 <= collect(database.dsn("monitor")).get("oldest_ready_age_seconds") < 3600


def test_overlapping_predicates_give_disjoint_states(database):
    database.execute(
        'CREATE TABLE "My Work" (done bool, taken timestamptz, broken bool, due timestamptz NOT NULL, lane int);'
        """INSERT INTO "My Work" VALUES (false, NULL, NULL, now(), 1), (false, NULL, true, now(), 1),
           (false, now() - interval '5 min', false, now(), 1), (false, now(), true, now(), 1),
           (true, NULL, false, now(), 1), (false, NULL, false, now(), 2)"""
    )
    entry = {
        "table": '"My Work"',
        "pending": "NOT done -- still open",
        "due_at": "due",
        "running": "taken IS NOT NULL",
        "running_since": "taken",
        "failed": "broken",
        "queue_column": "Lane",
        "expected_peak": {1: 50, "idle": 7},
        "max_wait": "5m",
    }
    metrics = collect(database.dsn("monitor"), {"queues": [entry]})
    assert metrics.failing() == set()
    states = {s.labels["state"]: s.value for s in metrics.series("jobs", queue="1")}
    assert states == {"ready": 1, "scheduled": 0, "running": 1, "failed": 2}
    assert 300 <= metrics.get("oldest_running_age_seconds", queue="1") < 3600
    assert ready(metrics) == {"1": 1, "2": 1, "idle": 0}
    assert {s.labels["queue"]: s.value for s in metrics.series("expected_peak_jobs")} == {"1": 50, "idle": 7}
    assert metrics.get("max_wait_seconds", queue="2") == 300


def test_outbox_and_staging(database):
    database.execute(
        REFERENCE_OUTBOX
        + """INSERT INTO app_outbox (created_at, processed_at) VALUES (now() - interval '1 hour', NULL), (now(), now());
        CREATE UNLOGGED TABLE buffer (created_at timestamptz DEFAULT now(), body text);
        INSERT INTO buffer (body) VALUES ('a'), ('b')"""
    )
    config = {"queues": [{"table": "buffer", "kind": "staging", "expires_after": "10s"}]}
    metrics = collect(database.dsn("monitor"), config)
    assert ready(metrics) == {"app_outbox": 1, "buffer": 2}
    assert metrics.get("oldest_ready_age_seconds", queue="app_outbox") >= 3600
    assert metrics.get("table_info", relname="app_outbox", kind="outbox", persistence="permanent") == 1
    assert metrics.get("table_info", relname="buffer", kind="staging", persistence="unlogged") == 1
    assert metrics.get("expires_after_seconds", queue="buffer") == 10


def test_a_drained_name_reads_zero(database):
    database.execute(NAMED)
    add_named(database, "'emails'", 2)
    add_named(database, "NULL", 3)
    add_named(database, "''", 1)
    with Exporter(database.dsn("monitor")) as exporter:
        assert ready(exporter.after_polls()) == {"emails": 2, "(none)": 4}
        database.execute("DELETE FROM jobs")
        metrics = exporter.after_polls()
    assert ready(metrics) == {"emails": 0, "(none)": 0}
    assert metrics.get("oldest_ready_age_seconds", queue="emails") == 0


def test_an_empty_table_with_names_reads_zero(database):
    database.execute(NAMED)
    assert ready(collect(database.dsn("monitor"))) == {"(none)": 0}


def test_a_hundred_thousand_names_are_capped_and_nothing_is_lost(database):
    database.execute(NAMED)
    add_named(database, "'q' || n", 100_000)
    add_named(database, "'big'", 500)
    add_named(database, "'pinned'", 1)
    depths = ready(
        collect(database.dsn("monitor"), {"queues": [{"table": "jobs", "max_wait": {"pinned": 60}}]})
    )
    assert len(depths) <= 101
    assert (depths["big"], depths["pinned"], sum(depths.values())) == (500, 1, 100_501)
    assert depths["(other)"] > 99_000


def test_a_name_keeps_its_place_until_a_much_larger_one_needs_it(database):
    database.execute(NAMED)
    add_named(database, "'first'", 10)
    with Exporter(database.dsn("monitor"), config={"max_queue_names": 1}) as exporter:
        exporter.after_polls()
        add_named(database, "'second'", 15)
        assert ready(exporter.after_polls(2)) == {"first": 10, "(other)": 15}
        add_named(database, "'second'", 15)
        assert ready(exporter.after_polls(2)) == {"second": 30, "(other)": 10}
        database.execute("DELETE FROM jobs")
        assert ready(exporter.after_polls(2)) == {"second": 0, "(other)": 0}


def add_old(database, name, count, ago):
    database.execute(
        f"INSERT INTO jobs (run_at, status, queue) SELECT now() - interval '{ago}', 'pending', {name}"
        f" FROM generate_series(1, {count}) n"
    )


def test_one_late_job_keeps_its_name_among_a_thousand_deeper_healthy_queues(database):
    database.execute(NAMED)
    add_named(database, "'q' || n % 1000", 20_000)
    with Exporter(database.dsn("monitor")) as exporter:
        exporter.after_polls()
        add_old(database, "'payments'", 1, "3 hours")
        running = exporter.wait_for(lambda m: "payments" in ready(m))
    for metrics in (running, collect(database.dsn("monitor"))):
        assert (len(ready(metrics)), ready(metrics)["payments"]) == (101, 1)
        assert sum(ready(metrics).values()) == 20_001
        assert metrics.get("oldest_ready_age_seconds", queue="payments") >= 3 * 3600
        assert metrics.get("oldest_ready_age_seconds", queue="(other)") < 3600


def test_the_late_and_the_deep_share_the_names(database):
    database.execute(NAMED)
    add_old(database, "'late' || n", 10, "10 days")
    add_old(database, "'latest'", 1, "30 days")
    add_named(database, "'deep' || n % 5", 10_000)
    add_named(database, "'deepest'", 5000)
    depths = ready(collect(database.dsn("monitor"), {"max_queue_names": 2}))
    assert depths == {"latest": 1, "deepest": 5000, "(other)": 10_010}


def test_a_wait_that_max_wait_allows_earns_no_name(database):
    database.execute(NAMED)
    add_old(database, "'patient'", 1, "10 min")
    add_named(database, "'larger'", 5)
    config = {"max_queue_names": 1, "queues": [{"table": "jobs", "max_wait": "1h"}]}
    assert ready(collect(database.dsn("monitor"), config)) == {"larger": 5, "(other)": 1}


def test_a_name_that_an_earlier_count_summed_away_is_shown_without_that_state(database):
    database.execute(NAMED)
    add_old(database, "'q' || n % 5", 10, "-1 day")
    add_old(database, "'undated'", 1, "-1 day")
    # Jobs without a due time are counted after the scheduled ones.
    database.execute("INSERT INTO jobs (status, queue) VALUES ('pending', 'undated')")
    metrics = collect(database.dsn("monitor"), {"max_queue_names": 1})
    assert metrics.get("jobs", queue="undated", state="ready") == 1
    assert metrics.get("jobs", queue="undated", state="scheduled") is None
    assert metrics.get("jobs", queue="(other)", state="scheduled") == 11


@pytest.mark.parametrize("name", ["it's; DROP TABLE jobs --", 'a"b\\c\nd', "{}%s{0}", "очередь"])
def test_queue_names_stay_text(database, name):
    database.execute(NAMED)
    with database.connect() as connection:
        connection.execute("INSERT INTO jobs (run_at, status, queue) VALUES (now(), 'pending', %s)", [name])
    metrics = collect(database.dsn("monitor"))
    assert (ready(metrics), metrics.failing()) == ({name: 1}, set())

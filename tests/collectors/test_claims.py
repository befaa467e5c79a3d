from lab.exporter import Exporter, collect
from lab.workload import CLAIM, REFERENCE_QUEUE

FILL = "INSERT INTO jobs (payload) SELECT '{}' FROM generate_series(1, 30000)"


def test_the_probe_walks_the_dead_rows_that_a_claim_would_and_locks_no_job(queue):
    queue.execute(FILL + "; ANALYZE jobs")
    healthy = collect(queue.dsn("monitor"))
    with queue.connect() as holder:
        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        queue.execute("DELETE FROM jobs WHERE id < 29000")
        pinned = collect(queue.dsn("monitor"))
    assert healthy.get("claim_probe_buffers") < 10
    assert pinned.get("claim_probe_buffers") > 200
    assert pinned.get("claim_probe_seconds") > 0
    assert queue.value("SELECT count(*) FROM jobs WHERE xmax <> 0") == 0
    assert pinned.series("claim_calls_total") == []
    assert pinned.failing() == set()


def test_real_claims_are_counted_per_table_and_survive_a_reset(queue):
    queue.execute(
        "CREATE SCHEMA stats; CREATE EXTENSION pg_stat_statements SCHEMA stats; CREATE TABLE other ()"
    )
    queue.execute("SELECT * FROM other FOR UPDATE SKIP LOCKED")
    queue.execute("SELECT * FROM jobs /* not SKIP LOCKED */")
    queue.execute(
        "CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1 FROM jobs FOR UPDATE SKIP LOCKED'"
    )
    with Exporter(queue.dsn("monitor")) as exporter:
        assert exporter.after_polls(2).series("claim_calls_total") == []
        for _ in range(5):
            queue.execute(CLAIM.format(batch=1))
        first = exporter.wait_for(lambda m: m.get("claim_calls_total", relname="jobs") == 5)
        assert first.get("claim_seconds_total") > 0
        queue.execute("SELECT stats.pg_stat_statements_reset()")
        assert exporter.after_polls().get("claim_calls_total") == 5
        queue.execute(CLAIM.format(batch=1))
        later = exporter.wait_for(lambda m: m.get("claim_calls_total") == 6)
    assert later.get("claim_seconds_total") > first.get("claim_seconds_total")


def test_a_claim_that_could_be_either_table_s_is_counted_for_neither(queue):
    queue.execute(
        f"CREATE EXTENSION pg_stat_statements; CREATE SCHEMA b; SET search_path = b; {REFERENCE_QUEUE}"
    )
    queue.execute(CLAIM.format(batch=1))
    queue.execute("SELECT id FROM b.jobs FOR UPDATE SKIP LOCKED")
    claims = collect(queue.dsn("monitor")).series("claim_calls_total")
    # From version 18 the server disregards the schema.
    assert [(s.labels["schemaname"], s.value) for s in claims] == (
        [("b", 1)] if queue.server.version < 18 else []
    )

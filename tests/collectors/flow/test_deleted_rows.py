"""Tables whose finished rows vanish."""

from exporter.checks.verdict import diagnose
from exporter.checks.watch import Watch
from exporter.collectors.flow.ledger import POLLS_AT_ZERO
from exporter.config.alerts import Alerts
from lab.process import wait_until
from lab.stepping import SteppedExporter
from lab.tallies import counted

ADD = "INSERT INTO {} (payload) SELECT '1' FROM generate_series(1, {})"
TAKE = "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs LIMIT {})"


def test_tuple_counters_give_the_flow_of_a_single_queue(queue, poll):
    queue.execute("CREATE TABLE several (LIKE jobs INCLUDING ALL, queue text DEFAULT 'a')")
    queue.execute(ADD.format("several", 5))
    poll.load(queue.dsn())
    poll(POLLS_AT_ZERO)

    def after(statements, **expected):
        queue.execute(statements)
        wanted = {("jobs", event): count for event, count in expected.items()}
        wait_until(lambda: counted(poll(), relname="jobs") == wanted, f"{expected}", timeout=10)

    after(f"{ADD.format('jobs', 100)}; {TAKE.format(30)}", enqueued=100, unknown=30)
    after(f"BEGIN; {ADD.format('jobs', 50)}; ROLLBACK; {ADD.format('jobs', 1)}", enqueued=101, unknown=30)
    after(f"BEGIN; {TAKE.format(20)}; ROLLBACK; {TAKE.format(5)}", enqueued=101, unknown=35, retried=20)
    after("VACUUM ANALYZE jobs", enqueued=101, unknown=35, retried=20)
    after(f"SELECT pg_stat_reset(); {TAKE.format(1)}", enqueued=101, unknown=36, retried=20)

    metrics = poll()
    assert not metrics.series("jobs_enqueued_total", relname="several")
    assert not metrics.series("task_attempts_total")


def test_a_table_that_only_marks_its_rows_does_not_read_as_doing_nothing(queue, poll):
    poll.load(queue.dsn())
    assert poll().get("attempts_total", outcome="unknown") == 0
    queue.execute(f"{ADD.format('jobs', 5)}; UPDATE jobs SET status = 'done'")
    wait_until(lambda: poll().get("jobs_enqueued_total") == 5, "the new jobs")
    assert not poll().series("attempts_total")


def test_counters_are_absent_while_the_statistics_cannot_be_read(queue):
    function = "EXECUTE ON FUNCTION pg_stat_get_tuples_deleted"
    with SteppedExporter(queue) as exporter:
        assert exporter.poll().get("attempts_total", outcome="unknown") == 0
        metrics = exporter.poll(f"REVOKE {function} FROM PUBLIC")
        assert "table_stats" in metrics.failing()
        assert metrics.series("attempts_total") == metrics.series("jobs_enqueued_total") == []
        assert exporter.poll(f"GRANT {function} TO PUBLIC").get("attempts_total", outcome="unknown") == 0


def test_failures_that_are_marked_in_the_row_do_not_read_as_none(database):
    database.execute("""
        CREATE TABLE work (id int, state text, due timestamptz DEFAULT now());
        INSERT INTO work SELECT n, 'new' FROM generate_series(1, 100) n""")
    entry = {"table": "work", "pending": "state = 'new'", "due_at": "due", "failed": "state = 'bad'"}
    steps = ("", "DELETE FROM work WHERE id <= 2", "UPDATE work SET state = 'bad' WHERE id <= 50")
    snapshots = []
    with SteppedExporter(database, {"queues": [entry]}) as exporter:
        for step in (*steps, "UPDATE work SET state = 'bad' WHERE state = 'new'"):
            metrics = exporter.poll(step)
            snapshots.append(exporter.snapshot)
    findings = {finding.name: finding.summary for finding in diagnose(Watch(snapshots), Alerts()).findings}
    assert findings == {"PgQueueJobsFailing": "At least 98% of recent attempts failed."}
    assert [sample.labels["outcome"] for sample in metrics.series("attempts_total")] == ["unknown"]

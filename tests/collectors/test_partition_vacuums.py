"""The metrics and diagnose both judge a partitioned queue by the leaves that need a vacuum."""

import json

import pytest

from lab.exporter import collect, run
from lab.process import wait_until
from lab.workload import load

LEAVES = ("idle", "busy", "other")


@pytest.fixture
def queue(database):
    database.execute(
        "CREATE TABLE jobs (id int, run_at timestamptz, status text, payload jsonb, lane text)"
        " PARTITION BY LIST (lane);"
        + "".join(f"CREATE TABLE {leaf} PARTITION OF jobs FOR VALUES IN ('{leaf}');" for leaf in LEAVES)
    )
    return database


def churn(leaf, rows):
    return f"INSERT INTO jobs (lane) SELECT '{leaf}' FROM generate_series(1, {rows}); DELETE FROM {leaf};"


def statistic(queue, leaf, expression):
    return queue.value(f"SELECT {expression} FROM pg_stat_user_tables WHERE relname = '{leaf}'")


def leave_dead(queue, leaf, rows):
    queue.execute(churn(leaf, rows))
    wait_until(lambda: statistic(queue, leaf, "n_dead_tup") == rows, "the statistics")


def vacuum(queue, leaf):
    queue.execute(f"VACUUM {leaf}")
    ended = wait_until(lambda: statistic(queue, leaf, "date_part('epoch', last_vacuum)"), "the statistics")
    return pytest.approx(ended, abs=1e-5, rel=0)


def last_vacuum(queue):
    return collect(queue.dsn("monitor")).get("table_last_vacuum_timestamp_seconds", mode="manual")


def test_the_last_vacuum_is_that_of_the_leaf_that_has_waited_longest_for_one(queue):
    vacuum(queue, "idle")
    busy, other = vacuum(queue, "busy"), vacuum(queue, "other")
    assert last_vacuum(queue) == other
    leave_dead(queue, "busy", 100)
    leave_dead(queue, "other", 200)
    assert last_vacuum(queue) == busy


def test_a_leaf_in_need_that_was_never_vacuumed_is_not_hidden_by_the_others(queue):
    vacuum(queue, "idle")
    leave_dead(queue, "busy", 100)
    assert last_vacuum(queue) is None


def test_leaves_that_need_no_vacuum_do_not_pass_the_threshold_together(queue):
    for leaf in LEAVES:
        leave_dead(queue, leaf, 40)
    metrics = collect(queue.dsn("monitor"))
    assert (metrics.get("table_dead_tuples"), metrics.get("table_autovacuum_threshold_tuples")) == (120, 130)


def test_diagnose_sees_a_neglected_leaf_beside_a_freshly_vacuumed_one(queue):
    # At the workers' pace, these took hours to pile up.
    leave_dead(queue, "busy", 100_000)
    vacuum(queue, "idle")

    def lagging():
        arguments = ["diagnose", "--dsn", queue.dsn("monitor"), "--format", "json", "--watch", "2s"]
        findings = json.loads(run(*arguments).stdout)["findings"]
        return [finding["summary"] for finding in findings if finding["name"] == "PgQueueVacuumLagging"]

    with load(queue, churn("busy", 1), name="worker", rate=5, seconds=120):
        assert wait_until(lagging, "the finding") == ["It has never been vacuumed."]

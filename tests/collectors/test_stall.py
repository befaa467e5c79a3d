"""Each table or queue here is one story, and all stories advance by one step between two polls."""

from itertools import pairwise

import pytest

from exporter.collectors.movement.clock import Clock, Verdict
from exporter.collectors.stall import Stall
from lab.postgres import PROVIDER
from lab.stepping import SteppedExporter

STEPS = 5
COLUMNS = (
    "id bigserial PRIMARY KEY, run_at timestamptz DEFAULT clock_timestamp(), status text DEFAULT 'pending'"
)


def add(count, columns="payload", values="NULL"):
    return f"INSERT INTO {{t}} ({columns}) SELECT {values} FROM generate_series(1, {count});"


def pick(order, count=3, where="true"):
    return (
        f"id IN (SELECT id FROM {{t}} WHERE status = 'pending' AND {where} ORDER BY {order} LIMIT {count});"
    )


def delete(*picked):
    return f"DELETE FROM {{t}} WHERE {pick(*picked)}"


def finish(*picked):
    return f"UPDATE {{t}} SET status = 'done' WHERE {pick(*picked)}"


def rolled_back(statements):
    return f"COMMIT; BEGIN; {statements} ROLLBACK; BEGIN;"


PRUNE = "DELETE FROM {t} WHERE id = (SELECT min(id) FROM {t} WHERE status = 'done');"
MOVING = {
    "fifo": add(3) + delete("id"),
    "lifo": delete("id DESC") + add(3),
    "stuck_head": add(3) + delete("id DESC"),
    "stuck_head_kept_rows": add(3) + finish("id DESC"),
    "growing_lifo_kept_rows": add(6) + finish("id DESC"),
    "priorities": delete("md5(id::text)", 3, "id > 1") + add(9),
}
STALLED = {
    "idle": "",
    "producers_only": add(3),
    "backdated": add(3, "run_at", "now() - random() * interval '9 days'"),
    "rolled_back_deletes": add(3) + rolled_back(delete("id")),
    "rolled_back_with_children": rolled_back(delete("id") + add(3)),
    "rolled_back_updates": add(3) + rolled_back(finish("id")),
    "pruned": add(3) + PRUNE,
    "fails_in_place": add(3) + f"UPDATE {{t}} SET payload = '1' WHERE {pick('id')}",
}


def lane(name):
    return add(3, "queue", f"'{name}'")


LANES = (
    lane("stopped")
    + delete("id DESC", 3, "queue = 'lifo'")
    + lane("lifo")
    + delete("id", 1, "queue = 'fifo'")
    + lane("fifo")
    + rolled_back(delete("id", 3, "queue = 'raises'"))
)
UNDATED = {"undated_lifo": MOVING["lifo"], "undated_stopped": add(3), "undated_lanes": LANES}
STORIES = {**MOVING, **STALLED, **UNDATED, "lanes": LANES, "no_key": LANES}


@pytest.fixture(scope="module")
def polls(server):
    database = server.create_database("stalls")
    script = "BEGIN;"
    for table, story in STORIES.items():
        has_lanes = story is LANES
        seed = "".join(map(lane, ["stopped", "lifo", "fifo", "raises"])) if has_lanes else add(40)
        seed += finish("id", 20) if table == "pruned" or "kept" in table else ""
        script += (
            f"CREATE TABLE {table} ({COLUMNS}, payload jsonb {', queue text' * has_lanes}); {seed}".format(
                t=table
            )
        )
    script += "ALTER TABLE no_key RENAME run_at TO a; ALTER TABLE no_key ALTER id TYPE numeric;"
    script += "ALTER TABLE no_key ALTER id SET DEFAULT nextval('no_key_id_seq');"
    script += "".join(f"ALTER TABLE {table} DROP run_at;" for table in UNDATED)
    config = {"queues": [{"table": table, "pending": "status = 'pending'"} for table in [*UNDATED, "no_key"]]}
    step = "BEGIN;" + "".join(story.format(t=table) for table, story in STORIES.items()) + "COMMIT"
    with SteppedExporter(database, config) as exporter:
        found = [exporter.poll(script + "COMMIT"), *(exporter.poll(step) for _ in range(STEPS))]
        yield found, exporter.snapshot
    database.drop()


def series(polls, table, queue=None, name="stalled_seconds"):
    return [metrics.get(name, relname=table, queue=queue or table) for metrics in polls[0]]


@pytest.mark.parametrize(
    "where",
    [*((table,) for table in MOVING), ("undated_lifo",)]
    + [(table, queue) for table in ("lanes", "undated_lanes") for queue in ("lifo", "fifo")],
    ids="-".join,
)
def test_jobs_that_leave_in_any_order_are_no_stall(polls, where):
    stalled = series(polls, *where)
    assert set(stalled[:2]) <= {None, 0}
    assert set(stalled[2:]) == {0}
    usual = series(polls, *where, name="usual_stall_seconds")
    assert (usual[2], usual[-1]) == (None, 0)


@pytest.mark.parametrize(
    "where",
    [*((table,) for table in STALLED), ("undated_stopped",)]
    + [(table, queue) for table in ("lanes", "undated_lanes") for queue in ("stopped", "raises")],
    ids="-".join,
)
def test_a_stall_grows_whatever_else_the_table_does(polls, where):
    stalled = series(polls, *where)
    assert stalled[0] is None
    assert all(0 < earlier < later for earlier, later in pairwise(stalled[2:])), stalled
    assert set(series(polls, *where, name="usual_stall_seconds")) == {None}


def test_jobs_that_cannot_be_told_apart_have_no_figure_and_say_why(polls):
    found, snapshot = polls
    assert series(polls, "no_key", "lifo")[-1] is series(polls, "no_key", "stopped")[-1] is None
    assert [(place[2], o.reason) for place, o in snapshot.omissions if o.what == "whether jobs leave"] == [
        ("no_key", "not_recorded")
    ]
    assert not any(metrics.failing() for metrics in found)


def test_the_report_keeps_what_was_watched_apart_from_the_oldest_age(polls):
    due = {s.table.relname: next(iter(s.by_name.values())).due for s in polls[1].reports(Stall)}
    assert (due["backdated"].has_moved, due["lifo"].has_moved) == (False, True)
    assert due["backdated"].oldest_age > 3600 > due["backdated"].seconds > 0


def test_a_stall_starts_when_first_seen_and_a_gap_adds_nothing(queue):
    with SteppedExporter(queue, {"lock_timeout": "20ms"}) as exporter:

        def stalled(after=""):
            return exporter.poll(after).get("stalled_seconds")

        assert stalled("INSERT INTO jobs (run_at) VALUES (now() + interval '1 day')") == 0
        assert stalled("INSERT INTO jobs (run_at) VALUES (now() - interval '1 day')") == 0
        assert 0 < (before := stalled()) < 3600
        with queue.connect() as holder:
            holder.execute("BEGIN; LOCK jobs")
            assert stalled() is None
        assert stalled() == before
        assert stalled() > before
        assert stalled("DELETE FROM jobs") == 0


def test_statistics_at_zero_spare_a_second_look_only_until_the_jobs_change(queue):
    uncounted = "SET track_counts = off;"
    with SteppedExporter(queue) as exporter:
        exporter.poll(uncounted + add(9).format(t="jobs"), PROVIDER)
        stalled = [exporter.poll().get("stalled_seconds") for _ in range(3)]
        assert 0 < stalled[1] < stalled[2]
        second_look = (
            "SELECT count(*) FROM pg_stat_statements WHERE query ~ 'least[(]count' AND dbid ="
            " (SELECT oid FROM pg_database WHERE datname = current_database())"
        )
        queue.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
        assert queue.value(second_look) == 0
        newest_leave = uncounted + (delete("id DESC") + add(4)).format(t="jobs")
        assert [exporter.poll(newest_leave, PROVIDER).get("stalled_seconds") for _ in range(3)][-1] == 0
        assert queue.value(second_look) > 0


def run(clock, *stretches):
    now = 0
    for verdict, count in stretches:
        for _ in range(count):
            now += 10
            if verdict is Verdict.LEFT:
                clock.mistrust_first_stall(230, now, 10)
            clock.advance(verdict, 10, now)
    return clock


def test_the_usual_stall_is_a_batch_consumer_s_rest_and_is_forgotten_on_a_flowing_queue():
    rounds = [(Verdict.LEFT, 4), (Verdict.STILL, 20)] * 3
    assert run(Clock(), *rounds).usual_seconds == 200
    assert run(Clock(), *rounds, (Verdict.STILL, 500)).usual_seconds == 200
    assert run(Clock(), *rounds, (Verdict.LEFT, 100)).usual_seconds == 0


def test_the_end_of_a_rest_that_began_before_the_watch_teaches_nothing():
    first_drain = [(Verdict.STILL, 2), (Verdict.LEFT, 4), (Verdict.STILL, 20)]
    assert run(Clock(), *first_drain).usual_seconds is None
    assert run(Clock(), *first_drain, (Verdict.LEFT, 4)).usual_seconds == 200


def test_undecided_time_counts_only_once_it_is_known_to_have_been_still():
    assert run(Clock(), (Verdict.STILL, 1), (Verdict.LATER, 5)).seconds == 10
    assert run(Clock(), (Verdict.STILL, 1), (Verdict.UNKNOWN, 5)).seconds is None
    assert run(Clock(), (Verdict.STILL, 1), (Verdict.UNKNOWN, 5), (Verdict.STILL, 1)).seconds == 70

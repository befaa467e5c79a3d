"""Whether jobs get done, judged from real tables. Polls are taken at once, and dated ten seconds apart."""

from dataclasses import replace
from pathlib import Path

import pytest

from exporter.checks.verdict import diagnose
from exporter.checks.watch import Watch
from exporter.config.alerts import Alerts
from exporter.diagnose.output import as_text
from lab import workload
from lab.stepping import SteppedExporter

INCIDENTS = Path(__file__).with_name("incidents")
WORK = """
CREATE TABLE work (id serial PRIMARY KEY, queue text NOT NULL, task text, state text DEFAULT 'new',
  due timestamptz DEFAULT now(), began timestamptz, done timestamptz, tries int DEFAULT 0)"""
KEYS = {"table": "work", "pending": "state = 'new'", "due_at": "due", "failed": "state = 'bad'"}
HISTORY = KEYS | {"task_column": "task", "finished_at": "done", "succeeded": "state = 'ok'"}


def watched(database, steps, entry=None, **thresholds):
    with SteppedExporter(database, entry and {"queues": [entry]}) as exporter:
        snapshots = []
        for number, step in enumerate(["", *steps]):
            exporter.poll(step)
            snapshots.append(replace(exporter.snapshot, published_at=10.0 * number))
    return diagnose(Watch(snapshots), Alerts(thresholds=thresholds))


def named(diagnosis, name):
    return {finding.queue: finding for finding in diagnosis.findings if finding.name == name}


def finish(*batches):
    rows = ", ".join(f"('{queue}', '{task}', '{state}', {count})" for queue, task, state, count in batches)
    return f"""INSERT INTO work (queue, task, state, done)
        SELECT q, t, s, now() FROM (VALUES {rows}) v(q, t, s, n), generate_series(1, n)"""


@pytest.mark.parametrize(
    ("incident", "name", "words"),
    [
        (
            "graphile-named-queue-locked",
            "PgQueueJobsBlocked",
            "2,000 due jobs have been held back for up to 3 h",
        ),
        ("oban-slots-hung", "PgQueueStalled", "Old jobs hold every slot"),
        (
            "procrastinate-future-job-blocks",
            "PgQueueJobsBlocked",
            "1,500 due jobs have been held back for up to 6 h",
        ),
        ("solid-no-execution-rows", "PgQueueJobStuck", "200 job(s)"),
    ],
)
def test_a_reported_incident_is_found_in_a_short_watch(database, incident, name, words):
    database.execute((INCIDENTS / f"{incident}.sql").read_text())
    [finding] = named(watched(database, ["", "", ""]), name).values()
    assert finding.severity != "info"
    assert words in finding.summary


def test_a_stopped_queue_is_not_excused_by_a_busy_one_in_its_table(database):
    database.execute(f"""{WORK}; INSERT INTO work (queue, due)
        SELECT q, now() - interval '1 h' + n * interval '1 s'
        FROM unnest('{{busy,stopped}}'::text[]) q, generate_series(1, 9) n""")
    take = "DELETE FROM work WHERE id = (SELECT min(id) FROM work WHERE queue = 'busy')"
    diagnosis = watched(database, [take] * 3, KEYS)
    [(queue, stalled)] = named(diagnosis, "PgQueueStalled").items()
    assert (queue, stalled.severity) == ("stopped", "warning")
    assert "nothing claims them" in stalled.summary
    remedies = {
        name: found.remedies[0].action for name, found in named(diagnosis, "PgQueueOldestJobTooOld").items()
    }
    assert remedies["busy"].startswith("Workers take jobs")
    assert remedies["stopped"].startswith("Nothing takes jobs")


@pytest.mark.parametrize(("polls_since", "severity"), [(0, "info"), (4, "info"), (5, "critical")])
def test_a_job_that_is_old_when_it_is_let_go_has_a_minute_to_be_taken(database, polls_since, severity):
    database.execute(f"""{WORK}; INSERT INTO work (queue, state, due)
        VALUES ('mail', 'held', now() - interval '1 h'), ('mail', 'new', now() + interval '1 h')""")
    steps = ["UPDATE work SET state = 'new'", *[""] * polls_since]
    assert named(watched(database, steps, KEYS), "PgQueueOldestJobTooOld")["mail"].severity == severity


def test_workers_that_roll_back_every_job_are_not_said_to_be_absent(database):
    database.execute(workload.REFERENCE_QUEUE + workload.enqueue(9, "now() - interval '1 h'"))
    roll_back = f"BEGIN; {workload.CLAIM.format(batch=5)} ROLLBACK"
    [stalled] = named(watched(database, [roll_back] * 4), "PgQueueStalled").values()
    assert stalled.summary.endswith("Workers take jobs, but their attempts fail.")


@pytest.mark.parametrize(("keys", "severities"), [({}, ["info"]), ({"max_wait": "2m"}, ["warning"])])
def test_a_short_watch_cannot_tell_a_stall_from_a_consumer_that_comes_in_rounds(database, keys, severities):
    database.execute(f"{WORK}; INSERT INTO work (queue, due) VALUES ('mail', now() - interval '200 s')")
    stalled = named(watched(database, ["", ""], KEYS | keys), "PgQueueStalled")
    assert [finding.severity for finding in stalled.values()] == severities


def test_lasting_failures_are_found_by_queue_and_task_and_a_batch_or_a_few_are_not(database):
    database.execute(f"""{(INCIDENTS / "procrastinate-future-job-blocks.sql").read_text()}
        TRUNCATE procrastinate_jobs, procrastinate_events; ALTER TABLE procrastinate_events ADD id serial PRIMARY KEY;
        ALTER TYPE procrastinate_job_event_type ADD VALUE 'succeeded';
        ALTER TYPE procrastinate_job_event_type ADD VALUE 'failed'""")

    def log(*batches):
        return f"""WITH jobs AS (
              INSERT INTO procrastinate_jobs (queue_name, task_name, status) SELECT q, t, s::procrastinate_job_status
              FROM (VALUES {", ".join(map(str, batches))}) v(q, t, s, n), generate_series(1, n) RETURNING id, status)
            INSERT INTO procrastinate_events SELECT id, status::text::procrastinate_job_event_type, now() FROM jobs"""

    steady = (
        ("broken", "send", "failed", 5),
        *(("poisoned", "resize", "failed", 1), ("poisoned", "crop", "succeeded", 20)),
        *(("fine", "send", "failed", 1), ("fine", "send", "succeeded", 49), ("once", "send", "succeeded", 1)),
    )
    steps = [log(*steady)] * 18 + [log(*steady, ("once", "send", "failed", 50)), log(*steady)]
    failing = named(watched(database, steps), "PgQueueJobsFailing")
    assert {queue: finding.severity for queue, finding in failing.items()} == {
        "broken": "critical",
        "poisoned": "warning",
        "once": "info",
    }
    assert failing["poisoned"].summary == 'Nearly every attempt of task "resize" fails.'


def test_a_short_watch_dates_failures_by_their_pile_and_needs_no_history(database):
    database.execute(f"{WORK}; {finish(('mail', 'send', 'bad', 1000))}")
    [finding] = named(
        watched(database, [finish(("mail", "send", "bad", 20))], KEYS), "PgQueueJobsFailing"
    ).values()
    assert (finding.severity, finding.summary) == ("warning", "About 100% of recent attempts failed.")


def test_a_job_is_stuck_by_its_own_tasks_limit(database):
    database.execute(f"""{WORK}; INSERT INTO work (queue, task, state, began)
        VALUES ('a', 'export', 'busy', now() - interval '3 h'), ('b', 'ping', 'busy', now() - interval '2 min')""")
    limits = [{"task": "export", "max_runtime": "6h"}, {"task": "ping", "max_runtime": "1m"}]
    entry = HISTORY | {"running": "state = 'busy'", "running_since": "began", "overrides": limits}
    [finding] = named(watched(database, [""], entry), "PgQueueJobStuck").values()
    assert finding.summary == 'A job of task "ping" has run for 2 min, and may run for 60 s.'


def test_a_missed_run_is_named_and_a_punctual_one_is_not(database):
    database.execute(f"""{WORK}; INSERT INTO work (queue, task, state, done)
        VALUES ('cron', 'digest', 'ok', now() - interval '3 h'), ('cron', 'sweep', 'ok', now() - interval '5 min')""")
    entry = HISTORY | {"overrides": [{"task": task, "expect_every": "1h"} for task in ("digest", "sweep")]}
    [finding] = named(watched(database, ["", ""], entry), "PgQueueRunMissed").values()
    assert finding.summary.startswith('No job of task "digest" has succeeded for 3 h')
    assert not finding.evidence


def test_a_task_whose_last_success_is_not_in_history_has_missed_nothing_yet(database):
    database.execute(f"""{WORK}; INSERT INTO work (queue, task, state, done)
        VALUES ('cron', 'digest', 'bad', now() - interval '3 h'), ('cron', 'other', 'ok', now() - interval '3 h')""")
    entry = HISTORY | {"overrides": [{"task": "digest", "expect_every": "1h"}]}
    assert not named(watched(database, ["", ""], entry), "PgQueueRunMissed")


def test_the_first_line_says_when_no_queue_is_watched(database):
    diagnosis = watched(database, [])
    assert diagnosis.status == "healthy"
    assert "NO QUEUE WATCHED" in as_text(diagnosis, 100).splitlines()[0]
    beside_others = as_text(replace(diagnosis, tables_watched=1, tables_not_watched=2), 100)
    assert "but not 2 table(s) that look like queues" in beside_others.splitlines()[0]

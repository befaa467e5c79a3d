"""A hand-made queue is read by what its rows show, and says so where they do not fit."""

import asyncio

import pytest

from exporter.db.session import Session
from exporter.queues.evidence.investigator import Investigator
from exporter.queues.recognition import find_queues
from lab.library_checks import jobs, new_role
from lab.postgres import Postgres
from lab.process import wait_until
from tests.discover import trial

PLAIN = "(id int, run_at timestamptz DEFAULT now(), status text, payload jsonb)"
TABLES = f"""
CREATE TABLE capitals {PLAIN}; INSERT INTO capitals (status) VALUES ('Queued'), ('Done');
CREATE TABLE foreign_words {PLAIN}; INSERT INTO foreign_words (status) VALUES ('odottaa');
CREATE TABLE one_odd_word {PLAIN}; INSERT INTO one_odd_word (status) VALUES ('pending'), ('frobbed');
CREATE TABLE listed (state text, next_try_at timestamptz, body text);
INSERT INTO listed VALUES ('new', now()), ('new', now() + '1 day'), ('busy', now());
CREATE TABLE misdescribed (LIKE listed); INSERT INTO misdescribed VALUES ('queued', now());
CREATE TABLE timeless (id int); INSERT INTO timeless VALUES (1);
CREATE TABLE large {PLAIN} WITH (fillfactor = 10);
INSERT INTO large (status) SELECT CASE WHEN n BETWEEN 5001 AND 5003 THEN 'retry' ELSE 'done' END
  FROM generate_series(1, 20000) n;
INSERT INTO large (status) VALUES ('queued'), ('queued'); ANALYZE large;
"""
ENTRIES = [
    {"table": "listed"},
    {"table": "misdescribed", "pending": "state = 'pending'"},
    {"table": "timeless", "pending": "true"},
]


def omissions(snapshot):
    readings = (reading for reading in snapshot.readings if reading.collector == "layout_fit")
    return {reading.place[2]: omission for reading in readings for omission in reading.omissions}


def test_the_rows_complete_a_layout_and_those_that_do_not_fit_are_named(database):
    database.execute(TABLES)
    snapshot = trial.snapshot(database.dsn("monitor"), {"queues": ENTRIES})
    metrics, omitted = trial.metrics_of(snapshot), omissions(snapshot)
    assert jobs(metrics) == {
        "capitals": {"ready": 1},
        "one_odd_word": {"ready": 1},
        "listed": {"ready": 1, "scheduled": 1, "running": 1},
        "timeless": {"ready": 1},
        "large": {"ready": 5},
    }
    assert metrics.series("jobs", relname="foreign_words") == []
    failing = [sample.labels for sample in metrics.series("collector_errors_total") if sample.value]
    assert [(labels["relname"], labels["reason"]) for labels in failing] == [
        ("foreign_words", "unknown_layout")
    ]
    assert omitted.keys() == {"one_odd_word", "misdescribed", "timeless"}
    assert "'frobbed'" in omitted["one_odd_word"].message
    assert "'queued'" in omitted["misdescribed"].message
    assert omitted["timeless"].reason == "not_recorded"


def test_a_reference_shape_says_what_a_candidate_would_have_guessed(database):
    database.execute(f"""
        CREATE TABLE plain {PLAIN}; INSERT INTO plain (status) VALUES ('pending'), ('failed'), ('done');
        CREATE TABLE two_words {PLAIN}; INSERT INTO two_words (status) VALUES ('created'), ('queued');
        CREATE TABLE retried (LIKE plain, attempts int);
        INSERT INTO retried (status, run_at, attempts)
          VALUES ('pending', now(), 0), ('failed', now(), 1), ('failed', now() - interval '1 day', 5)""")
    snapshot = trial.snapshot(database.dsn("monitor"))
    omitted = omissions(snapshot)
    assert trial.metrics_of(snapshot).failing() == set()
    assert omitted.keys() == {"two_words", "retried"}
    assert "it takes 'created', 'queued' all for jobs that workers can take" in omitted["two_words"].message
    assert "that workers take 'failed' jobs again up to their limit is a guess" in omitted["retried"].message


def test_a_listed_table_with_no_waiting_status_does_not_read_zero_quietly(database):
    database.execute("""
        CREATE TABLE retried (status text, attempts int, retry_at timestamptz);
        INSERT INTO retried VALUES ('failed', 1, now() + '1 day'), ('done', 1, NULL);
        CREATE TABLE misnamed AS TABLE retried;
        CREATE TABLE finished AS SELECT * FROM retried WHERE status = 'done';
        CREATE TABLE drained AS TABLE finished""")
    entries = [{"table": "retried"}, {"table": "finished"}]
    entries += ({"table": name, "pending": "status = 'new'"} for name in ("misnamed", "drained"))
    snapshot = trial.snapshot(database.dsn("monitor"), {"queues": entries})
    metrics, omitted = trial.metrics_of(snapshot), omissions(snapshot)
    assert metrics.series("jobs", relname="retried") == []
    failing = [
        sample.labels["relname"] for sample in metrics.series("collector_errors_total") if sample.value
    ]
    assert failing == ["retried"]
    assert omitted.keys() == {"finished", "misnamed"}
    assert "none is known to mean waiting" in omitted["finished"].message
    assert "are due again" in omitted["misnamed"].message


def test_the_grants_of_the_first_release_keep_every_collector_working(database):
    role = new_role(database)
    database.execute(f"""
        CREATE TABLE jobs (id int, run_at timestamptz, status text, payload jsonb, attempts int, locked_at timestamptz);
        INSERT INTO jobs (run_at, status) VALUES (now(), 'pending'), (now(), 'running');
        CREATE TABLE events (event_id serial, event_type text, created_at timestamptz, processed_at timestamptz,
          status text DEFAULT 'new');
        INSERT INTO events (created_at) VALUES (now());
        CREATE TABLE outbox (id int, created_at timestamptz, processed_at timestamptz);
        GRANT pg_monitor TO {role}; GRANT SELECT (run_at, status) ON jobs TO {role};
        GRANT SELECT (created_at, processed_at) ON events TO {role}""")
    snapshot = trial.snapshot(database.dsn(role))
    metrics = trial.metrics_of(snapshot)
    assert metrics.failing() == set()
    assert jobs(metrics) == {"jobs": {"ready": 1, "running": 1}, "events": {"ready": 1}}
    assert metrics.series("table_info", relname="outbox") == []
    database.execute("".join(omission.fix for omission in omissions(snapshot).values()))
    assert omissions(snapshot).keys() == {"jobs", "events"}
    assert omissions(trial.snapshot(database.dsn(role))) == {}


@pytest.fixture
def search(database):
    """Searches again and again with one memory, as the daemon does."""
    session, investigator = Session(trial.server_of(database.dsn("monitor")), None), Investigator()
    with asyncio.Runner() as runner:
        yield lambda: runner.run(find_queues(session, (), True, investigator))
        runner.run(session.close())


def test_an_adopted_table_follows_its_rows_and_fails_when_they_stop_fitting(database, search):
    database.execute("""
        CREATE TABLE outbox (id int, created_at timestamptz, status text DEFAULT 'NEW');
        INSERT INTO outbox (status) VALUES ('NEW')""")
    with database.connect() as locker:
        locker.execute("BEGIN; LOCK outbox")
        assert [likely.name for likely in search().candidates] == ["outbox"]
    assert [queue.entry.failed for queue in search().queues] == [None]
    database.execute("INSERT INTO outbox (status) VALUES ('DEAD'), ('LIMBO')")
    found = wait_until(lambda: (f := search()).queues[0].entry.failed and f, "the new statuses")
    [finding] = found.findings.values()
    assert finding.entry.failed == "status = 'DEAD'"
    assert "'LIMBO'" in finding.misfit
    assert finding.misfit_is_a_failure


def test_a_look_does_not_run_the_owners_code(database):
    database.execute("""
        CREATE FUNCTION noisy() RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 1; END';
        CREATE TABLE mail_queue (id int, status text, attempts int, created_at timestamptz);
        CREATE INDEX ON mail_queue (id) WHERE id > noisy(); INSERT INTO mail_queue (status) VALUES ('queued')""")
    said = trial.words(trial.report(database.dsn()))
    assert "list it only if you trust its owner" in said
    assert "'queued'" not in said
    assert "would now count" not in said


@pytest.mark.slow
def test_discover_ties_an_outbox_to_its_slot_and_prints_the_index_for_flow():
    with Postgres({"wal_level": "logical"}) as server:
        database = server.create_database("app")
        database.execute("""
            CREATE TABLE outbox (id uuid, aggregatetype text, aggregateid text, type text, payload jsonb);
            CREATE PUBLICATION changes FOR TABLE outbox;
            CREATE TABLE app_outbox (id serial PRIMARY KEY, created_at timestamptz, processed_at timestamptz)
              WITH (fillfactor = 10);
            INSERT INTO app_outbox (processed_at) SELECT now() FROM generate_series(1, 30000)""")
        database.execute("SELECT pg_create_logical_replication_slot('debezium', 'pgoutput')")
        report = trial.report(database.dsn())
        assert "WATCHED BY ITS SLOT: public.outbox." in report
        assert "replication slot debezium." in trial.words(report)
        [index] = [line[3:] for line in report.split("\n") if line.startswith("#+ ")]
        database.execute(index)
        assert "#+ " not in trial.report(database.dsn())

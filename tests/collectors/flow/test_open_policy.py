"""A policy that shows our role every row serves as well as BYPASSRLS."""

from exporter.collectors.flow import index_check
from exporter.collectors.flow.ledger import POLLS_AT_ZERO
from lab.library_checks import jobs
from lab.tallies import counted

SECURE = "ALTER TABLE {0} ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON {0} TO monitor USING (true);"
SUCCEED = """
WITH job AS (INSERT INTO procrastinate_jobs (id, queue_name, task_name, status)
             VALUES (1000, 'new', 'send', 'succeeded') RETURNING id)
INSERT INTO procrastinate_events (job_id, type, at) SELECT id, 'succeeded', now() FROM job"""


def test_it_opens_flow_and_the_rows_of_a_hand_made_queue(database, library, poll, monkeypatch):
    monkeypatch.setattr(index_check, "TINY_BYTES", 0)
    library("procrastinate")
    database.execute("""
        CREATE TABLE tasks (id int, run_at timestamptz DEFAULT now(), status text, payload jsonb);
        INSERT INTO tasks (status) VALUES ('Queued'), ('Queued'), ('Done')""")
    for table in ("procrastinate_jobs", "procrastinate_events", "tasks"):
        database.execute(SECURE.format(table))
    assert jobs(poll.load(database.dsn("monitor")), relname="tasks") == {"tasks": {"ready": 2}}
    assert poll.omissions == {}
    database.execute(SUCCEED)
    assert counted(poll(POLLS_AT_ZERO + 1)) == {
        ("new", "enqueued"): 1,
        ("new", "succeeded"): 1,
        ("new", "send", "succeeded"): 1,
    }

"""What the real Oban, PGQueuer, DBOS, django-tasks-db and pgmq leave behind when their process dies.

Stored times are moved back, in place of waiting for the libraries' limits.
"""

import subprocess
from pathlib import Path

import pytest

from lab.libraries import python_environment
from lab.library_checks import least_role, multiply
from lab.postgres import PROVIDER
from lab.process import wait_until
from lab.tools import program_environment

pytestmark = pytest.mark.libraries

SCRIPTS = Path(__file__).parent.with_name("scripts")
DJANGO = "django_tasks_database_dbtaskresult"


def about(seconds):
    return pytest.approx(seconds + 45, abs=45)


@pytest.fixture
def after(database, watch):
    """Runs a script, and gives the function that polls with the printed grants."""

    def run(script):
        uri = f"postgresql://postgres@127.0.0.1:{database.server.port}/{database.name}"
        python = python_environment()
        command = [python, SCRIPTS / f"{script}.py", uri]
        subprocess.run(command, env=program_environment(python), capture_output=True, timeout=100, check=True)
        database.execute(f"ALTER DATABASE {database.name} SET timezone = 'Asia/Shanghai'")
        role = least_role(database)
        database.execute(f"ALTER ROLE {role} RESET pg_stat_statements.track", PROVIDER)
        poll = watch(database, user=role)

        def checked():
            seen = poll()
            assert (seen.errors, seen.omissions) == ([], {})
            return seen

        return checked

    return run


def move_back(database, table, span, *columns):
    database.execute(f"UPDATE {table} SET {', '.join(f'{c} = {c} - {span}' for c in columns)}")


def test_oban(database, after):
    poll = after("fill_oban")
    move_back(database, "oban_jobs", "interval '10 min'", "attempted_at")
    seen = poll()
    assert seen.by("workers", "state") == {("alive",): 1, ("stale",): 0}
    assert seen.get("orphaned_jobs", queue="emails") == 0
    assert seen.by("task_running_age_seconds", "task") == {("__main__.Send",): about(600)}

    move_back(database, "oban_producers", "interval '9 min'", "updated_at")
    seen = poll()
    assert seen.by("workers", "state") == {("alive",): 0, ("stale",): 1}
    assert seen.by("orphan_overdue_seconds", "task") == {("__main__.Send",): about(600 - 300 - 90)}
    database.execute("DELETE FROM oban_producers")
    database.execute(poll().running.orphans[0].kind.cure.command)
    seen = poll()
    assert (seen.get("orphaned_jobs", queue="emails"), seen.get("jobs", queue="emails", state="ready")) == (
        0,
        4,
    )


def test_pgqueuer(database, after):
    poll = after("fill_pgqueuer")
    database.execute("UPDATE pgqueuer SET updated = now() - interval '10 min', heartbeat = now()")
    seen = poll()
    assert (seen.get("orphaned_jobs", queue="emails"), seen.by("workers")) == (0, {})
    move_back(database, "pgqueuer", "interval '5 min'", "heartbeat")
    assert poll().by("orphan_overdue_seconds", "task") == {("emails",): about(300 - 30 - 45)}


def test_only_dbos_workflows_that_are_not_meant_to_wait_have_an_age(database, after):
    poll = after("sleep_dbos")
    times = ("started_at_epoch_ms", "workflow_deadline_epoch_ms")
    move_back(database, "dbos.workflow_status", 7_200_000, "created_at", *times)
    assert ("hangs_after_a_sleep",) not in poll().by("task_running_age_seconds", "task")
    move_back(database, "dbos.operation_outputs", 7_200_000, "started_at_epoch_ms", "completed_at_epoch_ms")
    seen = poll()
    assert seen.get("jobs", queue="emails", state="running") == 7
    hung = ("hangs", "hangs_after_a_sleep", "has_a_timeout")
    assert seen.by("task_running_age_seconds", "task") == {(task,): about(7200) for task in hung}
    assert seen.by("task_max_runtime_seconds", "task") == {("has_a_timeout",): pytest.approx(3600, abs=5)}
    assert seen.by("orphan_overdue_seconds", "task") == {("has_a_timeout",): about(3600 - 60)}


def test_django_tasks_db(database, after):
    poll = after("fill_django_tasks_db")
    move_back(database, DJANGO, "interval '10 min'", "started_at")
    seen = poll()
    assert seen.by("task_running_age_seconds", "task") == {("__main__.send",): about(600)}
    worker = database.value(f"SELECT worker_ids ->> -1 FROM {DJANGO} WHERE status = 'RUNNING'")
    database.execute(seen.running.stuck_cure.command.replace("WORKER_ID", worker))
    seen = poll()
    assert [seen.get("jobs", queue="emails", state=state) for state in ("ready", "running", "failed")] == [
        4,
        0,
        1,
    ]


@pytest.mark.parametrize("read", ["read_grouped", "read_grouped_rr"])
def test_pgmq_counts_as_ready_what_a_grouped_read_returns(database, after, read):
    poll = after("fill_pgmq")
    database.execute("""
        SELECT pgmq.purge_queue('emails');
        SELECT pgmq.send('emails', '{}', jsonb_build_object('x-pgmq-group', n % 3)) FROM generate_series(1, 12) n""")
    database.execute("SELECT pgmq.read_grouped_head('emails', 600, 2)")

    def counts():
        seen = poll()
        return [seen.get("jobs", queue="q_emails", state=state) for state in ("ready", "blocked", "running")]

    assert counts() == [4, 6, 2]
    assert database.value(f"SELECT count(*) FROM pgmq.{read}('emails', 600, 100)") == 4
    assert counts() == [0, 6, 6]


# A table of finished jobs, one of its rows, and the number of indexes that the library lacks.
RETAINED = {
    "oban": ("oban_jobs", "j.state = 'completed'", 0),
    "pgqueuer": ("pgqueuer_log", "j.status = 'successful'", 0),
    "dbos": ("dbos.workflow_status", "j.status = 'SUCCESS' AND j.queue_name IS NOT NULL", 0),
    "django_tasks_db": (DJANGO, "j.status = 'SUCCESSFUL'", 2),
    "pgmq": ("pgmq.a_emails", "true", 0),
}
NEW = {
    "oban": """UPDATE oban_jobs SET state = 'completed', completed_at = now() AT TIME ZONE 'UTC'
               WHERE state = 'executing'""",
    "pgqueuer": """INSERT INTO pgqueuer_log (id, job_id, status, priority, entrypoint) OVERRIDING SYSTEM VALUE
                   SELECT 200000, id, 'successful', 0, entrypoint FROM pgqueuer WHERE status = 'picked'""",
    "dbos": """UPDATE dbos.workflow_status SET status = 'SUCCESS', completed_at = date_part('epoch', now()) * 1000,
               started_at_epoch_ms = created_at WHERE status = 'ENQUEUED'""",
    "django_tasks_db": f"""UPDATE {DJANGO} SET status = 'SUCCESSFUL', started_at = now(), finished_at = now()
                           WHERE status = 'READY'""",
    "pgmq": """INSERT INTO pgmq.a_emails (msg_id, vt, read_ct, last_read_at) VALUES (0, now(), 1, now())""",
}


@pytest.mark.parametrize("kind", RETAINED)
def test_history_is_read_through_indexes_or_says_which_to_create(database, after, kind):
    table, finished, lacking = RETAINED[kind]
    database.execute("CREATE EXTENSION pg_stat_statements")
    poll = after(f"fill_{kind}")
    multiply(database, table, finished, 150_000)
    if kind == "pgqueuer":
        database.execute("UPDATE pgqueuer_log SET job_id = id WHERE id > 100")
    database.execute(f"VACUUM ANALYZE {table}")
    fixes = [omission.fix for omission in poll().flow_omissions]
    assert len(fixes) == lacking
    for fix in fixes:
        database.execute(fix)
    for _ in range(7):
        seen = poll()
    assert seen.flow_omissions == []

    database.execute("SELECT pg_stat_statements_reset()")
    database.execute(NEW[kind])
    wait_until(lambda: any(poll().by("job_run_seconds_count", "queue").values()), "the finished jobs")
    pages = database.execute("""
        SELECT (shared_blks_hit + shared_blks_read) / calls
        FROM pg_stat_statements s JOIN pg_database d ON d.oid = s.dbid
        WHERE datname = current_database() AND query ~ '_cells|pg_stat_get_activity.*\\m_p\\M'""")
    assert pages
    assert max(pages)[0] < 200 < database.value(f"SELECT pg_relation_size('{table}') / 8192") / 5

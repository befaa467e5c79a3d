"""Every case in shapes.sql is right with no config or by its candidate as printed, under the printed grants."""

import re
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from exporter.collectors.watched_tables import WatchedTables
from exporter.discover import candidates
from lab.library_checks import new_role
from tests.discover import trial

_, *_PARTS = re.split(r"(?m)^-- case (\w+)\n", Path(__file__).with_name("shapes.sql").read_text())
CASES = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))
HOW = {name: re.search(r"expect: (\w+)", sql)[1] for name, sql in CASES.items()}
HELPERS = """
CREATE EXTENSION pg_stat_statements;
CREATE FUNCTION ago(seconds int) RETURNS timestamptz LANGUAGE sql AS 'SELECT now() - make_interval(secs => seconds)';
CREATE FUNCTION ms(at timestamptz) RETURNS bigint LANGUAGE sql AS $$SELECT (1000 * date_part('epoch', at))::bigint$$"""


@pytest.fixture(scope="module")
def scene(server):
    database = server.create_database("shapes")
    database.execute(HELPERS)
    with database.connect() as connection:
        for name, sql in CASES.items():
            connection.execute(f"CREATE SCHEMA {name}; SET search_path = {name}, public; {sql}")
    role = new_role(database)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(candidates, "_MOST_COUNTED", len(CASES))
        report = trial.report(database.dsn())
    grants = (line for line in trial.all_grants(report) if line.startswith("GRANT"))
    database.execute("\n".join(grants).replace("pgqueue_monitor", role))
    yield SimpleNamespace(
        database=database,
        role=role,
        report=report,
        unconfigured=trial.snapshot(database.dsn(role)),
        listed=trial.poll(database.dsn(role), trial.uncommented(report)),
    )
    database.drop()


@pytest.mark.parametrize("case", CASES)
def test_the_counts_are_right(scene, case):
    wanted = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", CASES[case].partition("\n")[0])}
    for metrics in [
        scene.listed,
        *([trial.metrics_of(scene.unconfigured)] if HOW[case] == "watched" else []),
    ]:
        found = trial.figures(metrics, schemaname=case)
        assert trial.is_right(found, wanted), found


def test_every_candidate_shows_the_counts_that_its_printed_entry_gives(scene):
    shown, given = {}, {}
    for block in (block for block in scene.report.split("\n\n") if "CANDIDATE:" in block):
        case = re.search(r"- table: (\w+)\.", block)[1]
        counts = re.search(r"It would now count (.*?)\.", trial.words(block))[1]
        shown[case] = Counter({state: int(jobs) for jobs, state in re.findall(r"(\d+) (\w+)", counts)})
        given[case] = Counter()
        for sample in scene.listed.series("jobs", schemaname=case):
            given[case][sample.labels["state"]] += sample.value
    assert shown.keys() >= {case for case, way in HOW.items() if way == "candidate"}
    assert shown == given


def test_a_back_off_that_no_column_holds_is_named_as_a_doubt(scene):
    assert "if workers wait for a while after last_tried_at, add that to `due_at`" in trial.words(
        scene.report
    )


def test_what_is_left_uncounted_or_unread_is_said_truly(scene):
    said = trial.words(scene.report)
    assert "'scheduled' jobs are not counted" in said
    assert "rows whose status is NULL are counted by their other columns" in said
    assert "a failed job that keeps its locked_at counts as running; if last_error marks such jobs" in said
    assert (
        "that error_info marks a job as failed is a guess, and a grant on it lets the role read its text"
        in said
    )


def test_only_the_proven_are_watched_and_the_other_queues_are_named_as_likely(scene):
    found = scene.unconfigured.report(WatchedTables).found
    how = {queue.layout.table.schema: "watched" for queue in found.queues}
    how |= {likely.schema: "candidate" for likely in found.candidates}
    assert how == {case: way for case, way in HOW.items() if way != "none"}
    assert trial.metrics_of(scene.unconfigured).failing() == scene.listed.failing() == set()


def test_no_payload_is_granted_and_no_error_text_that_a_candidate_can_do_without(scene):
    granted = scene.database.execute(
        f"SELECT DISTINCT column_name FROM information_schema.column_privileges WHERE grantee = '{scene.role}'"
    )
    secret = {"payload", "body", "data", "params", "Content", "last_error", "lastError", "error_log"}
    assert ("run_at",) in granted
    assert {name for (name,) in granted} & secret == set()


def test_a_candidate_is_complete_and_states_its_evidence_and_counts(scene):
    [entry] = [
        each for each in trial.uncommented(scene.report)["queues"] if each["table"].startswith("work_queue.")
    ]
    assert entry == {
        "table": "work_queue.work_queue",
        "kind": "jobs",
        "pending": "state = 'new'",
        "due_at": "next_try_at",
        "running": "state = 'working'",
        "running_since": "locked_at",
        "queue_column": "lane",
        "task_column": "task",
        "finished_at": "finished_at",
        "succeeded": "state = 'done'",
        "attempts": "attempts",
    }
    said = trial.words(scene.report)
    assert "new rows have state = 'new'; rows have state 'done', 'new', 'working'." in said
    assert "It would now count 5 ready, 3 scheduled, 1 running." in said


def test_tables_that_are_left_out_or_have_no_age_say_so(scene):
    said = trial.words(scene.report)
    assert "NOT WATCHED: webhook_dedup_table.webhook_events." in said
    assert "NO SLOT: debezium_outbox.outbox." in said
    assert said.count("NO AGE ALERT") == 5


def test_a_token_in_a_column_that_is_named_like_a_status_is_not_printed(scene):
    assert "a_token_named_like_a_status.push_queue" in scene.report
    assert "5ec4e7aa" not in scene.report

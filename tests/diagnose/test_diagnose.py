"""Each fault staged at once. The drills run diagnose on the same faults as they build up in real time."""

import json
import os
import pty
import signal
import subprocess
from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from exporter.checks import horizon
from exporter.cli.commands import cli
from lab.exporter import COMMAND, run
from lab.postgres import PROVIDER
from lab.process import free_port, wait_until
from lab.sessions import blocked, missing_synchronous_standby
from lab.workload import CLAIM, ENQUEUE, REFERENCE_OUTBOX, REFERENCE_QUEUE, load


def diagnose(database, *flags, watch="300ms", config=None):
    result = run(
        "diagnose",
        "--dsn",
        database.dsn("monitor"),
        "--format",
        "json",
        "--watch",
        watch,
        *flags,
        config=config,
        forked=True,
    )
    report = json.loads(result.stdout)
    assert result.returncode == ["healthy", "warning", "critical", "unknown"].index(report["status"])
    report["by_name"] = {finding["name"]: finding for finding in report["findings"]}
    report["severities"] = {finding["name"]: finding["severity"] for finding in report["findings"]}
    return report


def add(queue, count, ago):
    queue.execute(
        f"INSERT INTO jobs (run_at) SELECT now() - interval '{ago}' FROM generate_series(1, {count})"
    )


def apply(database, remedy):
    assert remedy["sql"]
    user = PROVIDER if "ALTER SYSTEM" in remedy["sql"][0] else "postgres"
    for statement in remedy["sql"]:
        database.execute(statement, user)


def test_a_healthy_queue_is_healthy_and_what_is_unseen_is_said(queue):
    add(queue, 20_000, "-1 day")
    report = diagnose(queue)
    assert (report["status"], report["findings"], report["tables_watched"]) == ("healthy", [], 1)
    assert [spot["message"] for spot in report["blind_spots"]] == ["pg_stat_statements is not installed"]


def test_a_late_queue_is_named_and_a_sum_of_healthy_ones_is_no_backlog(queue):
    queue.execute("""
        ALTER TABLE jobs ADD queue text;
        INSERT INTO jobs (run_at, queue) SELECT now() - interval '200 s', n % 1000 FROM generate_series(1, 20000) n;
        INSERT INTO jobs (run_at, queue) VALUES (now() - interval '3 hours', 'payments')""")
    findings = [(finding["name"], finding["queue"]) for finding in diagnose(queue)["findings"]]
    assert findings == [("PgQueueOldestJobTooOld", "payments")]


@pytest.mark.parametrize(
    ("count", "ago", "peak", "expected"),
    [
        (5000, "10 s", None, {"PgQueueDepthHigh": "info"}),
        (199, "4 min", 100, {}),
        (200, "4 min", 100, {"PgQueueDepthHigh": "warning"}),
        (500, "4 min", 100, {"PgQueueDepthHigh": "critical"}),
        (10_001, "4 min", 4000, {"PgQueueDepthHigh": "critical"}),
        (12_000, "4 min", 6000, {"PgQueueDepthHigh": "warning"}),
        (1, "6 min", None, {"PgQueueOldestJobTooOld": "warning"}),
        (1, "26 min", None, {"PgQueueOldestJobTooOld": "critical"}),
    ],
)
def test_backlogs(queue, count, ago, peak, expected):
    add(queue, count, ago)
    config = {"queues": [{"table": "jobs", "expected_peak": peak}]} if peak else None
    assert diagnose(queue, config=config)["severities"] == expected


def test_outbox_and_staging(database):
    database.execute(
        REFERENCE_OUTBOX + "INSERT INTO app_outbox (created_at) VALUES (now() - interval '6 min');"
        "CREATE TABLE stranded AS SELECT now() - interval '2 min' AS created_at;"
        "CREATE TABLE expiring AS SELECT now() - interval '9 s' AS created_at"
    )
    entries = [
        {"table": "stranded", "kind": "staging"},
        {"table": "expiring", "kind": "staging", "expires_after": 10},
    ]
    report = diagnose(database, config={"queues": entries})
    assert {(finding["name"], finding["table"]) for finding in report["findings"]} >= {
        ("PgQueueOutboxStalled", "public.app_outbox"),
        ("PgNotifyStagingStranded", "public.stranded"),
        ("PgNotifyStagingExpiring", "public.expiring"),
    }
    assert "not running" in report["by_name"]["PgQueueOutboxStalled"]["remedies"][0]["action"]
    consume = "INSERT INTO app_outbox DEFAULT VALUES; UPDATE app_outbox SET processed_at = now() WHERE event_id > 1;"
    with load(database, consume, name="consumer", rate=10, seconds=60):
        stalled = diagnose(database, watch="3s")["by_name"]["PgQueueOutboxStalled"]
    assert "skipped a row that committed late" in stalled["remedies"][0]["action"]


def test_it_judges_by_the_config_s_alerts(queue):
    add(queue, 30, "4 min")
    thresholds = {"PgQueueDepthHigh": {"least_peak": 10}, "PgQueueOldestJobTooOld": {"max_wait": "10s"}}
    assert diagnose(queue)["status"] == "healthy"
    tuned = diagnose(queue, config={"alerts": {"thresholds": thresholds}})
    assert tuned["severities"] == {"PgQueueDepthHigh": "warning", "PgQueueOldestJobTooOld": "critical"}
    disabled = diagnose(
        queue, config={"alerts": {"thresholds": thresholds, "disable": ["PgQueueOldestJobTooOld"]}}
    )
    assert (disabled["status"], list(disabled["severities"])) == ("warning", ["PgQueueDepthHigh"])


def test_the_sum_of_many_healthy_queues_is_no_backlog(queue):
    queue.execute("ALTER TABLE jobs ADD queue text")
    queue.execute(
        "INSERT INTO jobs (queue, run_at) SELECT n % 5, now() - '4 min'::interval FROM generate_series(1, 5000) n"
    )
    assert diagnose(queue, config={"max_queue_names": 1})["findings"] == []


def test_a_held_horizon_is_an_observation_until_it_has_lasted(own_server, monkeypatch, tmp_path):
    queue = own_server.create_database("app")
    queue.execute(REFERENCE_QUEUE)
    gid = "it's; stuck"
    queue.execute("BEGIN; SELECT pg_current_xact_id(); PREPARE TRANSACTION 'it''s; stuck'")
    add(queue, 120_000, "0 s")
    queue.execute("DELETE FROM jobs")
    counted = "SELECT 1 FROM pg_stat_user_tables WHERE n_dead_tup = 120000 AND vacuum_count = {}"
    wait_until(lambda: queue.execute(counted.format(0)), "statistics")
    queue.execute("VACUUM jobs")
    wait_until(lambda: queue.execute(counted.format(1)), "statistics")

    def findings(old_for):
        # The real three minutes are the drills' to wait for.
        monkeypatch.setattr(horizon, "HORIZON_WINDOW", 0)
        config = tmp_path / "config.yml"
        config.write_text(f"alerts: {{thresholds: {{PgQueueHorizonPinned: {{age: 1ms, for: {old_for}}}}}}}")
        arguments = ["diagnose", "--dsn", queue.dsn("monitor"), "--format", "json", "--watch", "300ms"]
        arguments += ["--config.file", str(config)]
        found = json.loads(CliRunner().invoke(cli, arguments).stdout)["findings"]
        return [finding for finding in found if finding["name"] != "PgQueueClaimSlow"]

    observed = findings(old_for=3600)
    assert {finding["severity"] for finding in observed} == {"info"}
    assert "--watch" in observed[0]["remedies"][0]["action"]
    cause, symptom = findings(old_for=0.1)
    assert (cause["name"], cause["severity"]) == ("PgQueueHorizonPinned", "critical")
    assert (symptom["name"], symptom["severity"]) == ("PgQueueDeadTuplesHigh", "critical")
    assert [(who["kind"], who["application"]) for who in cause["culprits"]] == [("prepared", gid)]
    for remedy in cause["remedies"]:
        apply(queue, remedy)
    wait_until(lambda: queue.value("SELECT vacuum_count = 2 FROM pg_stat_user_tables"), "statistics")
    assert findings(old_for=0.1) == []


def test_a_stalled_commit_is_critical_and_its_remedy_works(own_server):
    app, billing = own_server.create_database("app"), own_server.create_database("billing")
    app.execute(
        REFERENCE_QUEUE + "CREATE EXTENSION pg_stat_statements;"
        "CREATE FUNCTION wake() RETURNS void LANGUAGE sql AS $$SELECT pg_notify('jobs', '')$$;"
        "CREATE FUNCTION on_job() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM wake(); RETURN NULL; END$$;"
        "CREATE TRIGGER announce AFTER INSERT ON jobs EXECUTE FUNCTION on_job()"
    )
    app.execute("NOTIFY jobs, 'card 4242'")
    commit = "SET synchronous_commit = on; CREATE TABLE t (); NOTIFY done, 'card 4242 \x1b[2J'"
    with ExitStack() as stack:
        stack.enter_context(missing_synchronous_standby(own_server))
        pid = stack.enter_context(blocked(billing, commit, "SyncRep", "invoicer"))
        stack.enter_context(blocked(app, ENQUEUE, "object"))
        report = diagnose(app, watch="6s")
        finding = report["findings"][0]
        [who] = finding["culprits"]
        assert (report["status"], finding["name"]) == ("critical", "PgNotifyCommitStalled")
        assert (who["pid"], who["application"], who["user"], who["database"]) == (
            pid,
            "invoicer",
            "postgres",
            "billing",
        )
        assert (who["wait_event"], who["query"]) == ("SyncRep", commit)
        assert who["transaction_seconds"] > 5
        assert report["notifying_triggers"][0]["functions"] == ["public.on_job", "public.wake"]
        assert report["notifying_statements"][0]["query"].startswith("NOTIFY jobs")

        text = run("diagnose", "--dsn", app.dsn("monitor"), "--watch", "1500ms").stdout
        assert 'session "invoicer"' in text
        assert "\x1b" not in text
        assert "4242" in text
        for form in ("text", "json"):
            flags = ("--watch", "1500ms", "--no-query-text", "--format", form)
            pasted = run("diagnose", "--dsn", app.dsn("monitor"), *flags, forked=True).stdout
            assert "invoicer" in pasted
            assert "card" not in pasted
        apply(app, finding["remedies"][1])
        wait_until(lambda: app.value("SELECT count(*) FROM jobs"), "the commit")
        assert diagnose(app)["status"] == "healthy"


def test_a_fresh_lock_is_an_observation_with_its_chain(queue):
    with ExitStack() as stack:
        stack.callback((root := queue.connect(application_name="forgotten")).close)
        root.execute("BEGIN; SELECT * FROM jobs")
        stack.enter_context(blocked(queue, "ALTER TABLE jobs ADD added int", "relation", "migration"))
        report = diagnose(queue, watch="2s")
    finding = report["by_name"]["PgQueueTableLocked"]
    assert (report["status"], finding["severity"]) == ("unknown", "info")
    assert [who["application"] for who in finding["blocking_chain"]] == ["forgotten"]
    assert [spot["reason"] for spot in report["blind_spots"] if spot["affects_verdict"]] == ["lock_timeout"]


def test_autovacuum_off_and_settings_from_the_churn(queue):
    queue.execute("ALTER TABLE jobs SET (autovacuum_enabled = off)")
    assert diagnose(queue)["severities"] == {"PgQueueAutovacuumDisabled": "info"}
    add(queue, 11_000, "0 s")
    queue.execute("DELETE FROM jobs")
    finding = wait_until(
        lambda: (f := diagnose(queue)["findings"][0])["severity"] == "warning" and f, "statistics"
    )
    apply(queue, finding["remedies"][0])
    queue.execute("ALTER TABLE jobs SET (autovacuum_vacuum_threshold = 90000000)")
    with load(queue, ENQUEUE + CLAIM.format(batch=1), name="worker", rate=100, seconds=60):
        report = diagnose(queue, watch="3s")
    [advice] = report["autovacuum_advice"]
    assert (report["status"], advice["current_threshold"]) == ("healthy", 90_000_000)
    half_a_nap = 86400 / 2
    assert advice["suggested_threshold"] == pytest.approx(
        advice["dead_tuples_per_second"] * half_a_nap, rel=0.05
    )
    apply(queue, advice)
    options = queue.value("SELECT reloptions FROM pg_class WHERE relname = 'jobs'")
    assert f"autovacuum_vacuum_threshold={advice['suggested_threshold']}" in options


def test_a_slow_claim(queue):
    add(queue, 1, "0 s")
    config = {"queues": [{"table": "jobs", "claim_order": "pg_sleep(0.6)::text"}]}
    assert diagnose(queue, config=config)["severities"] == {"PgQueueClaimSlow": "critical"}


def test_the_missing_index_is_named_and_works(database):
    database.execute(
        "CREATE TABLE jobs (id int PRIMARY KEY, run_at timestamptz, status text, payload text);"
        "INSERT INTO jobs SELECT n, now(), 'done', repeat('x', 500) FROM generate_series(1, 15000) n"
    )
    apply(database, diagnose(database)["by_name"]["MissingIndex"]["remedies"][0])
    assert diagnose(database)["findings"] == []


def test_it_cannot_tell_without_a_server_or_a_grant(queue):
    down = run("diagnose", "--dsn", f"host=127.0.0.1 port={free_port()}")
    assert (down.returncode, down.stdout.split(":")[0]) == (3, "COULD NOT TELL")
    queue.execute("REVOKE SELECT ON jobs FROM monitor")
    report = diagnose(queue)
    assert report["status"] == "unknown"
    queue.execute(report["blind_spots"][0]["fix"])
    assert diagnose(queue)["status"] == "healthy"


def test_a_terminal_sees_progress_and_ctrl_c_reports_early(queue):
    screen, terminal = pty.openpty()
    command = [COMMAND, "diagnose", "--dsn", queue.dsn("monitor"), "--watch", "100s"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, text=True) as process:
        os.close(terminal)
        shown = b""
        while b" 1%" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate()
    os.close(screen)
    assert b"Watching" in shown
    assert (process.returncode, output.split(":")[0]) == (0, "HEALTHY")
    assert "100 s" not in output


def test_a_filling_notification_queue_and_a_kill_that_spares_a_reused_pid(own_server):
    app = own_server.create_database("app")
    send = "SELECT pg_notify('jobs', n || repeat('x', 7900)) FROM generate_series(1, {}) n;"
    listener = app.connect(application_name="it's stuck")
    # From version 19, a listener holds back only what is sent on its own channels.
    listener.execute("LISTEN other" if own_server.version < 19 else "LISTEN jobs")
    listener.execute("BEGIN")
    app.execute(send.format(1500))
    with load(app, send.format(1), name="sender", rate=20, seconds=60):
        finding = diagnose(app, watch="2s")["by_name"]["PgNotifyQueueFilling"]
    assert (finding["severity"], [who["application"] for who in finding["culprits"]]) == (
        "warning",
        ["it's stuck"],
    )
    [kill] = finding["remedies"][0]["sql"]
    listener.execute("SET LOCAL application_name = 'somebody else'")
    assert app.execute(kill) == []
    listener.execute("RESET application_name")
    assert app.execute(kill) == [(True,)]
    listener.close()

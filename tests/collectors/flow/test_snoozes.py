"""Jobs go through Elixir Oban's states as its engine moves them. A snooze is no failure in any version."""

from exporter.collectors.flow.ledger import POLLS_AT_ZERO
from lab.process import wait_until
from lab.tallies import counted

NOW = "clock_timestamp() AT TIME ZONE 'UTC'"
ERROR = """errors = errors || '{"error": "secret"}'::jsonb"""
CLAIM = f"state = 'executing', attempt = attempt + 1, attempted_at = {NOW}"
LATER = f"scheduled_at = {NOW} + '1 min'"
STAGE = f"state = 'available', scheduled_at = {NOW}"

SNOOZE = (CLAIM, f"state = 'scheduled', {LATER}, max_attempts = max_attempts + 1", STAGE)
NEWER_SNOOZE = (CLAIM, f"state = 'scheduled', {LATER}, attempt = attempt - 1", STAGE)
FAIL = (CLAIM, f"state = 'retryable', {LATER}, {ERROR}", STAGE)
SUCCEED = (CLAIM, f"state = 'completed', completed_at = {NOW}")
DISCARD = (CLAIM, f"state = 'discarded', discarded_at = {NOW}, {ERROR}")
CANCEL = f"state = 'cancelled', cancelled_at = {NOW}"

LIVES = {
    "snoozes": (SNOOZE * 3, {}),
    "snoozes_and_succeeds": (SNOOZE * 3 + SUCCEED, {"succeeded": 1}),
    "newer": (NEWER_SNOOZE * 2 + FAIL + SUCCEED, {"retried": 1, "succeeded": 1}),
    "still_running": (SNOOZE + FAIL + SNOOZE + FAIL + (CLAIM,), {"retried": 2}),
    "gives_up": (SNOOZE + FAIL + DISCARD, {"retried": 1, "failed": 1}),
    "cancels_itself": (FAIL + SNOOZE + (CLAIM, f"{CANCEL}, {ERROR}"), {"retried": 1, "cancelled": 1}),
    "cancelled_waiting": (SNOOZE + FAIL[:2] + (CANCEL,), {"retried": 1, "cancelled": 1}),
}


def test_only_errors_count_as_retries(database, library, poll):
    database.execute(
        "CREATE FUNCTION utc_ago(interval) RETURNS timestamp LANGUAGE sql AS 'SELECT now() - $1'"
    )
    library("oban")
    database.execute("""
        ALTER TABLE oban_jobs ADD errors jsonb[] DEFAULT '{}';
        REVOKE ALL ON oban_jobs FROM monitor;
        GRANT SELECT (id, queue, worker, state, priority, attempt, scheduled_at, attempted_at, completed_at,
                      discarded_at, cancelled_at) ON oban_jobs TO monitor""")
    assert not poll.load(database.dsn("monitor")).series("attempts_total")
    [grant] = {omission.fix for omission in poll.omissions.values()}
    assert grant == "GRANT SELECT (errors) ON public.oban_jobs TO monitor;"

    database.execute(grant)
    poll.load(database.dsn("monitor"))
    with database.connect() as oban:
        for worker, (steps, _) in LIVES.items():
            oban.execute(
                f"INSERT INTO oban_jobs (queue, worker, state) VALUES ('q', '{worker}', 'available')"
            )
            for step in steps:
                oban.execute(f"UPDATE oban_jobs SET {step} WHERE worker = '{worker}'")
    poll(POLLS_AT_ZERO)

    def attempts():
        return {key[1:]: count for key, count in counted(poll()).items() if len(key) == 3}

    expected = {(worker, outcome): n for worker, (_, ends) in LIVES.items() for outcome, n in ends.items()}
    wait_until(lambda: attempts().keys() >= expected.keys(), "the attempts")
    assert attempts() == expected

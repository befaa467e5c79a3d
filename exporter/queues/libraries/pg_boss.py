"""pg-boss 9 to 12 (Node.js). Version 12 changes its schema in minor releases, so columns decide."""

from exporter.queues.catalog import Table
from exporter.queues.declaring import (
    BOOLEAN,
    MOST_QUEUES_PROBED,
    TEXT,
    Jobs,
    companion,
    moment,
    one_of,
    require,
    require_labels,
)
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State, Tally

# Sweeps skip locked rows too, but only the claim starts a job.
_CLAIM = ClaimText(r"(?s)^\s*WITH\b.*\bnext(Job)?\s+AS\b.*\bSKIP\s+LOCKED\b.*\bstarted_?on\s*=")


def _tallies(jobs: Jobs, times: tuple[str, str, str], waiting: str, counted: str) -> tuple[Tally, ...]:
    start_after, created_on, started_on = times
    table = jobs.table
    due_at = moment(table, start_after)
    failed = one_of("j.state", table.columns["state"].enum_labels & {"failed", "expired"})
    # The start time is the caller's to choose, and may be long past when the job is sent.
    waiting_since = moment(table, start_after, created_on)
    return (
        jobs.tally(State.READY, f"{waiting} AND {due_at.is_past}{counted}", waiting_since),
        jobs.tally(State.SCHEDULED, f"j.state = 'created' AND {due_at.is_future}{counted}"),
        jobs.tally(State.RETRYING, f"j.state = 'retry' AND {due_at.is_future}{counted}"),
        jobs.tally(State.RUNNING, f"j.state = 'active'{counted}", moment(table, started_on)),
        jobs.tally(State.FAILED, f"{failed}{counted}"),
    )


def _version_9(jobs: Jobs) -> Layout:
    """Keeps its timers, and completion records that nobody need fetch, among the jobs."""
    not_its_own = " AND NOT starts_with(j.name, '__pgboss__') AND NOT starts_with(j.name, '__state__')"
    waiting = "j.state < 'active'"
    return Layout(
        "pg_boss",
        jobs.table,
        _tallies(jobs, ("startafter", "createdon", "startedon"), waiting, not_its_own),
        probe=jobs.probe_each(("name",), f"{waiting} AND j.startafter <= now()", "j.startafter", sort="~"),
        claim=_CLAIM,
    )


def _layout(table: Table, neighbours: Neighbours) -> Layout | None:
    if table.has("archivedon") or table.has("archived_on"):
        return None
    require(table, name=TEXT, id=("uuid",))
    require_labels(table, "state", "created", "retry", "active", "failed")
    jobs = Jobs(table, "j.name")
    if table.has("singletonkey"):
        return _version_9(jobs)

    queues = companion(neighbours, "queue", name=TEXT, dead_letter=TEXT)
    due = moment(table, "start_after").is_past
    waiting, order = "j.state < 'active'", "j.start_after"
    held: tuple[Tally, ...] = ()
    if table.has("blocked"):
        require(table, blocked=BOOLEAN)
        # Each spelling of "waiting" matches the predicate of a different index.
        held = (
            jobs.tally(
                State.BLOCKED, f"{waiting} AND j.state IN ('created', 'retry') AND j.blocked AND {due}"
            ),
        )
        waiting, order = f"{waiting} AND NOT j.blocked", "j.priority DESC, j.created_on"

    # A dead-letter queue often has no consumer. Having one shows in jobs that were fetched.
    some_jobs = f"SELECT j.state FROM {table.sql} j WHERE j.name = q.name ORDER BY j.id LIMIT 500"
    paused = (
        f"SELECT q.name FROM {queues.sql} q WHERE q.name IN (SELECT d.dead_letter FROM {queues.sql} d)"
        f" AND NOT EXISTS (SELECT FROM ({some_jobs}) s WHERE s.state IN ('retry', 'active', 'completed', 'failed'))"
    )
    if queues.has("paused_on"):
        paused += f" UNION SELECT q.name FROM {queues.sql} q WHERE q.paused_on IS NOT NULL"
    claim_of_one = jobs.probe(f"j.name = q.name AND {waiting} AND {due}", order)
    return Layout(
        "pg_boss",
        table,
        (*_tallies(jobs, ("start_after", "created_on", "started_on"), waiting, ""), *held),
        probe=f"SELECT 1 FROM {queues.sql} q, LATERAL ({claim_of_one}) n LIMIT {MOST_QUEUES_PROBED}",
        claim=_CLAIM,
        paused=paused,
        lookups=(queues,),
    )


LIBRARY = Library(
    "pg_boss",
    (("keep_until", "singleton_key", "state", "name"), ("keepuntil", "singletonkey", "state", "name")),
    _layout,
    companions=("queue",),
    table_name="job",
    owns_schema=True,
)

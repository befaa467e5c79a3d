"""Procrastinate (Python). A job's row has no creation or start time; those are in its events."""

from exporter.queues.catalog import Table
from exporter.queues.declaring import (
    INTEGER,
    TEXT,
    Jobs,
    Moment,
    among,
    companion,
    one_of,
    prefix,
    require,
    require_labels,
    without_braces,
)
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State

_FETCH_FUNCTIONS = ("procrastinate_fetch_job", "procrastinate_fetch_job_v1", "procrastinate_fetch_job_v2")


def _layout(table: Table, neighbours: Neighbours) -> Layout:
    zoned = ("timestamptz",)
    require(table, id=INTEGER, queue_name=TEXT, lock=TEXT, priority=INTEGER, attempts=INTEGER)
    require(table, scheduled_at=zoned)
    statuses = require_labels(table, "status", "todo", "doing", "failed")
    events = companion(
        neighbours, prefix(table, "procrastinate_jobs") + "procrastinate_events", job_id=INTEGER, at=zoned
    )
    event_types = require_labels(events, "type", "deferred", "started")

    def last_event(job_id: str, *types: str) -> str:
        wanted = one_of("e.type", event_types.intersection(types))
        return f"(SELECT max(e.at) FROM {without_braces(events)} e WHERE e.job_id = {job_id} AND {wanted})"

    # Events are looked up for the first waiting job only, never for the whole backlog.
    queued = ("deferred", "deferred_for_retry", "retried")
    deferred = Moment("j.id", as_time=last_event("{}", *queued))
    came_due = Moment(
        "ARRAY[date_part('epoch', j.scheduled_at), j.id]",
        as_time=f"greatest(to_timestamp(({{}})[1]), {last_event('({})[2]::bigint', *queued)})",
    )

    # Of the jobs that share a lock only one may run, whatever their queues and due times.
    first_of_each_lock = (
        f"SELECT DISTINCT ON (o.lock) o.id FROM {table.sql} o"
        " WHERE o.status IN ('todo', 'doing') AND o.lock IS NOT NULL"
        " ORDER BY o.lock, o.status = 'todo', o.priority DESC, o.id"
    )
    free = f"(j.lock IS NULL OR {among('j.id', first_of_each_lock)})"
    nothing_ahead = (
        f"NOT EXISTS (SELECT FROM {table.sql} o WHERE j.lock IS NOT NULL AND o.lock = j.lock"
        " AND (o.status = 'doing' OR o.status = 'todo'"
        " AND (o.priority > j.priority OR o.priority = j.priority AND o.id < j.id)))"
    )
    todo = "j.status = 'todo'"
    due = f"{todo} AND (j.scheduled_at IS NULL OR j.scheduled_at <= now())"
    # Version 3 keeps the label `aborting` but not its use, and no index serves it.
    running = {"doing"} if table.has("abort_requested") else statuses & {"doing", "aborting"}

    jobs = Jobs(table, "j.queue_name")
    return Layout(
        "procrastinate",
        table,
        (
            jobs.tally(State.READY, f"{todo} AND j.scheduled_at IS NULL AND {free}", deferred),
            jobs.tally(State.READY, f"{todo} AND j.scheduled_at <= now() AND {free}", came_due),
            jobs.tally(State.BLOCKED, f"{due} AND NOT {free}"),
            *jobs.postponed(f"{todo} AND j.scheduled_at > now()", "j.attempts"),
            jobs.tally(State.RUNNING, one_of("j.status", running), Moment(last_event("j.id", "started"))),
            jobs.tally(State.FAILED, "j.status = 'failed'"),
        ),
        probe=jobs.probe(f"{due} AND {nothing_ahead}", "j.priority DESC, j.id"),
        claim=ClaimText(r"\bprocrastinate_fetch_job\w*\s*\(", _FETCH_FUNCTIONS),
        side_tables=(events,),
        lookups=(events,),
    )


LIBRARY = Library(
    "procrastinate",
    (("queueing_lock", "task_name", "queue_name", "status"),),
    _layout,
    companions=("procrastinate_events",),
    table_name=".*procrastinate_jobs",
)

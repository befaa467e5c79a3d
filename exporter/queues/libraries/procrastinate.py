"""Procrastinate (Python). A job's row has no creation or start time; those are in its events."""

from exporter.db.quoting import identifier
from exporter.queues.catalog import Table
from exporter.queues.crew import Crew, Cure, Orphans, Rows, Running, Workers
from exporter.queues.crew_shorthand import fits, fitting
from exporter.queues.declaring import (
    INTEGER,
    TEXT,
    Jobs,
    Moment,
    among,
    companion,
    one_of,
    prefix,
    present,
    require,
    require_labels,
    without_braces,
)
from exporter.queues.history import Event, History, Serial, Successes, Trail
from exporter.queues.history_shorthand import Records
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State
from exporter.queues.skip_scan import distinct_values

_FETCH_FUNCTIONS = ("procrastinate_fetch_job", "procrastinate_fetch_job_v1", "procrastinate_fetch_job_v2")
_QUEUED = ("deferred", "deferred_for_retry", "retried")
_OUTCOMES = {
    Event.SUCCEEDED: ("succeeded",),
    Event.RETRIED: ("deferred_for_retry",),
    Event.FAILED: ("failed",),
    Event.CANCELLED: ("cancelled", "aborted"),
}
_STALLED_AFTER = "interval '30 seconds'"


def _history(table: Table, events: Table) -> History | None:
    types = events.columns["type"].enum_labels
    if (
        not fits(events, id=INTEGER)
        or not fits(table, task_name=TEXT)
        or not {"succeeded", "failed"} <= types
    ):
        return None
    counted = {event: found for event, names in _OUTCOMES.items() if (found := types.intersection(names))}
    ends_a_run = one_of("e.type", types & {"succeeded", "deferred_for_retry", "failed", "aborted"})
    earlier = f"FROM {events.sql} p WHERE p.job_id = e.job_id AND p.id < e.id"
    came_due = one_of("p.type", types & {*_QUEUED, "scheduled"})
    times = (
        f"SELECT max(p.at) FILTER (WHERE p.type = 'started') AS began, max(p.at) FILTER (WHERE {came_due}) AS due"
        f" {earlier} AND {ends_a_run}"
    )
    # A retry logs its next time before it logs that this attempt has ended.
    due_before_start = f"(SELECT max(p.at) {earlier} AND {came_due} AND p.at <= t.began)"
    endings = Trail(
        events,
        Serial("e.id"),
        tuple((event, one_of("e.type", names)) for event, names in counted.items()),
        "j.queue_name",
        "j.task_name",
        where=one_of("e.type", {name for names in counted.values() for name in names}),
        joins=f"JOIN {table.sql} j ON j.id = e.job_id CROSS JOIN LATERAL ({times}) t",
        alias="e",
        due_at=f"CASE WHEN t.due > t.began THEN {due_before_start} ELSE t.due END",
        started_at="t.began",
        finished_at="e.at",
    )
    arrivals = Records(table, "j.queue_name").arrivals(Serial("j.id"))
    # A worker's `delete_jobs` takes the events away with the job.
    return History((arrivals, endings), successes=Successes.KEPT_BY_DEFAULT)


def _orphans(table: Table, workers: Table) -> Orphans:
    heartbeat = f"(SELECT w.last_heartbeat FROM {workers.sql} w WHERE w.id = j.worker_id)"
    stalled = f"j.status = 'doing' AND ({heartbeat} > now() - {_STALLED_AFTER}) IS NOT TRUE"
    # Only one job with a queueing lock may wait, and one that was asked to abort may not wait at all.
    is_superseded = (
        f"j.abort_requested OR EXISTS (SELECT FROM {table.sql} o WHERE o.queueing_lock = j.queueing_lock"
        " AND (o.status = 'todo' OR o.status = 'doing' AND o.id > j.id))"
    )
    # Its triggers find their tables through the search path.
    retry = (
        f"BEGIN; SET LOCAL search_path = {identifier(table.schema)};"
        f" UPDATE {table.sql} j SET status = 'failed' WHERE {stalled} AND ({is_superseded});"
        f" UPDATE {table.sql} j SET status = 'todo', attempts = attempts + 1 WHERE {stalled}; COMMIT;"
    )
    cure = Cure(
        "Procrastinate never takes them back by itself. Queue them again, and add a periodic task that calls"
        " `retry_job` for each of `get_stalled_jobs`.",
        retry,
        "They run again from the start, and twice if their worker is only frozen. One that was asked to abort,"
        " or whose queueing lock a newer job holds, is marked as failed instead.",
    )
    return Orphans(
        Rows(table, stalled, lookups=(workers,)),
        "run under a worker that has sent no heartbeat for 30 s",
        cure,
        "j.queue_name",
        "j.task_name",
        f"{heartbeat} + {_STALLED_AFTER}",
    )


def _crew(table: Table, workers: Table | None) -> Crew:
    """Heartbeats came with version 3.1."""
    has_heartbeats = workers and fits(table, worker_id=INTEGER)
    alive = f"w.last_heartbeat > now() - {_STALLED_AFTER}"
    return Crew(
        Running(Rows(table), "j.task_name"),
        (_orphans(table, workers),) if workers and has_heartbeats else (),
        Workers(Rows(workers, alias="w"), alive) if workers and has_heartbeats else None,
        stuck_cure=Cure(
            "Ask the job to stop with `app.job_manager.cancel_job_by_id(job_id, abort=True)`. A task that is not"
            " async stops only if it checks `context.should_abort()`; otherwise restart its worker.",
            risk="An aborted job is not retried. A killed worker leaves its jobs marked as running.",
        ),
    )


def _layout(table: Table, neighbours: Neighbours) -> Layout:
    zoned = ("timestamptz",)
    require(table, id=INTEGER, queue_name=TEXT, lock=TEXT, priority=INTEGER, attempts=INTEGER)
    require(table, scheduled_at=zoned)
    statuses = require_labels(table, "status", "todo", "doing", "failed")
    start = prefix(table, "procrastinate_jobs") + "procrastinate_"
    events = companion(neighbours, f"{start}events", job_id=INTEGER, at=zoned)
    workers = fitting(neighbours, f"{start}workers", id=INTEGER, last_heartbeat=zoned)
    event_types = require_labels(events, "type", "deferred", "started")

    def last_event(job_id: str, *types: str) -> str:
        wanted = one_of("e.type", event_types.intersection(types))
        wanted += " AND e.at <= now()" if "scheduled" in types else ""
        return f"(SELECT max(e.at) FROM {without_braces(events)} e WHERE e.job_id = {job_id} AND {wanted})"

    # Events are looked up for the first waiting job only, never for the whole backlog.
    deferred = Moment("j.id", as_time=last_event("{}", *_QUEUED))
    came_due = Moment(
        "ARRAY[date_part('epoch', j.scheduled_at), j.id]",
        as_time=f"greatest(to_timestamp(({{}})[1]), {last_event('({})[2]::bigint', *_QUEUED)})",
    )
    held = Moment("j.id", as_time=last_event("{}", *_QUEUED, "scheduled"))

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
            jobs.blocked(f"{due} AND NOT {free}", "another job with the same lock", held),
            *jobs.postponed(f"{todo} AND j.scheduled_at > now()", "j.attempts"),
            jobs.tally(State.RUNNING, one_of("j.status", running), Moment(last_event("j.id", "started"))),
            jobs.tally(State.FAILED, "j.status = 'failed'"),
        ),
        probe=jobs.probe(f"{due} AND {nothing_ahead}", "j.priority DESC, j.id"),
        claim=ClaimText(r"\bprocrastinate_fetch_job\w*\s*\(", _FETCH_FUNCTIONS),
        side_tables=(events,),
        lookups=(events,),
        history=_history(table, events),
        crew=_crew(table, workers),
        queue_names=distinct_values(table, "queue_name"),
        family=present(workers, neighbours.get(f"{start}periodic_defers")),
    )


LIBRARY = Library(
    "procrastinate",
    (("queueing_lock", "task_name", "queue_name", "status"),),
    _layout,
    companions=("procrastinate_events", "procrastinate_workers", "procrastinate_periodic_defers"),
    table_name=".*procrastinate_jobs",
)

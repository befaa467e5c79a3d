"""Graphile Worker 0.13 to 0.18 (Node.js). A queue is a task; its own "queues" only serialise jobs."""

from dataclasses import replace

from exporter.queues.catalog import Table
from exporter.queues.declaring import (
    BOOLEAN,
    INTEGER,
    TEXT,
    TIME,
    Jobs,
    among,
    companion,
    moment,
    prefix,
    require,
)
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, QueueKey, State


def _layout(table: Table, neighbours: Neighbours) -> Layout:
    require(table, attempts=INTEGER, max_attempts=INTEGER, priority=INTEGER)
    private = prefix(table, "jobs")
    serial_queues = companion(neighbours, f"{private}job_queues", locked_at=TIME)
    lookups = [serial_queues]
    task_key = None
    if table.has("task_identifier"):
        require(table, task_identifier=TEXT, queue_name=TEXT)
        require(serial_queues, queue_name=TEXT)
        jobs = Jobs(table, "j.task_identifier")
        available = "j.attempts < j.max_attempts AND j.locked_at IS NULL"
        key, queue_key = "j.queue_name", "q.queue_name"
        claim = ClaimText(r"\bget_job\s*\(", ("get_job",))
    else:
        require(table, task_id=INTEGER, job_queue_id=INTEGER, is_available=BOOLEAN)
        require(serial_queues, id=INTEGER)
        tasks = companion(neighbours, f"{private}tasks", id=INTEGER, identifier=TEXT)
        lookups.append(tasks)
        jobs = Jobs(table, "t.identifier", f"LEFT JOIN {tasks.sql} t ON t.id = j.task_id")
        task_key = QueueKey("j.task_id", f"SELECT t.id, t.identifier FROM {tasks.sql} t")
        available = "j.is_available"
        key, queue_key = "j.job_queue_id", "q.id"
        claim = ClaimText(r"(?s)\bSKIP\s+LOCKED\b.*\battempts\s*=")

    run_at = moment(table, "run_at")
    busy = f"SELECT {queue_key} FROM {serial_queues.sql} q WHERE q.locked_at IS NOT NULL"
    ready = f"{available} AND {run_at.is_past} AND ({key} IS NULL OR NOT {among(key, busy)})"
    tallies = (
        jobs.tally(State.READY, ready, run_at),
        # EXISTS is tested once, and spares the scan while no serial queue is busy.
        jobs.tally(
            State.BLOCKED, f"EXISTS ({busy}) AND {available} AND {run_at.is_past} AND {among(key, busy)}"
        ),
        *jobs.postponed(f"{available} AND {run_at.is_future}", "j.attempts"),
        jobs.tally(State.RUNNING, "j.locked_at IS NOT NULL", moment(table, "locked_at")),
        # The claim raises `attempts`, so a job on its last try has none left either.
        jobs.tally(State.FAILED, "j.locked_at IS NULL AND j.attempts >= j.max_attempts"),
    )
    return Layout(
        "graphile_worker",
        table,
        tuple(replace(tally, queue_key=task_key) for tally in tallies),
        probe=jobs.probe(ready, "j.priority, j.run_at"),
        claim=claim,
        side_tables=(serial_queues,),
        lookups=tuple(lookups),
    )


LIBRARY = Library(
    "graphile_worker",
    (("revision", "flags", "key", "max_attempts", "locked_by", "run_at"),),
    _layout,
    companions=("job_queues", "tasks"),
    table_name="(_private_)?jobs",
    owns_schema=True,
)

"""Solid Queue (Ruby). A job's state is the table of executions that holds its id."""

from exporter.queues.catalog import Table
from exporter.queues.declaring import INTEGER, TEXT, Jobs, companion, moment, prefix, require
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State


def _layout(table: Table, neighbours: Neighbours) -> Layout:
    require(table, id=INTEGER, queue_name=TEXT)
    start = prefix(table, "solid_queue_jobs") + "solid_queue_"

    def named(state: str) -> Jobs:
        executions = companion(neighbours, f"{start}{state}_executions", job_id=INTEGER, queue_name=TEXT)
        return Jobs(executions, "j.queue_name")

    def joined(state: str) -> Jobs:
        executions = companion(neighbours, f"{start}{state}_executions", job_id=INTEGER)
        return Jobs(executions, "s.queue_name", f"JOIN {table.sql} s ON s.id = j.job_id")

    ready, scheduled, blocked = named("ready"), named("scheduled"), named("blocked")
    claimed, failed = joined("claimed"), joined("failed")
    pauses = companion(neighbours, f"{start}pauses", queue_name=TEXT)
    require(ready.table, priority=INTEGER)
    due_at = moment(scheduled.table, "scheduled_at")
    return Layout(
        "solid_queue",
        table,
        (
            ready.tally(State.READY, "true", moment(ready.table, "created_at")),
            scheduled.tally(State.OVERDUE, due_at.is_past, due_at),
            scheduled.tally(State.SCHEDULED, due_at.is_future),
            blocked.tally(State.BLOCKED, "true"),
            claimed.tally(State.RUNNING, "true", moment(claimed.table, "created_at")),
            failed.tally(State.FAILED, "true"),
        ),
        probe=ready.probe("true", "j.priority, j.job_id"),
        claim=ClaimText(names=(ready.table.name,)),
        paused=f"SELECT p.queue_name FROM {pauses.sql} p",
        side_tables=(ready.table, claimed.table, scheduled.table, blocked.table),
        lookups=(table, pauses),
    )


LIBRARY = Library(
    "solid_queue",
    (("active_job_id", "class_name", "concurrency_key", "queue_name", "finished_at"),),
    _layout,
    companions=(
        *(
            f"solid_queue_{state}_executions"
            for state in ("ready", "scheduled", "blocked", "claimed", "failed")
        ),
        "solid_queue_pauses",
    ),
    table_name=".*solid_queue_jobs",
)

"""DBOS. Times are milliseconds since the epoch, and PENDING means running."""

from exporter.queues.catalog import Table
from exporter.queues.declaring import INTEGER, TEXT, Jobs, Moment, require
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State


def _milliseconds(value: str) -> Moment:
    return Moment(value, "(date_part('epoch', now()) * 1000)::bigint", "to_timestamp({} / 1000.0)")


def _layout(table: Table, _: Neighbours) -> Layout:
    require(table, status=TEXT, queue_name=TEXT, priority=INTEGER)
    require(table, created_at=("int8",), started_at_epoch_ms=("int8",))

    def queued(status: str) -> str:
        """Workflows that were started directly have no queue."""
        return f"j.queue_name IS NOT NULL AND j.status {status}"

    jobs = Jobs(table, "j.queue_name")
    ready, delayed = queued("= 'ENQUEUED'"), queued("= 'DELAYED'")
    started_at = _milliseconds("coalesce(j.started_at_epoch_ms, j.created_at)")
    waiting = [jobs.tally(State.READY, ready, _milliseconds("j.created_at"))]
    if table.has("delay_until_epoch_ms"):
        require(table, delay_until_epoch_ms=("int8",))
        due_at = _milliseconds("j.delay_until_epoch_ms")
        waiting = [
            jobs.tally(State.READY, ready, _milliseconds("greatest(j.created_at, j.delay_until_epoch_ms)")),
            jobs.tally(State.OVERDUE, f"{delayed} AND {due_at.is_past}", due_at),
            jobs.tally(State.SCHEDULED, f"{delayed} AND {due_at.is_future}"),
        ]
    return Layout(
        "dbos",
        table,
        (
            *waiting,
            jobs.tally(State.RUNNING, queued("= 'PENDING'"), started_at),
            jobs.tally(State.FAILED, queued("IN ('ERROR', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED')")),
        ),
        probe=jobs.probe_each(("queue_name",), ready, "j.priority, j.created_at"),
        # A queue with a shared limit claims with NOWAIT. The sweep for timeouts is not by queue.
        claim=ClaimText(r"(?s)^\s*SELECT\b.*\bqueue_name\s*=.*\b(SKIP\s+LOCKED|NOWAIT)\b"),
    )


LIBRARY = Library(
    "dbos",
    (("recovery_attempts", "workflow_uuid", "executor_id", "status"),),
    _layout,
    table_name="workflow_status",
    owns_schema=True,
)

"""delayed_job with its ActiveRecord backend (Ruby)."""

from exporter.queues.catalog import Table
from exporter.queues.declaring import INTEGER, TEXT, TIME, Jobs, moment, require
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State


def _layout(table: Table, _: Neighbours) -> Layout:
    require(table, queue=TEXT, priority=INTEGER, attempts=INTEGER, failed_at=TIME)
    run_at = moment(table, "run_at")
    waiting = "j.failed_at IS NULL AND j.locked_at IS NULL"
    ready = f"{waiting} AND {run_at.is_past}"
    jobs = Jobs(table, "j.queue")
    return Layout(
        "delayed_job",
        table,
        (
            jobs.tally(State.READY, ready, run_at),
            *jobs.postponed(f"{waiting} AND {run_at.is_future}", "j.attempts"),
            # However old the lock: when it lapses (max_run_time) is known only to the workers.
            jobs.tally(
                State.RUNNING, "j.failed_at IS NULL AND j.locked_at IS NOT NULL", moment(table, "locked_at")
            ),
            jobs.tally(State.FAILED, "j.failed_at IS NOT NULL"),
        ),
        probe=jobs.probe(ready, "j.priority, j.run_at"),
        # Older versions lock without SKIP LOCKED.
        claim=ClaimText(r"(?s)\bSET\s+locked_at\s*=.*\bFOR\s+UPDATE\b"),
        index_advice="(queue, run_at) WHERE failed_at IS NULL AND locked_at IS NULL",
    )


LIBRARY = Library(
    "delayed_job",
    (("handler", "last_error", "run_at", "locked_at", "locked_by", "failed_at"),),
    _layout,
    table_name=".*delayed_jobs",
)

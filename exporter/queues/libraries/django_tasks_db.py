"""django-tasks-db (Python). A task to run at once has its `run_after` in the year 9999."""

from exporter.queues.catalog import Table
from exporter.queues.declaring import INTEGER, JSONB, TEXT, Jobs, Moment, moment, require
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State

# The exact time depends on the application's time zone.
_AT_ONCE = "j.run_after >= '9000-01-01'"


def _layout(table: Table, _: Neighbours) -> Layout:
    zoned = ("timestamptz",)
    # Versions without worker_ids call a waiting task NEW, and would read as empty.
    require(table, status=TEXT, queue_name=TEXT, priority=INTEGER, worker_ids=JSONB)
    require(table, run_after=zoned, enqueued_at=zoned)
    ready = f"j.status = 'READY' AND (j.run_after <= now() OR {_AT_ONCE} OR j.run_after IS NULL)"
    since = Moment(f"CASE WHEN {_AT_ONCE} THEN j.enqueued_at ELSE greatest(j.run_after, j.enqueued_at) END")
    jobs = Jobs(table, "j.queue_name")
    return Layout(
        "django_tasks_db",
        table,
        (
            jobs.tally(State.READY, ready, since),
            jobs.tally(State.SCHEDULED, f"j.status = 'READY' AND j.run_after > now() AND NOT {_AT_ONCE}"),
            jobs.tally(State.RUNNING, "j.status = 'RUNNING'", moment(table, "started_at")),
            jobs.tally(State.FAILED, "j.status = 'FAILED'"),
        ),
        probe=jobs.probe(ready, "j.priority DESC, j.run_after, j.enqueued_at"),
        claim=ClaimText(),
    )


LIBRARY = Library(
    "django_tasks_db",
    (("args_kwargs", "task_path", "backend_name", "status"),),
    _layout,
    table_name=".*dbtaskresult",
)

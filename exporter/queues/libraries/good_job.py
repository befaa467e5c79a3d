"""GoodJob (Ruby). Queues, job classes and labels can each be paused."""

from exporter.queues.catalog import Table
from exporter.queues.declaring import (
    INTEGER,
    JSONB,
    TEXT,
    TIME,
    Jobs,
    moment,
    optional,
    prefix,
    present,
    require,
)
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State


def _paused(settings: Table, what: str) -> str:
    return (
        f"SELECT jsonb_array_elements_text(s.value -> '{what}') FROM {settings.sql} s WHERE s.key = 'pauses'"
    )


def _layout(table: Table, neighbours: Neighbours) -> Layout:
    require(
        table, queue_name=TEXT, priority=INTEGER, finished_at=TIME, error=TEXT, retried_good_job_id=("uuid",)
    )
    start = prefix(table, "good_jobs")
    settings = optional(neighbours, f"{start}good_job_settings", key=TEXT, value=JSONB)
    due_at = moment(table, "scheduled_at")
    waiting = "j.finished_at IS NULL AND j.performed_at IS NULL"
    # Before version 4, a job to run at once has no scheduled_at.
    due = f"({due_at.is_past} OR j.scheduled_at IS NULL)"
    attempts = "coalesce(j.executions_count, 0)" if table.has("executions_count") else "0"

    jobs = Jobs(table, "j.queue_name")
    tallies = [
        *jobs.postponed(f"{waiting} AND {due_at.is_future}", attempts),
        jobs.tally(
            State.RUNNING,
            "j.finished_at IS NULL AND j.performed_at IS NOT NULL",
            moment(table, "performed_at"),
        ),
        # Before version 4, each attempt that was retried leaves a row with its error.
        jobs.tally(
            State.FAILED,
            "j.finished_at IS NOT NULL AND j.error IS NOT NULL AND j.retried_good_job_id IS NULL",
        ),
    ]
    free = waiting
    if settings and table.has("job_class", "labels"):
        require(table, job_class=("text",), labels=("_text",))
        classes, labels = _paused(settings, "job_classes"), _paused(settings, "labels")
        held = f"(j.job_class = ANY(ARRAY({classes})) OR j.labels && ARRAY({labels}))"
        free = f"{waiting} AND {held} IS NOT TRUE"
        # EXISTS is tested once, and spares the scan while nothing is paused.
        any_pause = f"EXISTS ({classes} UNION ALL {labels})"
        tallies.append(jobs.tally(State.BLOCKED, f"{any_pause} AND {waiting} AND {due} AND {held}"))
    return Layout(
        "good_job",
        table,
        (
            jobs.tally(State.READY, f"{free} AND {due_at.is_past}", due_at),
            jobs.tally(State.READY, f"{free} AND j.scheduled_at IS NULL", moment(table, "created_at")),
            *tallies,
        ),
        probe=jobs.probe(f"j.finished_at IS NULL AND {due}", "j.priority, j.created_at"),
        claim=ClaimText(r"(?s)\bpriority\s+\w+\s+NULLS\s+LAST\b.*\b(SKIP\s+LOCKED|pg_try_advisory_lock)\b"),
        paused=_paused(settings, "queues") if settings else None,
        side_tables=present(neighbours.get(f"{start}good_job_executions")),
        lookups=present(settings),
    )


LIBRARY = Library(
    "good_job",
    (("cron_key", "performed_at", "serialized_params", "active_job_id"),),
    _layout,
    companions=("good_job_settings", "good_job_executions"),
    table_name=".*good_jobs",
)

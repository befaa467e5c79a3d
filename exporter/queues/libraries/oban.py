"""Oban (Elixir and Python). Its stager promotes scheduled and retryable jobs once they are due."""

from exporter.queues.catalog import Table
from exporter.queues.declaring import (
    INTEGER,
    JSONB,
    TEXT,
    Jobs,
    moment,
    optional,
    prefix,
    present,
    require,
    require_labels,
)
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State

# Every live node must have paused the queue. A node also calls itself paused while it shuts down.
_PAUSED = """
SELECT p.queue FROM {producers} p
WHERE p.updated_at > (now() AT TIME ZONE 'UTC') - interval '2 minutes'
  AND p.meta ->> 'shutdown_started_at' IS NULL
GROUP BY 1 HAVING bool_and(p.meta @> '{{"paused": true}}')"""


def _layout(table: Table, neighbours: Neighbours) -> Layout:
    require(table, id=INTEGER, queue=TEXT, priority=INTEGER)
    states = require_labels(table, "state", "available", "scheduled", "retryable", "executing", "discarded")
    name = prefix(table, "oban_jobs") + "oban_producers"
    producers = optional(neighbours, name, queue=TEXT, meta=JSONB, updated_at=("timestamp",))
    due_at = moment(table, "scheduled_at")

    jobs = Jobs(table, "j.queue")
    tallies = [
        jobs.tally(State.READY, "j.state = 'available'", due_at),
        jobs.tally(State.OVERDUE, f"j.state IN ('scheduled', 'retryable') AND {due_at.is_past}", due_at),
        jobs.tally(State.SCHEDULED, f"j.state = 'scheduled' AND {due_at.is_future}"),
        jobs.tally(State.RETRYING, f"j.state = 'retryable' AND {due_at.is_future}"),
        jobs.tally(State.RUNNING, "j.state = 'executing'", moment(table, "attempted_at")),
        jobs.tally(State.FAILED, "j.state = 'discarded'"),
    ]
    if "suspended" in states:
        tallies.append(jobs.tally(State.BLOCKED, "j.state = 'suspended'"))
    return Layout(
        "oban",
        table,
        tuple(tallies),
        probe=jobs.probe_each(("queue",), "j.state = 'available'", "j.priority, j.scheduled_at, j.id"),
        # The stager skips locked rows too, but does not sign them.
        claim=ClaimText(r'(?s)\bSKIP\s+LOCKED\b.*\battempted_by"?\s*='),
        paused=_PAUSED.format(producers=producers.sql) if producers else None,
        lookups=present(producers),
    )


LIBRARY = Library(
    "oban",
    (("attempted_by", "worker", "discarded_at", "queue", "state"),),
    _layout,
    companions=("oban_producers",),
    table_name=".*oban_jobs",
)

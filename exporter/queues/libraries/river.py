"""River (Go). Its leader promotes scheduled and retryable jobs once they are due."""

from exporter.queues.catalog import HarmlessFunction, Table
from exporter.queues.declaring import (
    INTEGER,
    TEXT,
    TIME,
    Jobs,
    moment,
    optional,
    prefix,
    present,
    require,
    require_labels,
)
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State

# The unique index calls this. Its words leave it no way to call anything but get_bit().
_STATE_IN_BITMASK = HarmlessFunction(
    arguments=("bit", "anyenum"),
    returns="bool",
    body="[[:space:]]*select"
    "([[:space:](),=;]+(case|when|then|else|end|get_bit|bitmask|state|[0-9]+|'[a-z]+'))+[[:space:];]*",
)


def _layout(table: Table, neighbours: Neighbours) -> Layout:
    require(table, id=INTEGER, queue=TEXT, priority=INTEGER, attempt=INTEGER)
    states = require_labels(table, "state", "available", "scheduled", "retryable", "running", "discarded")
    queues = optional(neighbours, prefix(table, "river_job") + "river_queue", name=TEXT, paused_at=TIME)
    due_at = moment(table, "scheduled_at")
    ready = f"j.state = 'available' AND {due_at.is_past}"

    def later(state: str, attempts: str) -> str:
        """A job that is due very soon skips the promotion, and waits as `available`."""
        return f"j.state IN ('available', '{state}') AND {due_at.is_future} AND (j.state = '{state}' OR {attempts})"

    jobs = Jobs(table, "j.queue")
    tallies = [
        jobs.tally(State.READY, ready, due_at),
        jobs.tally(State.OVERDUE, f"j.state IN ('scheduled', 'retryable') AND {due_at.is_past}", due_at),
        jobs.tally(State.SCHEDULED, later("scheduled", "j.attempt = 0")),
        jobs.tally(State.RETRYING, later("retryable", "j.attempt > 0")),
        jobs.tally(State.RUNNING, "j.state = 'running'", moment(table, "attempted_at")),
        jobs.tally(State.FAILED, "j.state = 'discarded'"),
    ]
    if "pending" in states:
        tallies.append(jobs.tally(State.BLOCKED, "j.state = 'pending'"))
    return Layout(
        "river",
        table,
        tuple(tallies),
        probe=jobs.probe_each(("queue",), ready, "j.priority, j.scheduled_at, j.id"),
        claim=ClaimText(r"(?s)\bSKIP\s+LOCKED\b.*\battempted_by\s*="),
        paused=f"SELECT q.name FROM {queues.sql} q WHERE q.paused_at IS NOT NULL" if queues else None,
        lookups=present(queues),
    )


LIBRARY = Library(
    "river",
    (("finalized_at", "attempted_by", "kind", "queue", "state"),),
    _layout,
    companions=("river_queue",),
    table_name=".*river_job",
    harmless_functions=(_STATE_IN_BITMASK,),
)

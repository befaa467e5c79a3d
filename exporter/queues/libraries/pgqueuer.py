"""PGQueuer (Python). Its tables can have any name; a queue is an entrypoint."""

from exporter.queues.catalog import Table
from exporter.queues.declaring import INTEGER, TEXT, Jobs, moment, present, require, require_labels
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State


def _layout(table: Table, neighbours: Neighbours) -> Layout:
    require(table, id=INTEGER, entrypoint=TEXT, priority=INTEGER)
    statuses = require_labels(table, "status", "queued", "picked")
    due_at = moment(table, "execute_after")
    ready = f"j.status = 'queued' AND {due_at.is_past}"
    later = f"j.status = 'queued' AND {due_at.is_future}"

    jobs = Jobs(table, "j.entrypoint")
    tallies = [
        jobs.tally(State.READY, ready, due_at),
        jobs.tally(State.RUNNING, "j.status = 'picked'", moment(table, "updated")),
    ]
    if table.has("attempts"):
        tallies += jobs.postponed(later, "j.attempts")
    else:
        tallies.append(jobs.tally(State.SCHEDULED, later))
    if "failed" in statuses:
        tallies.append(jobs.tally(State.FAILED, "j.status = 'failed'"))
    return Layout(
        "pgqueuer",
        table,
        tuple(tallies),
        probe=jobs.probe_each(("entrypoint",), ready, "j.priority DESC, j.id"),
        claim=ClaimText(r"(?s)\bSKIP\s+LOCKED\b.*\bqueue_manager_id\s*="),
        side_tables=present(neighbours.get(f"{table.name}_log")),
    )


LIBRARY = Library(
    "pgqueuer", (("queue_manager_id", "entrypoint", "payload"),), _layout, companions=("pgqueuer_log",)
)

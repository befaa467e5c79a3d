"""Layouts of hand-made queues, outboxes and staging tables: recognised by columns, or set in the config."""

import re

from exporter.config.model import QueueEntry
from exporter.db.quoting import identifier
from exporter.queues.catalog import Table
from exporter.queues.layout import ClaimText, Layout, State, Tally, UnknownLayout

MARKER_COLUMNS = ("run_at", "processed_at")

_TIME_TYPES = ("timestamptz", "timestamp")
_DEFAULT_DUE_AT = {"jobs": "run_at", "outbox": "created_at", "staging": "created_at"}


def _is_time(table: Table, column: str) -> bool:
    return table.has(column) and table.columns[column].type in _TIME_TYPES


def _default_pending(table: Table, kind: str) -> str | None:
    if kind == "staging":
        return "true"
    if kind == "outbox":
        return "processed_at IS NULL" if table.has("processed_at") else None
    status = table.columns.get("status")
    can_be_pending = status and (status.type in ("text", "varchar") or "pending" in status.enum_labels)
    return "status = 'pending'" if can_be_pending else None


def _require_new_rows_pending(table: Table) -> None:
    """A queue that calls its waiting jobs something else would read as empty for ever."""
    first_status = re.match(r"'(.*)'::", table.columns["status"].default or "")
    if first_status and first_status[1] != "pending":
        raise UnknownLayout(f"new rows get the status '{first_status[1]}', not 'pending'")


def recognise(table: Table) -> str | None:
    """The kind of a table that has the columns of the reference queue or outbox."""
    if table.has("id", "payload") and _is_time(table, "run_at") and _default_pending(table, "jobs"):
        return "jobs"
    if table.has("event_id", "event_type", "processed_at") and _is_time(table, "created_at"):
        return "outbox"
    return None


def handmade_layout(table: Table, entry: QueueEntry) -> Layout:
    kind = entry.kind or recognise(table) or "jobs"
    pending = entry.pending or _default_pending(table, kind)
    if not pending:
        raise UnknownLayout("nothing says which of its rows are waiting; set `pending` for it")
    if kind == "jobs" and not entry.pending:
        _require_new_rows_pending(table)
    due_at = entry.due_at or (_DEFAULT_DUE_AT[kind] if _is_time(table, _DEFAULT_DUE_AT[kind]) else None)
    usual_queue_column = next((name for name in ("queue", "queue_name") if table.has(name)), None)
    queue_column = entry.queue_column or usual_queue_column
    alias = identifier(table.name)

    def tally(state: State, where: str, since: str | None = None) -> Tally:
        queue = queue_column and f"{alias}.{identifier(queue_column)}"
        return Tally(state, table, where, queue, since and f"({since})", alias=alias)

    # Where predicates overlap, failed beats running beats pending.
    not_failed = f" AND ({entry.failed}) IS NOT TRUE" if entry.failed else ""
    not_running = f" AND ({entry.running}) IS NOT TRUE" if entry.running else ""
    waiting = f"({pending}){not_running}{not_failed}"
    ready = f"{waiting} AND ({due_at}) <= now()" if due_at else waiting
    tallies = [tally(State.READY, ready, due_at)]
    if due_at:
        tallies.append(tally(State.SCHEDULED, f"{waiting} AND ({due_at}) > now()"))
        if not table.has(due_at) or table.columns[due_at].nullable:
            tallies.append(tally(State.READY, f"{waiting} AND ({due_at}) IS NULL"))
    if entry.running:
        tallies.append(tally(State.RUNNING, f"({entry.running}){not_failed}", entry.running_since or due_at))
    if entry.failed:
        tallies.append(tally(State.FAILED, f"({entry.failed})"))

    order = entry.claim_order or due_at
    probe = f"SELECT 1 FROM {table.sql} {alias} WHERE {ready} {f'ORDER BY {order}' if order else ''} LIMIT 1"
    key = (due_at if table.has(due_at) else f"({due_at})") if due_at else "(1)"
    is_claimed = kind != "staging"
    return Layout(
        kind,
        table,
        tuple(tallies),
        probe=probe if is_claimed else None,
        claim=ClaimText() if is_claimed else None,
        index_advice=f"({key}) WHERE {pending}",
    )

"""Guesses from its name and columns whether a table is a hand-made queue, and how it would be read."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from exporter.config.model import QueueEntry
from exporter.db.quoting import identifier, literal
from exporter.queues.catalog import Table
from exporter.queues.declaring import BOOLEAN, INTEGER, TEXT, TIME

# Columns are compared in lower case without underscores, so that "runAt" is run_at. The likeliest come first.
_DUE_AT = (
    "runat", "runafter", "nextattemptat", "nextretryat", "availableat", "visibleat",
    "scheduledat", "scheduledfor", "executeat", "processafter", "notbefore",
)  # fmt: skip
_CREATED_AT = ("enqueuedat", "queuedat", "createdat", "insertedat", "occurredat", "occurredon", "created")
_DONE = ("processed", "published", "dispatched", "sent", "delivered", "completed", "finished", "done")
_TAKEN_AT = ("lockedat", "claimedat", "reservedat")
_ATTEMPTS = ("attempts", "maxattempts", "retries", "retrycount", "lockedby", "lockeduntil", "workerid")

_WAITING = ("pending", "queued", "enqueued", "ready", "waiting", "todo", "available", "new", "created")
_RUNNING = ("running", "processing", "inprogress", "claimed", "locked", "started", "active")
_FAILED = ("failed", "dead", "error", "errored", "discarded")

NAME_HINT = "queue|outbox|inbox|job|task|notif|staging"
COLUMN_HINTS = (*_ATTEMPTS, *_TAKEN_AT, "runat", "runafter", "nextattemptat", "nextretryat")
_RECORD_KEEPING = re.compile(r"(history|archive|logs?|runs|results|backup|old)$", re.IGNORECASE)


@dataclass(frozen=True)
class Candidate:
    table: Table
    why: str
    entry: QueueEntry | None
    """None for a look-alike that should not be counted at all."""


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def _first(present: Collection[str], wanted: Collection[str]) -> str | None:
    by_plain_name = {_plain(name): name for name in present}
    return next((by_plain_name[name] for name in wanted if name in by_plain_name), None)


def _column(table: Table, wanted: Collection[str], types: Collection[str]) -> str | None:
    return _first([name for name, column in table.columns.items() if column.type in types], wanted)


def _by_status(table: Table, defaults: Mapping[str, str], entry: QueueEntry) -> tuple[QueueEntry, str] | None:
    typed = [name for name, column in table.columns.items() if column.enum_labels or column.type in TEXT]
    if not (name := _first(typed, ("status", "state"))):
        return None
    labels = table.columns[name].enum_labels

    def test(value: str | None) -> str | None:
        return value and f"{identifier(name)} = {literal(value)}"

    if waiting := defaults.get(name):
        why = f"new rows have {test(waiting)}"
    elif waiting := _first(labels, _WAITING):
        why = f"its enum allows {test(waiting)}"
    elif labels:
        return None
    else:
        waiting, why = "pending", f"it has a column {identifier(name)} (the value 'pending' is a guess)"
    others = labels - {waiting}
    states = {"running": test(_first(others, _RUNNING)), "failed": test(_first(others, _FAILED))}
    return replace(entry, pending=test(waiting), running=states["running"], failed=states["failed"]), why


def _by_done_mark(table: Table, entry: QueueEntry) -> tuple[QueueEntry, str] | None:
    time = _column(table, [word + ending for word in _DONE for ending in ("at", "on")], TIME)
    if time and table.columns[time].nullable:
        return replace(
            entry, pending=f"{identifier(time)} IS NULL"
        ), f"{identifier(time)} can mark a row done"
    if flag := _column(table, [start + word for word in _DONE for start in ("", "is")], BOOLEAN):
        test = "{} IS NOT TRUE" if table.columns[flag].nullable else "NOT {}"
        return replace(
            entry, pending=test.format(identifier(flag))
        ), f"{identifier(flag)} can mark a row done"
    return None


def _due_at(table: Table) -> str | None:
    due, created = (_column(table, names, TIME) for names in (_DUE_AT, _CREATED_AT))
    if due and created and table.columns[due].nullable:
        return f"coalesce({identifier(due)}, {identifier(created)})"
    column = due or created
    return column and identifier(column)


def guess(table: Table, defaults: Mapping[str, str]) -> Candidate | None:
    """`defaults` holds the columns whose default is a plain word."""
    name = table.name.lower()
    worker_column = _first(table.columns, COLUMN_HINTS)
    if _RECORD_KEEPING.search(name) or not (worker_column or re.search(NAME_HINT, name)):
        return None
    hint = f"It has a column {identifier(worker_column)}" if worker_column else "It is named like a queue"
    is_outbox = "outbox" in name
    entry = QueueEntry(
        table.schema,
        table.name,
        kind="outbox" if is_outbox else "jobs",
        due_at=_due_at(table),
        queue_column=_column(table, ("queue", "queuename"), (*TEXT, *INTEGER)),
    )
    if marked := _by_status(table, defaults, entry) or _by_done_mark(table, entry):
        entry, why = marked
    elif _first(table.columns, ("aggregatetype",)):
        why = (
            "This looks like an outbox that is read from the WAL, as by Debezium. Its rows are then no"
            " backlog: watch the lag of the replication slot."
        )
        return Candidate(table, why, None)
    elif entry.due_at and table.persistence == "unlogged" and re.search("notif|staging", name):
        entry, why = replace(entry, kind="staging"), "it is unlogged, like a buffer for notifications"
    elif entry.due_at and (
        is_outbox or name.endswith("queue") or (worker_column and re.search(NAME_HINT, name))
    ):
        entry, why = replace(entry, pending="true"), "nothing marks a row done, so done rows may be deleted"
    else:
        return None
    if not entry.running and (taken_at := _column(table, _TAKEN_AT, TIME)):
        running = f"{entry.pending or 'true'} AND {identifier(taken_at)} IS NOT NULL".removeprefix(
            "true AND "
        )
        entry = replace(entry, running=running, running_since=identifier(taken_at))
    return Candidate(table, f"{hint}, and {why}.", entry)

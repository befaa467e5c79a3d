"""Turns a table's columns and facts into the config entry that describes it."""

from dataclasses import dataclass, replace
from functools import lru_cache

from exporter.config.model import QueueEntry
from exporter.db.quoting import identifier
from exporter.queues.catalog import Table
from exporter.queues.evidence.conditions import constant
from exporter.queues.evidence.facts import Facts
from exporter.queues.evidence.reader import Reader
from exporter.queues.evidence.roles import WORDS, Roles, Shape, shape_of, unexplained
from exporter.queues.evidence.sql import is_unset
from exporter.queues.evidence.states import by_marks, by_status, with_history
from exporter.queues.evidence.statuses import Statuses, spelled
from exporter.queues.evidence.words import Meaning, plain


@dataclass(frozen=True)
class Inferred:
    entry: QueueEntry
    """Its `pending` is None where a status column has no value that is known to mean waiting."""
    roles: Roles
    statuses: Statuses | None
    is_by_status: bool
    is_presumed: bool
    """Nothing has shown yet which status means waiting."""
    evidence: list[str]
    doubts: list[str]


def infer(table: Table, facts: Facts, may_guess: bool = False, presumes_pending: bool = False) -> Inferred:
    """`presumes_pending` takes 'pending' for the waiting status for as long as nothing shows another.

    Tenants' tables of one shape and with the same evidence share the work, and so the parts of the answer.
    """
    shared = _infer(table.name, shape_of(table.columns), facts, may_guess, presumes_pending)
    return replace(shared, entry=replace(shared.entry, schema=table.schema))


@lru_cache(maxsize=64)
def _infer(name: str, shape: Shape, facts: Facts, may_guess: bool, presumes_pending: bool) -> Inferred:
    table = Table(0, "", name, "permanent", False, False, dict(shape))
    reader = Reader(table, facts, may_guess)
    roles, statuses = reader.roles, reader.statuses
    present = [is_unset(table, mark) for mark in roles.removed]
    if roles.active_flag:
        reader.doubts.append(
            f"that workers pass over rows without {identifier(roles.active_flag)} is a guess"
        )
        present += [identifier(roles.active_flag)] if may_guess else []
    has_mark = roles.done or roles.done_flag or roles.waiting_flag
    is_presumed = bool(statuses and not statuses.has_waiting and (presumes_pending or not has_mark))
    if statuses and is_presumed and table.columns[statuses.column].type in WORDS and not statuses.is_barred:
        statuses.meanings["pending"] = Meaning.WAITING
    is_by_status = bool(statuses and (statuses.has_waiting or not has_mark))
    if statuses and statuses.unknown:
        fate = "are not counted" if is_by_status else "are counted by their other columns"
        reader.doubts.append(
            f"rows whose {identifier(statuses.column)} is {spelled(statuses.unknown)} {fate}, as its meaning is unknown"
        )
    pending, running, failed = (
        by_status(reader, statuses, present) if statuses and is_by_status else by_marks(reader, present)
    )
    began = (reader.time("coalesce", name) for name in (roles.taken, roles.started, roles.touched))
    tested = (test.column for test in (*facts.indexed, *(facts.claim or ())) if table.has(test.column))
    unknown = [*unexplained(table.columns, roles), *(each for each in tested if each not in roles.columns)]
    if unknown := list(dict.fromkeys(unknown)):
        reader.doubts.append(f"it takes no account of {', '.join(map(identifier, unknown))}")
    counts_failures = roles.attempts and constant(table.columns[roles.attempts].default) in (None, "0")
    entry = QueueEntry(
        table.schema,
        table.name,
        kind="outbox" if "outbox" in plain(table.name) else "jobs",
        pending=pending,
        due_at=reader.due_at(),
        running=running,
        running_since=next(filter(None, began), None) if running else None,
        failed=failed,
        queue_column=roles.queue,
        task_column=roles.task,
        attempts=identifier(roles.attempts) if roles.attempts and counts_failures and roles.due else None,
        paused=reader.status(Meaning.BLOCKED) if is_by_status and pending else None,
        lease_until=identifier(roles.lease) if roles.lease and reader.status(Meaning.RUNNING) else None,
        time_unit=reader.unit,
    )
    return Inferred(
        with_history(reader, entry),
        roles,
        statuses,
        is_by_status,
        is_presumed,
        reader.evidence,
        list(dict.fromkeys(reader.doubts)),
    )

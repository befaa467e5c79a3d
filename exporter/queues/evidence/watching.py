"""The layout of a hand-made queue that is listed or adopted, within what the role may read."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from exporter.config.model import QueueEntry
from exporter.db.quoting import identifier
from exporter.queues.catalog import Table
from exporter.queues.evidence import signs
from exporter.queues.evidence.completion import completed, deletes_finished, passed_over
from exporter.queues.evidence.conditions import tests_in, values_of
from exporter.queues.evidence.finding import Case, Finding, Outcome
from exporter.queues.evidence.inference import Inferred, infer
from exporter.queues.evidence.sql import all_of
from exporter.queues.evidence.statuses import spelled
from exporter.queues.grants import may_count
from exporter.queues.handmade import handmade_layout
from exporter.queues.layout import Layout, Neighbours


def readable_part(table: Table) -> Table:
    granted = {name: column for name, column in table.columns.items() if column.is_granted}
    return table if len(granted) == len(table.columns) else replace(table, columns=granted)


def columns_of(table: Table, inferred: Inferred) -> tuple[str, ...]:
    used = inferred.roles.columns
    return tuple(name for name in table.columns if name in used)


def _described(case: Case, table: Table, shape: str | None) -> tuple[QueueEntry, Inferred]:
    listed = case.listed or QueueEntry(table.schema, table.name)
    is_plain_jobs = case.listed and (listed.pending or table.has("status"))
    kind = listed.kind or shape or ("jobs" if is_plain_jobs else None)
    inferred = infer(table, case.facts, presumes_pending=kind == "jobs" and table.has("status"))
    pending = inferred.entry.pending
    if kind == "outbox" and table.has("processed_at") and "processed_at IS NULL" not in (pending or ""):
        is_known = not inferred.is_presumed if inferred.is_by_status else inferred.roles.done_flag
        pending = all_of(pending if is_known else None, "processed_at IS NULL")
    if pending == "true" and signs.weighed(table, inferred, case.facts)[0] < signs.ENOUGH:
        pending = None
    found = replace(
        inferred.entry, kind=kind or inferred.entry.kind, pending=pending, failed_table=case.dead_letters
    )
    # The queues of a listed table or a reference shape keep their names, whatever else we come to understand.
    queue_column = listed.queue_column if shape or case.listed else found.queue_column
    entry = completed(
        replace(listed, kind=found.kind, queue_column=queue_column), replace(inferred, entry=found)
    )
    return entry, inferred


def _misfit(case: Case, entry: QueueEntry, inferred: Inferred) -> str | None:
    statuses = inferred.statuses
    if not statuses or entry.kind == "staging":
        return None
    if case.listed and case.listed.pending:
        values: Sequence[str | None] = passed_over(entry, inferred, case.facts)
    else:
        values = statuses.unplaced
    column = identifier(statuses.column)
    if values:
        fate = (
            "are in no state that is counted"
            if inferred.is_by_status
            else "may be counted in the wrong state"
        )
        return f"rows whose {column} is {spelled(values)} {fate}"
    is_ours = not (case.listed and case.listed.pending)
    waiting = values_of(statuses.column, tests_in(entry.pending or ""))
    in_use = [seen.value for seen in case.facts.seen or ()]
    is_unproven = bool(waiting and in_use) and set(waiting).isdisjoint(in_use)
    again = [value for value in statuses.due_again if value not in (*statuses.retried, *waiting)]
    if again and (is_ours or is_unproven):
        return f"rows whose {column} is {spelled(again)} count as failed, but are due again"
    if case.listed and is_ours and inferred.is_presumed and is_unproven:
        return (
            f"rows have {column} {spelled(in_use)}, of which none is known to mean waiting,"
            f" and only {spelled(waiting)} would be counted so"
        )
    return None


def _doubt(case: Case, sure: Inferred) -> str | None:
    """What a candidate would have said after `Check:`, where that bears on the counts."""
    guessed = infer(case.table, case.facts, may_guess=True, presumes_pending=sure.is_presumed)
    counting = attrgetter("pending", "due_at", "running", "failed")
    doubts = guessed.statuses.doubts if guessed.statuses else []
    if counting(guessed.entry) != counting(sure.entry):
        doubts = [doubt for doubt in guessed.doubts if doubt in doubts or doubt not in sure.doubts]
    return f"it is counted without guessing, and perhaps wrongly: {'; '.join(doubts)}" if doubts else None


def _narrowed(
    case: Case, neighbours: Neighbours, shape: str | None, full: QueueEntry
) -> tuple[QueueEntry, Layout] | None:
    """Grants that were given before we knew of the further columns must keep working."""
    entry, inferred = _described(replace(case, dead_letters=None), readable_part(case.table), shape)
    if not (entry.pending or entry.kind == "staging") or not (
        shape or case.listed or (entry.pending, entry.due_at) == (full.pending, full.due_at)
    ):
        return None
    layout = handmade_layout(case.table, entry, neighbours, deletes_finished(entry, inferred))
    return (entry, layout) if may_count(layout) else None


def watched(case: Case, neighbours: Neighbours, shape: str | None, why: str) -> Finding:
    """`shape` is the kind of a table that has the columns of the reference queue or outbox."""
    table = case.table
    entry, inferred = _described(case, table, shape)
    statuses, misfit = inferred.statuses, _misfit(case, entry, inferred)
    is_ours = not (case.listed and case.listed.pending) and entry.kind != "staging"
    if is_ours and not entry.pending:
        return Finding(table, Outcome.UNKNOWN, entry, "nothing says which of its rows are waiting")
    may_wait_unseen = statuses and (any(statuses.unplaced) or (statuses.due_again and not shape))
    if is_ours and inferred.is_by_status and inferred.is_presumed and may_wait_unseen and misfit:
        return Finding(table, Outcome.UNKNOWN, entry, f"{misfit}, and none has been seen waiting")
    doubt = _doubt(case, inferred) if is_ours and not misfit else None
    layout = handmade_layout(table, entry, neighbours, deletes_finished(entry, inferred))
    # Reading the SQL of a thousand tenants' layouts takes a second, so the usual case is settled by names.
    read = (*columns_of(table, inferred), *filter(table.has, ("queue", "queue_name")))
    is_plain = shape and not case.listed and not case.dead_letters
    is_readable = (is_plain and all(table.columns[name].is_granted for name in read)) or may_count(layout)
    needs_grant = bool(is_readable and is_ours and statuses and not table.columns[statuses.column].is_granted)
    if not (is_readable or case.assumes_grants) and (narrow := _narrowed(case, neighbours, shape, entry)):
        (entry, layout), needs_grant = narrow, True
    columns = columns_of(table, inferred) if is_ours or needs_grant else ()
    return Finding(
        table,
        Outcome.WATCHED,
        entry,
        why,
        (),
        layout,
        columns,
        needs_grant,
        misfit or doubt,
        bool(misfit) and not (shape or case.listed),
    )

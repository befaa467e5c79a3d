"""Decides on the evidence whether a table is watched, offered as a candidate, or left alone."""

import re
from dataclasses import replace

from exporter.config.model import QueueEntry
from exporter.db.quoting import identifier
from exporter.queues.catalog import Table
from exporter.queues.evidence import shapes, signs
from exporter.queues.evidence.completion import deletes_finished
from exporter.queues.evidence.finding import Case, Finding, Outcome
from exporter.queues.evidence.inference import Inferred, infer
from exporter.queues.evidence.usage import error_column, unstated_back_off
from exporter.queues.evidence.watching import columns_of, watched
from exporter.queues.evidence.words import holds_dead_letters, is_a_copy, name_weight
from exporter.queues.grants import may_count
from exporter.queues.handmade import handmade_layout
from exporter.queues.layout import Neighbours, UnknownLayout


def _is_proven(case: Case, inferred: Inferred) -> bool:
    """Names alone prove nothing, except that of an outbox with a mark for sent rows."""
    facts, entry = case.facts, inferred.entry
    if inferred.doubts or inferred.is_presumed or not entry.pending or is_a_copy(case.table.name):
        return False
    if (
        inferred.statuses
        and not inferred.statuses.is_closed
        and facts.seen is None
        and not case.assumes_grants
    ):
        return False
    is_marked_outbox = entry.kind == "outbox" and entry.pending != "true" and bool(entry.due_at)
    is_indexed = signs.is_indexed_for_workers(inferred, facts) and name_weight(case.table.name) > 0
    has_workers = len(signs.worker_columns(inferred.roles))
    is_claimed = facts.claim is not None and name_weight(case.table.name) + bool(has_workers) > 1
    return bool(is_marked_outbox or is_claimed or (is_indexed and has_workers > 1))


def _candidate(case: Case, neighbours: Neighbours, inferred: Inferred, why: str, *doubts: str) -> Finding:
    entry = replace(inferred.entry, failed_table=case.dead_letters)
    doubts = (*doubts, *inferred.doubts)
    layout = (
        handmade_layout(case.table, entry, neighbours, deletes_finished(entry, inferred))
        if entry.pending or entry.kind == "staging"
        else None
    )
    if (statuses := inferred.statuses) and inferred.is_presumed:
        column = identifier(statuses.column)
        if statuses.retried and entry.pending:
            # Without `pending`, the guess that these failures wait would be lost.
            doubts += (f"no new job has been seen, so make sure that `pending` names its {column}",)
        else:
            entry = replace(entry, pending=None)
            doubts += (
                f"no value of {column} is known to mean waiting, so set `pending`,"
                " or the exporter learns it from the rows",
            )
    if tried := unstated_back_off(case.table, inferred.roles):
        doubts += (
            f"no column holds the next attempt's time, so if workers wait for a while after {identifier(tried)},"
            " add that to `due_at`, or such jobs count as ready",
        )
    roles = inferred.roles
    is_running_by_mark = entry.running and not (inferred.is_by_status or roles.lease)
    if is_running_by_mark and roles.taken and not entry.failed and (text := error_column(case.table)):
        doubts += (
            f"a failed job that keeps its {identifier(roles.taken)} counts as running; if {identifier(text)} marks"
            " such jobs, set `failed` to say so",
        )
    if entry.pending == "true" and signs.is_a_mail_spool(case.table, roles) and case.table.has("priority"):
        doubts += ("if some priority means that a message is put off, leave it out of `pending`",)
    return Finding(
        case.table, Outcome.CANDIDATE, entry, why, doubts, layout, columns_of(case.table, inferred)
    )


def judge(case: Case, neighbours: Neighbours) -> Finding | None:
    try:
        return _judge(case, neighbours)
    except UnknownLayout as difference:
        entry = case.listed or QueueEntry(case.table.schema, case.table.name)
        return Finding(case.table, Outcome.UNKNOWN, entry, str(difference))


def _is_a_buffer(table: Table, entry: QueueEntry) -> bool:
    is_named_so = table.persistence == "unlogged" and re.search("notif|staging", table.name.lower())
    return bool(is_named_so and entry.pending == "true" and entry.due_at)


def _is_likely(table: Table, inferred: Inferred, weight: int) -> bool:
    can_wait = not (inferred.is_presumed and inferred.statuses and inferred.statuses.is_barred)
    return (
        weight >= signs.ENOUGH and can_wait and not (holds_dead_letters(table.name) or is_a_copy(table.name))
    )


def _judge(case: Case, neighbours: Neighbours) -> Finding | None:
    table, facts = case.table, case.facts
    shape = shapes.reference_kind(table)
    if case.listed:
        return watched(case, neighbours, shape, "")
    inferred = infer(table, facts, may_guess=True)
    entry = inferred.entry
    weight, why = signs.weighed(table, inferred, facts)
    if shape != "jobs" and shapes.is_a_receipt_book(table, inferred, facts):
        return Finding(table, Outcome.RECEIPTS, entry) if shape else None
    if shape or case.was_adopted:
        return watched(case, neighbours, shape, why)
    if shapes.is_read_from_wal(table, inferred, facts):
        return Finding(table, Outcome.READ_FROM_WAL, entry)
    if _is_a_buffer(table, entry):
        staging = QueueEntry(
            table.schema, table.name, kind="staging", due_at=entry.due_at, time_unit=entry.time_unit
        )
        why = "it is unlogged, like a buffer for notifications"
        return _candidate(case, neighbours, replace(inferred, entry=staging, doubts=[]), why)
    if not _is_likely(table, inferred, weight):
        return None
    if table.runs_user_code or not _is_proven(case, inferred):
        return _candidate(case, neighbours, inferred, why)
    finding = watched(case, neighbours, None, why)
    # A table that we have newly come to recognise must not fail under the grants that the role has.
    is_readable = facts.is_open and finding.layout and may_count(finding.layout) and not finding.needs_grant
    return finding if is_readable or case.assumes_grants else _candidate(case, neighbours, inferred, why)

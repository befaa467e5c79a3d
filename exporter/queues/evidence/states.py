"""Writes the conditions for waiting, running, failed and finished jobs."""

import re
from dataclasses import replace

from exporter.config.model import QueueEntry
from exporter.db.quoting import identifier
from exporter.queues.evidence.conditions import Test
from exporter.queues.evidence.failures import (
    exhausted,
    flagged_alone,
    given_up,
    told_by_error,
    unstated_limit,
    unsuccessful,
)
from exporter.queues.evidence.reader import Reader
from exporter.queues.evidence.roles import marks_any_end
from exporter.queues.evidence.sql import all_of, any_of, has_value, is_set, is_unset
from exporter.queues.evidence.statuses import Statuses
from exporter.queues.evidence.words import Meaning, is_for_good, plain


def by_status(
    reader: Reader, statuses: Statuses, present: list[str]
) -> tuple[str | None, str | None, str | None]:
    table, roles, column = reader.table, reader.roles, statuses.column
    failures = [value for value in statuses.meaning(Meaning.FAILED) if value not in statuses.retried]
    retried, failed = statuses.retried, has_value(table, column, failures)
    if retried and not any(is_for_good(value) or plain(value) == "failed" for value in failures):
        had = {name for s in reader.facts.seen or () if s.value in retried for name in s.ever_set_times}
        unset = [name for name in roles.due if table.columns[name].nullable and (name in had or not had)]
        final = exhausted(reader) or (is_unset(table, unset[0]) if unset else unstated_limit(reader, None))
        failed = any_of(failed, all_of(has_value(table, column, retried), final)) if final else failed
        if not final:
            reader.doubts.append("workers take failed jobs again, but nothing says until when")
        if not (final or statuses.due_again):
            retried, failed = [], reader.status(Meaning.FAILED)
        elif unset and not exhausted(reader) and reader.facts.habits.stops_at and reader.may_guess:
            failed = any_of(failed, unstated_limit(reader, has_value(table, column, retried)))
    waiting = has_value(table, column, [*statuses.meaning(Meaning.WAITING), *retried])
    if not statuses.meaning(Meaning.WAITING):
        return None, reader.status(Meaning.RUNNING), failed
    held = reader.held()
    running = reader.status(Meaning.RUNNING) or (held and all_of(waiting, held))
    failed = failed or unsuccessful(reader)
    is_limit_plain = "retr" not in (roles.most_attempts or "").lower()
    is_limit_tested = any(
        t[:2] == (roles.attempts, "<") for t in (*reader.facts.indexed, *(reader.facts.claim or ()))
    )
    spent = {each.value for each in reader.facts.seen or () if each.is_spent}
    # Workers that mark some spent jobs as failed, and put others off, go by a limit of their own.
    is_limit_ignored = reader.facts.habits.outlasts_limit and spent & set(failures) and not is_limit_tested
    has_spent_rows = bool(spent & set(statuses.meaning(Meaning.WAITING))) and not is_limit_ignored
    may_guess_limit = reader.may_guess and (reader.facts.habits.is_limit_passed or not failed)
    if not failed and (statuses.is_closed or is_limit_plain or is_limit_tested):
        failed = given_up(reader, waiting)
    elif has_spent_rows and (is_limit_tested or is_limit_plain or may_guess_limit):
        failed = any_of(failed, given_up(reader, waiting))
        if not (is_limit_tested or is_limit_plain):
            reader.doubts.append("that waiting jobs with no retries left are never taken is a guess")
    if not failed and not exhausted(reader) and (is_limit_tested or reader.facts.habits.stops_at):
        failed = unstated_limit(reader, waiting)
    return all_of(any_of(waiting, reader.status(Meaning.BLOCKED)), *present), running, failed


def by_marks(reader: Reader, present: list[str]) -> tuple[str, str | None, str | None]:
    table, roles = reader.table, reader.roles
    tested = {test.column for test in (*reader.facts.indexed, *(reader.facts.claim or ()))}
    prefers_time = roles.done in tested or (roles.done == "processed_at" and roles.done_flag not in tested)
    if prefers_time and roles.done and roles.done not in tested and reader.facts.habits.times_attempts:
        reader.doubts.append(f"that {identifier(roles.done)} is also set on unfinished rows is a guess")
        prefers_time = not reader.may_guess
    mark = roles.done if prefers_time else roles.done_flag or roles.done
    if mark:
        unfinished: str | None = is_unset(table, mark)
        if roles.done_flag and mark not in (roles.done_flag, *tested):
            # Workers may keep up only one of the two.
            unfinished = all_of(unfinished, is_unset(table, roles.done_flag))
        reader.evidence.append(f"{identifier(mark)} marks a row done")
    elif roles.waiting_flag:
        unfinished = identifier(roles.waiting_flag)
        reader.evidence.append(f"{unfinished} marks a row as waiting")
    elif due := next((name for name in roles.due if Test(name, "set") in reader.facts.indexed), None):
        unfinished = is_set(table, due)
        reader.evidence.append(f"an index holds only the rows that have a {identifier(due)}")
    else:
        unfinished = None
        reader.evidence.append("nothing marks a row done, so done rows must be deleted")
        if reader.facts.claim is None and not reader.facts.is_emptied:
            reader.doubts.append("that workers delete a row when it is done is a guess")
    ended = any_of(reader.status(Meaning.CANCELLED), reader.status(Meaning.SUCCEEDED))
    pending = all_of(unfinished, *present, ended and f"({ended}) IS NOT TRUE")
    left = None if pending == "true" else pending
    held = reader.held()
    running = reader.status(Meaning.RUNNING) or (held and all_of(left, held))
    # A time of failure may be left over from an attempt before the one that succeeded.
    is_flag = roles.failed and table.columns[roles.failed].type == "bool"
    among = None if is_flag else left
    if reader.facts.habits.retries_failures and mark and reader.may_guess and is_flag:
        among = is_set(table, mark)
    marked = roles.failed and all_of(among, is_set(table, roles.failed))
    if roles.failed and not is_for_good(re.sub("^is|(at|on)$", "", plain(roles.failed))) and roles.attempts:
        reader.doubts.append(f"that {identifier(roles.failed)} marks a job as failed for good is a guess")
    failed = any_of(reader.status(Meaning.FAILED), marked, given_up(reader, left), unsuccessful(reader))
    if reader.facts.habits.ends_with_errors and not (roles.failed or roles.success_flag):
        failed = told_by_error(reader, left) or failed
    elif not (failed or reader.facts.habits.stops_at):
        failed = told_by_error(reader, left)
    is_limit_tested = roles.attempts in tested
    if not failed and (unfinished or is_limit_tested or reader.facts.habits.stops_at):
        failed = unstated_limit(reader, left)
    elif reader.facts.habits.is_limit_passed and reader.may_guess and not exhausted(reader):
        failed = any_of(failed, unstated_limit(reader, left))
    return pending, running, any_of(failed, flagged_alone(reader))


def with_history(reader: Reader, entry: QueueEntry) -> QueueEntry:
    """`succeeded` alone still says that finished rows are kept."""
    roles, table = reader.roles, reader.table
    failed_at = roles.failed if roles.failed and table.columns[roles.failed].type != "bool" else None
    succeeded = reader.status(Meaning.SUCCEEDED)
    if roles.done and (failed_at or marks_any_end(roles.done) or not entry.failed):
        finished_at = reader.time("coalesce", roles.done, failed_at)
    else:
        # A time that only successes get would make failures read as none.
        is_kept_up = (
            reader.may_guess and succeeded and roles.touched and "attempt" not in roles.touched.lower()
        )
        finished_at = reader.time("coalesce", roles.touched) if is_kept_up else None
    if not (succeeded or finished_at) and (mark := roles.done_flag or roles.done):
        succeeded = is_set(table, mark)
    return replace(
        entry,
        enqueued_at=reader.time("coalesce", roles.created),
        finished_at=finished_at,
        succeeded=succeeded,
        cancelled=reader.status(Meaning.CANCELLED),
    )

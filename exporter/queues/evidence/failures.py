"""Writes the conditions for jobs that workers have given up, where no status says so."""

from exporter.db.quoting import identifier
from exporter.queues.evidence.conditions import values_of
from exporter.queues.evidence.reader import Reader
from exporter.queues.evidence.sql import all_of, is_set, is_unset
from exporter.queues.evidence.usage import error_column
from exporter.queues.evidence.words import is_for_sending


def exhausted(reader: Reader, has_ended: bool = False) -> str | None:
    roles = reader.roles
    if roles.attempts_left:
        # A job with no retries left still has its attempt.
        has_one_more = "retr" in roles.attempts_left.lower() and not reader.counts_down
        return f"{identifier(roles.attempts_left)} {'<' if has_one_more else '<='} 0"
    if not roles.attempts:
        return None
    attempts = identifier(roles.attempts)
    if roles.most_attempts:
        counts_retries, limit = "retr" in roles.most_attempts.lower(), identifier(roles.most_attempts)
        if counts_retries and reader.facts.habits.outlasts_limit and reader.may_guess and not has_ended:
            reader.doubts.append(f"that a job has one attempt more than {limit} is a guess")
            return f"{attempts} > {limit}"
        # Where the limit counts retries, 0 still allows a first attempt.
        has_run = f"{attempts} > 0" if counts_retries else None
        return all_of(f"{attempts} >= {limit}", has_run)
    for below, beyond in (("<", ">="), ("<=", ">")):
        for limit in values_of(roles.attempts, reader.facts.indexed, below):
            if limit.isdecimal():
                return f"{attempts} {beyond} {limit}"
    return None


def given_up(reader: Reader, unfinished: str | None) -> str | None:
    """Out of attempts, and not in the middle of the last one."""
    spent, held = exhausted(reader), reader.held()
    return spent and all_of(unfinished, spent, held and f"({held}) IS NOT TRUE")


def unstated_limit(reader: Reader, unfinished: str | None) -> str | None:
    """A limit that only the workers' code holds shows in where the count of attempts comes to rest."""
    if not reader.roles.attempts:
        return None
    attempts, limit = identifier(reader.roles.attempts), reader.facts.habits.stops_at
    if not (limit and reader.may_guess):
        reader.doubts.append(f"if workers give up at some number of {attempts}, set `failed` to say so")
        return None
    reader.doubts.append(f"that workers give up when {attempts} is {limit} is a guess from the rows")
    held = reader.held()
    return all_of(unfinished, f"{attempts} >= {limit}", held and f"({held}) IS NOT TRUE")


def told_by_error(reader: Reader, unfinished: str | None) -> str | None:
    """Where nothing else marks a failure. The grant that this takes also opens the error's text."""
    roles, facts, error = reader.roles, reader.facts, error_column(reader.table)
    done = roles.done or roles.done_flag
    if not (error and reader.may_guess):
        return None
    if facts.habits.ends_with_errors and done:
        failed = all_of(
            is_set(reader.table, done), exhausted(reader, has_ended=True), is_set(reader.table, error)
        )
    # A relay mostly tries a message again for ever.
    elif facts.habits.rests_with_errors and not (is_for_sending(reader.table.name) or exhausted(reader)):
        failed = all_of(unfinished, is_set(reader.table, error))
    else:
        return None
    reader.doubts.append(
        f"that {identifier(error)} marks a job as failed is a guess, and a grant on it lets the role read its text"
    )
    return failed


def flagged_alone(reader: Reader) -> str | None:
    """Workers may set the flag to be rid of a job, and the time only if it succeeded."""
    roles = reader.roles
    if not (roles.done and roles.done_flag and reader.facts.habits.fails_by_flag):
        return None
    flag, time = identifier(roles.done_flag), identifier(roles.done)
    reader.doubts.append(f"that {flag} without {time} marks a job as failed is a guess")
    marks = is_set(reader.table, roles.done_flag), is_unset(reader.table, roles.done)
    return all_of(*marks) if reader.may_guess else None


def unsuccessful(reader: Reader) -> str | None:
    roles = reader.roles
    if not roles.success_flag or not (done := roles.done or roles.done_flag):
        return None
    return all_of(is_set(reader.table, done), f"NOT {identifier(roles.success_flag)}")

"""Finds the part of a column whose name we do not know."""

import re
from collections.abc import Collection
from dataclasses import replace

from exporter.queues.catalog import Column, Table
from exporter.queues.declaring import TIME
from exporter.queues.evidence.column_names import parts, time_stems
from exporter.queues.evidence.conditions import constant
from exporter.queues.evidence.facts import Facts
from exporter.queues.evidence.roles import WORDS, Roles, is_time, roles_of
from exporter.queues.evidence.words import Meaning, is_for_sending, meaning_of, name_weight, plain

_MOST_ODD_TIMES = 4
_DUE_OR_DONE = ("send", "process", "deliver", "execute", "execution", "post")
_IS_LAST_ATTEMPT = re.compile("(last|latest).*(attempt|try|tried|fail|error|sent)|attempted|tried")
_IS_AN_END = re.compile(
    "expir|deadline|timeout|ttl|valid|delet|purge|retain|retention|keep|stale|^end|creat|updat"
)


def roles_by_use(table: Table, facts: Facts) -> Roles:
    """A column with a name that we do not know shows its part in the workers' index or claim."""
    roles = roles_of(table.name, table.columns)
    for test in (*facts.indexed, *(facts.claim or ())):
        column = table.columns.get(test.column)
        if not column or test.column in roles.columns:
            continue
        has_mark = roles.status or roles.done or roles.done_flag
        if test.operator == "null" and column.type in TIME and not has_mark:
            roles = replace(roles, done=test.column)
        elif test[1:] == ("=", ("false",)) and column.type == "bool" and not has_mark:
            roles = replace(roles, done_flag=test.column)
        elif (
            test.operator == "null"
            and re.search("owner|worker|consumer", plain(test.column))
            and not roles.taken
        ):
            roles = replace(roles, taken=test.column)
        elif test.operator in ("<", "<=") and is_time(test.column, column) and not roles.due:
            roles = replace(roles, due=(test.column,))
        elif (
            test.operator == "="
            and test.values
            and not has_mark
            and (column.enum_labels or column.type in WORDS)
        ):
            roles = replace(roles, status=test.column)
    return roles


def guessed_roles(table: Table, roles: Roles, facts: Facts) -> dict[str, tuple[str, str]]:
    """By role, a column that is left over and could fill it, and what that would mean."""
    free = {name: column for name, column in table.columns.items() if name not in roles.columns}
    guesses: dict[str, tuple[str, str]] = {}

    def guess(role: str, meaning: str, fitting: list[str]) -> None:
        if fitting:
            guesses[role] = fitting[0], meaning
            free.pop(fitting[0], None)

    if not (roles.status or roles.taken or roles.lease or roles.due or roles.done or roles.done_flag):
        # Where it is 0 until it is set, it is no time to live.
        zeroed = (name for name, column in free.items() if constant(column.default) == "0")
        guess("lease", "is when a worker's claim ends", [n for n in zeroed if plain(n).startswith("expir")])
    elif not (roles.taken or roles.lease):
        times = (name for name, column in free.items() if is_time(name, column))
        guess("lease", "is when a worker's claim ends", [name for name in times if plain(name) == "lease"])
    waiting = (seen for seen in facts.seen or () if meaning_of(seen.value or "") is Meaning.WAITING)
    if roles.started and not roles.due and any(seen.is_due_again for seen in waiting):
        guess("due", "is when a job may start", [roles.started])
    if set(roles.due).isdisjoint(facts.habits.ahead):
        ahead = [name for name in free if name in facts.habits.ahead and not _IS_AN_END.search(plain(name))]
        guess("due", "is when a job may start", ahead)
    if not roles.created and "due" not in guesses and all(may_be_empty(table.columns[n]) for n in roles.due):
        added = likely_added(table, roles, facts.habits.always_set)
        guess("created", "is when a job was added", [added] if added else [])
    if roles.due and not (roles.taken or roles.lease) and is_visibility(roles.due[0]):
        tokens = (name for name, column in free.items() if column.nullable and not column.default)
        guess("taken", "is a worker's claim", [name for name in tokens if is_a_receipt(name)])
    has_mark = roles.status or roles.done or roles.done_flag or roles.waiting_flag
    if not has_mark and name_weight(table.name) + bool(roles.started):
        marks = [name for name, column in free.items() if _may_mark_the_end(name, column)]
        is_the_only = len(marks) == 1 and name_weight(table.name) + bool(roles.started) > 1
        past = [name for name in odd_times(table, roles) if name not in facts.habits.ahead]
        shown = [name for name in past if name == facts.habits.set_when_old]
        guess("done_flag", "marks a row done", shown or (marks if is_the_only else []))
    elif roles.status:
        ends = [
            seen for seen in facts.seen or () if meaning_of(seen.value or "") in (None, Meaning.SUCCEEDED)
        ]
        marks = [name for name in odd_times(table, roles) if any(name in seen.set_times for seen in ends)]
        shown = [name for name in marks if name == facts.habits.set_when_old]
        guess("done", "marks a row done", marks if len(marks) == 1 else shown)
    if (
        roles.attempts
        and not (roles.most_attempts or roles.attempts_left)
        and _counts_down(table, roles.attempts, facts)
    ):
        guess("attempts_left", "counts the attempts that are left", [roles.attempts])
    return guesses


def may_be_empty(column: Column) -> bool:
    return (column.nullable and column.default is None) or constant(column.default) == "0"


def likely_added(table: Table, roles: Roles, in_every_row: Collection[str] = ()) -> str | None:
    used = roles.columns
    always_set = (
        name
        for name, column in table.columns.items()
        if name not in used
        and is_time(name, column)
        and (column.default or not column.nullable or name in in_every_row)
    )
    touched = roles.touched
    if touched and _IS_LAST_ATTEMPT.match(plain(touched)):
        # A new job has had no attempt.
        is_unset = table.columns[touched].nullable and not table.columns[touched].default
        touched = None if is_unset else touched
    return next((name for name in always_set if "expir" not in name.lower()), touched)


def odd_times(table: Table, roles: Roles) -> tuple[str, ...]:
    """In a table with no known mark for finished rows, the optional times that may be one."""
    is_fitting = is_for_sending(table.name) if roles.status else name_weight(table.name)
    if roles.done or roles.done_flag or roles.waiting_flag or not is_fitting:
        return ()
    # A `send_date` may be when a row is to be sent, or when it was.
    used = roles.columns - {name for name in roles.due if not time_stems(name).isdisjoint(_DUE_OR_DONE)}
    times = (name for name, column in table.columns.items() if column.type in TIME and name not in used)
    return tuple(name for name in times if _may_mark_the_end(name, table.columns[name]))[:_MOST_ODD_TIMES]


def is_visibility(due: str) -> bool:
    """A claim moves such a time forward, to hide the row from other workers."""
    return bool(re.search("visib|^vt$", plain(due)))


def counts_claims(attempts: str, due: tuple[str, ...]) -> bool:
    """As in a message broker, a row that was read and is still hidden is with its worker."""
    return bool(due and is_visibility(due[0]) and re.match("read|receive|dequeue", plain(attempts)))


def is_a_receipt(name: str) -> bool:
    """A claim's token that stays on the row when the claim runs out."""
    return bool(re.fullmatch("(pop)?receipt(id|handle|token)?|ack(id|token)|deliverytag", plain(name)))


def unstated_back_off(table: Table, roles: Roles) -> str | None:
    """The time of the last attempt, in a table that counts attempts and has no time for the next."""
    return None if roles.due or not (roles.attempts or roles.attempts_left) else last_attempt(table)


def last_attempt(table: Table) -> str | None:
    times = (name for name, column in table.columns.items() if is_time(name, column))
    return next((name for name in times if _IS_LAST_ATTEMPT.match(plain(name))), None)


def error_column(table: Table) -> str | None:
    """It is only ever tested for being empty."""
    texts = (n for n, c in table.columns.items() if c.type in (*WORDS, "json", "jsonb") and may_be_empty(c))
    return next((name for name in texts if re.search("fail|error|exception", plain(name))), None)


def _may_mark_the_end(name: str, column: Column) -> bool:
    if re.search("^last|^first|updat|modif|chang|expir|until|deadline|timeout|creat", name.lower()):
        return False
    is_a_flag = column.default == "false" and any(word.endswith(("ed", "ado")) for word in parts(name))
    return is_a_flag or (column.type in TIME and column.nullable and not column.default)


def _counts_down(table: Table, attempts: str, facts: Facts) -> bool:
    first = constant(table.columns[attempts].default)
    operators = {test.operator for test in (*facts.indexed, *(facts.claim or ())) if test.column == attempts}
    if first == "0" or operators & {"<", "<="}:
        return False
    has_fallen = first == "1" and facts.habits.fewest_attempts == 0
    return (
        ">" in operators
        or facts.habits.counts_down
        or has_fallen
        or ((first or "").isdecimal() and first != "1")
    )

"""Weighs the signs that a table is a queue, against those that it is an ordinary table."""

import re
from typing import NamedTuple

from exporter.db.quoting import identifier
from exporter.queues.catalog import Table
from exporter.queues.evidence.column_names import ENQUEUED, parts, time_stems
from exporter.queues.evidence.facts import Facts
from exporter.queues.evidence.inference import Inferred
from exporter.queues.evidence.roles import Roles, has_payload, is_loosely_due
from exporter.queues.evidence.statuses import Statuses
from exporter.queues.evidence.usage import error_column, is_visibility
from exporter.queues.evidence.words import (
    MESSAGE,
    Meaning,
    is_a_machines,
    is_a_record,
    is_for_sending,
    is_plainly_a_queue,
    name_weight,
    plain,
)

ENOUGH = 3
"""The weight at which a table is a likely queue."""

_OF_PEOPLE = re.compile(
    "title|slug|description|assignee(id)?|password(hash|digest)?|price|amount|isread|readat"
)
_OF_WAITING_ROOMS = re.compile(
    "(patient|doctor|visitor|guest|party|counter|reviewer|moderator).*|(queue|ticket|token)?(number|no)"
    "|(called|served|seated|joined|played|reviewed)(at|by)"
)
_OF_SCHEDULES = re.compile("cron.*|.*interval.*|rrule|frequency|lastrun(at|time)?")
_OF_PLANS = re.compile("story|stories|sprint|epic|estimate|points|product|project|userid|ownerid|customer")
_TO_FETCH = re.compile(".*(url|uri)|(file)?path")


class Sign(NamedTuple):
    weight: int
    text: str = ""


def _has(table: Table, pattern: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(plain(name)) for name in table.columns)


def worker_columns(roles: Roles) -> list[str]:
    due = next((name for name in roles.due if not is_loosely_due(name)), None)
    attempts = roles.attempts or roles.attempts_left or roles.most_attempts
    return [name for name in (attempts, due, roles.taken or roles.lease) if name]


def _is_queued_and_may_fail(roles: Roles) -> bool:
    return bool(roles.failed and roles.created and not time_stems(roles.created).isdisjoint(ENQUEUED))


def is_a_mail_spool(table: Table, roles: Roles) -> bool:
    """Mail that was received has a priority too, so that counts only in a mailer's table."""
    name = plain(table.name)
    is_worked = roles.attempts or ("mailer" in name and table.has("priority"))
    return bool("mail" in name and roles.created and is_worked and has_payload(table.columns))


def signs_in_columns(table: Table, roles: Roles) -> list[Sign]:
    weight, columns = name_weight(table.name), worker_columns(roles)
    signs = [Sign(weight, "it is named like a queue" if weight > 1 else "")]
    if columns:
        signs.append(Sign(len(columns), f"it has a worker's columns ({', '.join(map(identifier, columns))})"))
    has_work = has_payload(table.columns)
    if "backlog" in plain(table.name) and not columns:
        # People keep backlogs too. A program's says what to work on, and nothing of who plans it.
        is_planned = _has(table, _OF_PEOPLE) or any(
            _OF_PLANS.search(plain(n)) for n in (table.name, *table.columns)
        )
        has_work = has_work or _has(table, _TO_FETCH)
        signs.append(Sign(-ENOUGH * (is_planned or not has_work)))
    signs.append(Sign(int(has_work)))
    signs.append(Sign(-ENOUGH * (_has(table, _OF_WAITING_ROOMS) and not (has_work or columns))))
    if _is_queued_and_may_fail(roles):
        signs.append(Sign(2 + _has(table, _TO_FETCH), "its rows are queued and can fail"))
    signs.append(
        Sign(int(is_a_mail_spool(table, roles) and not roles.attempts), "it holds a mailer's messages")
    )
    signs.append(Sign(int(bool(roles.queue)), "it names each row's queue"))
    signs.append(Sign(-int(_has(table, _OF_PEOPLE) and not roles.attempts)))
    # A schedule goes on, where a job ends.
    is_worked = roles.taken or roles.lease or (roles.due and (roles.attempts or roles.done_flag))
    signs.append(Sign(-2 * (_has(table, _OF_SCHEDULES) and not is_worked)))
    # Nobody leases a row that is only kept as a record.
    signs.append(Sign(-2 * (is_a_record(table.name) and not (roles.lease and roles.taken))))
    return signs


def is_indexed_for_workers(inferred: Inferred, facts: Facts) -> bool:
    roles, statuses = inferred.roles, inferred.statuses
    waiting = set(statuses.meaning(Meaning.WAITING)) if statuses else set()
    return any(
        (test.column == roles.status and test.operator == "=" and waiting & set(test.values))
        or (test.column in (roles.done, roles.done_flag, roles.taken) and test.operator in ("null", "="))
        for test in facts.indexed
    )


def _is_for_jobs(table: Table) -> bool:
    return bool(re.search("(job|task)s?$", table.name.lower()))


def _signs_in_statuses(table: Table, roles: Roles, statuses: Statuses) -> list[Sign]:
    meanings, weight, is_for_jobs = (
        set(statuses.meanings.values()),
        name_weight(table.name),
        _is_for_jobs(table),
    )
    has_work = has_payload(table.columns)

    def waits_and(*others: Meaning) -> bool:
        return meanings >= {Meaning.WAITING, *others}

    machines_words = sum(map(is_a_machines, statuses.meanings)) if statuses.has_waiting else 0
    is_run = waits_and(Meaning.RUNNING, Meaning.FAILED) and bool(roles.started and roles.done)
    # Its names may be in any language, so it is known by a status that goes with a time of sending.
    has_document = any(column.type in ("json", "jsonb", "bytea") for column in table.columns.values())
    is_sent = re.search(MESSAGE, plain(table.name)) and has_document and roles.done
    return [
        Sign(waits_and(Meaning.FAILED) * (1 + is_for_jobs)),
        Sign(waits_and(Meaning.RUNNING) and bool(weight and roles.task)),
        Sign(waits_and(Meaning.SUCCEEDED) and bool(roles.attempts)),
        Sign(waits_and(Meaning.SUCCEEDED) and has_work and "webhook" in plain(table.name)),
        Sign(is_for_jobs * (has_work + ("running" in map(plain, statuses.meanings)))),
        Sign(not weight and has_work and bool(roles.taken) and waits_and(Meaning.RUNNING)),
        Sign(min(machines_words, 1) if weight else 2 * (machines_words > 1)),
        Sign(is_run * (2 + 2 * is_a_record(table.name)), "its rows wait, run and can fail"),
        Sign(
            bool(is_sent) * waits_and(Meaning.SUCCEEDED) * (2 - has_work),
            "it holds messages that wait to be sent",
        ),
    ]


def _signs_in_use(table: Table, inferred: Inferred, facts: Facts) -> list[Sign]:
    roles, weight, is_for_jobs = inferred.roles, name_weight(table.name), _is_for_jobs(table)
    has_mark = bool(roles.done or roles.done_flag)
    is_marked = bool(has_mark or inferred.statuses or roles.waiting_flag)
    is_sent_on = is_for_sending(table.name) or "hook" in plain(table.name)
    was_attempted = any(plain(name).startswith("lastattempt") for name in table.columns)
    is_worked = (
        weight > 1
        or facts.is_emptied
        or bool(roles.taken or roles.lease or roles.attempts_left)
        or any(map(is_visibility, roles.due))
        or bool(roles.attempts and any(re.match("next|proxim", plain(name)) for name in roles.due))
        or (is_for_jobs and bool(roles.attempts or was_attempted))
        or (is_for_jobs and bool(roles.task and worker_columns(roles)) and has_payload(table.columns))
        or (is_for_jobs and any("run" in parts(name) for name in roles.due) and has_payload(table.columns))
        or _is_queued_and_may_fail(roles)
        or is_a_mail_spool(table, roles)
    )
    return [
        Sign(3 * (facts.claim is not None), "workers take its rows with SKIP LOCKED"),
        Sign(is_indexed_for_workers(inferred, facts), "an index holds only its unfinished rows"),
        Sign(facts.is_emptied and not is_marked, "most of its rows have been deleted again"),
        Sign(2 * bool(is_for_jobs and has_mark and (roles.started or roles.taken) and not inferred.statuses)),
        Sign(weight > 1 and bool(inferred.entry.due_at or is_marked or is_plainly_a_queue(table.name))),
        Sign(weight == 1 and is_marked and bool(error_column(table)) and not roles.attempts),
        Sign(is_sent_on and has_mark and any("payload" in plain(name) for name in table.columns)),
        # A record of what was sent needs no flag for that.
        Sign(
            2
            * bool(re.search("mail|sms|notif", plain(table.name)) and "sent" in plain(roles.done_flag or ""))
        ),
        Sign(weight > 0 and was_attempted and not roles.attempts),
        # Every row would count as waiting, for which a time and a payload are too little.
        Sign(-(inferred.entry.pending == "true" and not is_worked)),
    ]


def weighed(table: Table, inferred: Inferred, facts: Facts) -> tuple[int, str]:
    """The weight of all signs, and the evidence in words."""
    found = signs_in_columns(table, inferred.roles) + _signs_in_use(table, inferred, facts)
    found += _signs_in_statuses(table, inferred.roles, inferred.statuses) if inferred.statuses else ()
    texts = [sign.text for sign in found if sign.weight > 0 and sign.text]
    return sum(sign.weight for sign in found), "; ".join(
        [*texts, *inferred.evidence]
    ) or "it has a queue's columns"

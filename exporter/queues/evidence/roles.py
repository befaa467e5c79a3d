"""The part that each column would play in a queue, judged by its name and type."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from exporter.queues.catalog import Column
from exporter.queues.declaring import INTEGER, TIME
from exporter.queues.evidence import column_names as known
from exporter.queues.evidence.column_names import (
    attempt_words,
    flag_words,
    last_stems,
    says_time,
    stems_by_words,
    time_stems,
)
from exporter.queues.evidence.conditions import constant
from exporter.queues.evidence.words import name_weight, plain

WORDS = ("text", "varchar", "bpchar")
EPOCH = ("int4", "int8", "numeric", "float8")
_ALSO_COUNTS = (
    "enqueued",
    "queued",
    "scheduled",
    "started",
    "finished",
    "completed",
    "updated",
    "available",
    "visible",
)

Shape = tuple[tuple[str, Column], ...]
_Named = Mapping[str, Collection[str]]
"""Columns, each with the words that it may go by."""


@dataclass(frozen=True, slots=True)
class Roles:
    """Each is a column's name."""

    status: str | None
    due: tuple[str, ...]
    created: str | None
    done: str | None
    done_flag: str | None
    waiting_flag: str | None
    failed: str | None
    """A time or a flag, as are `taken` and `removed`. `taken` may also be the worker's name."""
    success_flag: str | None
    taken: str | None
    started: str | None
    lease: str | None
    removed: tuple[str, ...]
    active_flag: str | None
    attempts: str | None
    most_attempts: str | None
    attempts_left: str | None
    queue: str | None
    task: str | None
    touched: str | None
    delay: str | None
    """How long after `created` the job is due."""
    put_off_until: str | None = None
    """When a job with a status such as 'delayed' is due."""

    @property
    def columns(self) -> set[str]:
        """None of them is a payload."""
        roles = (getattr(self, role) for role in self.__slots__)
        return {name for role in roles for name in (role if isinstance(role, tuple) else [role]) if name}


def is_time(name: str, column: Column) -> bool:
    """A number is taken for a time only if its name says so, since `sent` may as well be a count."""
    if column.type not in EPOCH:
        return column.type in TIME
    if "nextval(" in (column.default or ""):
        return False
    moments = ("created", *(_ALSO_COUNTS if column.type != "int4" else ()))
    is_due = (
        column.type != "int4"
        and plain(name).startswith("next")
        and not time_stems(name).isdisjoint(known.DUE)
    )
    is_prefixed = known.parts(name)[:1] in (("job",), ("task",))
    stems = last_stems(name) if is_prefixed else set()
    return says_time(name) or is_due or not (time_stems(name) | stems).isdisjoint(moments)


def is_loosely_due(name: str) -> bool:
    """A person's to-do has a due date too."""
    return not time_stems(name).isdisjoint(known.LOOSELY_DUE)


def marks_any_end(done: str) -> bool:
    """As `finished_at` does, where `sent_at` marks a success alone."""
    return not time_stems(done).isdisjoint(known.EVEN_IF_FAILED)


def unexplained(columns: Mapping[str, Column], roles: Roles) -> list[str]:
    """Flags and optional times that play no part that we know, and so may play one that we do not."""
    harmless = {*known.CREATED, *known.TOUCHED, *known.DONE, *known.STARTED, *known.TAKEN}
    # With no due time known, a time that the application must give may be that one.
    times = (
        n for n, c in columns.items() if is_time(n, c) and not c.default and (c.nullable or not roles.due)
    )
    marks = (*(name for name, column in columns.items() if column.type == "bool"), *times)
    used = roles.columns
    return [
        n
        for n in marks
        if n not in used and not plain(n).startswith("last") and harmless.isdisjoint(time_stems(n))
    ]


def has_payload(columns: Mapping[str, Column]) -> bool:
    holders = (*WORDS, "json", "jsonb", "bytea", "_text", "oid")
    return any(
        column.type in holders and known.PAYLOAD.search(plain(name)) for name, column in columns.items()
    )


def _all(named: _Named, wanted: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for word in wanted for name, words in named.items() if word in words))


def _first(named: _Named, wanted: Iterable[str]) -> str | None:
    return next(iter(_all(named, wanted)), None)


def _status(columns: Mapping[str, Column]) -> str | None:
    typed = [name for name, c in columns.items() if c.enum_labels or c.type in (*WORDS, *INTEGER)]
    typed.sort(key=lambda name: (name != "status", columns[name].type in INTEGER, len(name)))
    patterns = (known.STATUS, known.OTHER_STATUS)
    named = (name for pattern in patterns for name in typed if pattern.fullmatch(plain(name)))
    # As a number or as free text, a `last_status` is mostly the answer of an HTTP server.
    last = (name for name in typed if plain(name) == "laststatus" and columns[name].enum_labels)
    return next(chain(named, last), None)


def shape_of(columns: Mapping[str, Column]) -> Shape:
    # A serial key's default names its schema, and would make each tenant's table a case of its own.
    return tuple(item for item in columns.items() if item[0] != "id")


def roles_of(table: str, columns: Mapping[str, Column]) -> Roles:
    return _roles(table, shape_of(columns))


@lru_cache(maxsize=32)
def _roles(table: str, items: Shape) -> Roles:
    columns = dict(items)
    # Some schemas start every column with the table's name, as in job_attempts.
    prefix = re.compile(f"^({re.escape(plain(table).removesuffix('s'))}|job|task|is|has|was)")
    names = {name: {plain(name), prefix.sub("", plain(name))} for name in columns}

    def of_type(*types: str) -> dict[str, set[str]]:
        return {name: names[name] for name, column in columns.items() if column.type in types}

    times = {
        name: time_stems(name) | time_stems(prefix.sub("", plain(name)))
        for name, column in columns.items()
        if is_time(name, column)
    }
    # A mark is empty, or 0, until something happens to the row.
    zeroed = {name for name in of_type(*INTEGER) if constant(columns[name].default) == "0"}
    unset = {name for name, column in columns.items() if column.nullable and column.default is None}
    marks = {name: stems for name, stems in times.items() if name in unset or name in zeroed}
    loose = {name: last_stems(name) | stems_by_words(name) for name in times} if name_weight(table) else {}
    loose_marks = {name: stems for name, stems in loose.items() if name in marks}
    numbers = {
        name: words | attempt_words(name) for name, words in of_type(*INTEGER).items() if name not in times
    }
    is_tally = any(word.startswith("total") for name in numbers for word in names[name])
    flags = of_type("bool") | {name: names[name] for name in zeroed if name not in times and not is_tally}
    labels = of_type(*WORDS) | {name: names[name] for name, column in columns.items() if column.enum_labels}
    takers = {
        name: names[name]
        for name in columns
        if (name in unset or constant(columns[name].default) == "")
        and name not in times
        and name not in flags
    }
    status = _status(columns)
    # Elsewhere processed_at may be when the work began.
    ends = ("processed", *known.DONE) if "outbox" in table.lower() or "event_id" in columns else known.DONE
    done, taken = (
        _first(marks, ends) or _first(loose_marks, ends),
        _first(marks, known.TAKEN) or _first(loose_marks, known.TAKEN[:8]),
    )
    done_flag = _first(
        {name: words for name, words in flags.items() if name != status}, (*known.DONE, "status")
    )
    loose_flags = {name: flag_words(name) for name in of_type("bool")} if name_weight(table) else {}
    if not (done_flag or done or status):
        done_flag = _first(loose_flags, known.DONE)
    # To fetch is to claim a job, but to finish with a URL.
    last_steps = {"dequeued", *(["fetched"] if any(plain(name).endswith("url") for name in columns) else [])}
    if taken and last_steps & marks[taken] and not (done or done_flag or status):
        done, taken = taken, None
    due = _all(times, known.DUE) or _all(loose, known.DUE)[:1] or _all(times, known.LOOSELY_DUE)[:1]
    return Roles(
        status=status,
        due=due,
        created=_first(times, (*known.CREATED, "")) or _first(loose, known.CREATED),
        done=done,
        done_flag=done_flag,
        waiting_flag=_first(of_type("bool"), known.WAITING_FLAG)
        or _first(loose_flags, known.WAITING_FLAG[:1]),
        failed=_first(marks, known.FAILED)
        or _first(of_type("bool"), (*known.FAILED, "error"))
        or _first(loose_marks | loose_flags, known.FAILED),
        success_flag=_first(of_type("bool"), ("success", "successful", "succeed", "ok")),
        taken=taken
        or _first(flags, known.TAKEN_FLAG)
        or _first(loose_flags, known.TAKEN_FLAG)
        or _first(takers, known.TAKER),
        started=_first(marks, known.STARTED),
        lease=_first(times, known.LEASE) or _first(loose, known.LEASE),
        removed=_all(marks | flags, known.REMOVED),
        active_flag=_first(of_type("bool"), known.ACTIVE_FLAG),
        attempts=_first(numbers, known.ATTEMPTS),
        most_attempts=_first(numbers, known.MOST_ATTEMPTS),
        attempts_left=_first(numbers, known.ATTEMPTS_LEFT),
        queue=_first(labels | numbers, known.QUEUE),
        task=_first(labels, known.TASK),
        touched=_first(times, known.TOUCHED),
        delay=None if due else _first(of_type(*INTEGER, "interval"), known.DELAY),
    )

"""Writes the times and claims of an entry from the roles of a table's columns."""

import re
from dataclasses import replace
from typing import Any

from exporter.config.model import TIME_UNITS
from exporter.db.quoting import identifier
from exporter.queues.catalog import Table
from exporter.queues.declaring import TIME
from exporter.queues.evidence.facts import Facts
from exporter.queues.evidence.roles import EPOCH, is_time, unexplained
from exporter.queues.evidence.sql import all_of, has_value, is_set
from exporter.queues.evidence.status_reading import read_statuses
from exporter.queues.evidence.statuses import spelled
from exporter.queues.evidence.usage import (
    counts_claims,
    guessed_roles,
    is_a_receipt,
    is_visibility,
    last_attempt,
    may_be_empty,
    roles_by_use,
)
from exporter.queues.evidence.words import Meaning, plain, put_off


class Reader:
    """Notes as it goes what it relied on, and what it is unsure of."""

    def __init__(self, table: Table, facts: Facts, may_guess: bool) -> None:
        self.table, self.facts, self.may_guess = table, facts, may_guess
        self.roles = roles_by_use(table, facts)
        guesses = guessed_roles(table, self.roles, facts) if may_guess else {}
        changes: dict[str, Any] = {
            role: (name, *self.roles.due) if role == "due" else name for role, (name, _) in guesses.items()
        }
        self.counts_down = "attempts_left" in changes
        if self.counts_down:
            changes["attempts"] = None
        roles = replace(self.roles, **changes)
        self.roles = replace(roles, due=tuple(n for n in roles.due if n not in (roles.done, roles.done_flag)))
        self.statuses = read_statuses(table, self.roles, facts, may_guess)
        self.evidence = list(self.statuses.evidence) if self.statuses else []
        self.doubts = list(self.statuses.doubts) if self.statuses else []
        self.doubts += (f"that {identifier(name)} {meaning} is a guess" for name, meaning in guesses.values())
        self.unit = self._time_unit()
        self._put_off = self._place_put_off()
        if self._has_stale_claims():
            self.doubts.append(
                f"jobs that are due later have {identifier(self.roles.taken or '')} set,"
                " so that it alone does not mean running is a guess"
            )

    def _place_put_off(self) -> tuple[str, str] | None:
        """With no due time, a status such as 'delayed' is not ready. Gives its condition and its likely time."""
        roles, statuses = self.roles, self.statuses
        if (
            not statuses
            or roles.due
            or roles.delay
            or not (later := put_off(statuses.meaning(Meaning.WAITING)))
        ):
            return None
        columns = self.table.columns
        times = [name for name in unexplained(columns, roles) if columns[name].type in TIME]
        if self.may_guess and len(times) == 1 and roles.created and not self._is_epoch(roles.created):
            self.doubts.append(f"that {spelled(later)} jobs are due at {identifier(times[0])} is a guess")
            self.roles = replace(roles, put_off_until=times[0])
            return all_of(has_value(self.table, statuses.column, later)), identifier(times[0])
        statuses.meanings |= dict.fromkeys(later, Meaning.ASIDE)
        self.doubts.append(
            f"{spelled(later)} jobs are not counted, as no column is known to say when they are due"
        )
        return None

    def _has_stale_claims(self) -> bool:
        roles = self.roles
        is_by_mark = roles.taken and not (
            roles.lease or is_a_receipt(roles.taken) or self.status(Meaning.RUNNING)
        )
        return bool(
            self.facts.habits.keeps_claims and is_by_mark and roles.due and not is_visibility(roles.due[0])
        )

    def status(self, meaning: Meaning) -> str | None:
        statuses = self.statuses
        return has_value(self.table, statuses.column, statuses.meaning(meaning)) if statuses else None

    def _time_unit(self) -> str | None:
        roles, columns = self.roles, self.table.columns
        times = (*roles.due, roles.created, roles.done, roles.taken, roles.started, roles.lease)
        epochs = [
            name for name in times if name and columns[name].type in EPOCH and is_time(name, columns[name])
        ]
        if not epochs or self.facts.habits.time_unit:
            return self.facts.habits.time_unit if epochs else None
        for name in epochs:
            default = columns[name].default or ""
            if plain(name).endswith(("ms", "millis")) or re.search(r"\b1000\b", default):
                return "milliseconds"
            if columns[name].type == "int4" or ("epoch" in default.lower() and "*" not in default):
                return "seconds"
        self.doubts.append(f"that {identifier(epochs[0])} counts milliseconds is a guess")
        return "milliseconds"

    def _is_epoch(self, name: str) -> bool:
        return self.table.columns[name].type in EPOCH

    def time(self, function: str, *columns: str | None) -> str | None:
        """One of these times, chosen by `coalesce` or `greatest`. Only times of one type can be compared."""
        given = [name for name in columns if name and is_time(name, self.table.columns[name])]
        names = [identifier(name) for name in given if self._is_epoch(name) == self._is_epoch(given[0])]
        return f"{function}({', '.join(names)})" if len(names) > 1 else next(iter(names), None)

    def due_at(self) -> str | None:
        due, roles = self._first_due(), self.roles
        if self._put_off:
            due = "CASE WHEN {} THEN {} ELSE {} END".format(*self._put_off, due)
        if not (roles.lease and self.statuses and self.status(Meaning.RUNNING)):
            return due
        # Where a status says running, a lease on a waiting job is its back-off.
        waiting = self.statuses.meaning(Meaning.WAITING)
        if roles.due and not any(s.is_ever_taken and s.value in waiting for s in self.facts.seen or ()):
            return due
        first = next(iter(roles.due), roles.created)
        if due and first and self._is_epoch(first) == self._is_epoch(roles.lease):
            return f"greatest({due}, {identifier(roles.lease)})"
        self.doubts.append(
            f"a waiting job counts as ready even if its {identifier(roles.lease)} is still to come"
        )
        return due

    def _first_due(self) -> str | None:
        roles, columns = self.roles, self.table.columns
        if roles.delay and roles.created:
            self.doubts.append(f"that a job is due {identifier(roles.delay)} after it was added is a guess")
            is_alike = self._is_epoch(roles.created) or columns[roles.delay].type == "interval"
            delay = identifier(roles.delay) + ("" if is_alike else " * interval '1 s'")
            delay = f"coalesce({delay}, '0')" if columns[roles.delay].nullable else delay
            if not (self._is_epoch(roles.created) and columns[roles.delay].type == "interval"):
                return f"{self.time('coalesce', last_attempt(self.table), roles.created)} + {delay}"
        for name in (name for name in roles.due if plain(name).startswith("last")):
            self.doubts.append(
                f"workers wait for some time after {identifier(name)}, so add that to `due_at`"
            )
        if self.facts.habits.is_due_long_ago:
            return self.time("greatest", *roles.due, roles.created)
        if not all(may_be_empty(columns[name]) for name in roles.due) or roles.due == ("run_at",):
            return self.time("greatest", *roles.due)
        is_plain = len(roles.due) == 1 and columns[roles.due[0]].default is None
        return self.time("coalesce" if is_plain else "greatest", *roles.due, roles.created)

    def _is_to_come(self, time: str) -> str:
        now = f"date_part('epoch', now()) * {TIME_UNITS[self.unit or 'seconds']}"
        return f"{identifier(time)} > {now if self._is_epoch(time) else 'now()'}"

    def held(self) -> str | None:
        """A worker has the row. One whose lease has run out can be taken again."""
        roles = self.roles
        if roles.lease:
            return self._is_to_come(roles.lease)
        if roles.taken and is_a_receipt(roles.taken) and roles.due:
            return all_of(is_set(self.table, roles.taken), self._is_to_come(roles.due[0]))
        if roles.attempts and not roles.taken and counts_claims(roles.attempts, roles.due):
            return all_of(f"{identifier(roles.attempts)} > 0", self._is_to_come(roles.due[0]))
        if roles.taken and self._has_stale_claims():
            taken, due = roles.taken, roles.due[0]
            if is_time(taken, self.table.columns[taken]) and self._is_epoch(taken) == self._is_epoch(due):
                # A claim from before the job was due belongs to an earlier attempt.
                is_stale = f"{identifier(taken)} < {identifier(due)}"
            else:
                is_stale = self._is_to_come(due)
            return all_of(is_set(self.table, taken), f"({is_stale}) IS NOT TRUE")
        mark = roles.taken or (None if self.statuses else roles.started)
        return mark and is_set(self.table, mark)

"""Adds what was read of a table to the facts that are known of it."""

from collections.abc import Sequence
from dataclasses import replace

from exporter.queues.evidence.conditions import Test, tests_in
from exporter.queues.evidence.definitions import Definition
from exporter.queues.evidence.facts import Facts, Habits
from exporter.queues.evidence.looks import Look
from exporter.queues.evidence.words import Meaning, meaning_of

_MOST_VALUES_KEPT = 60


def _may_serve_workers(index: tuple[Test, ...]) -> bool:
    """One that holds finished or only failed jobs is for clean-up, or for a person's list."""
    meanings = {meaning_of(value) for test in index if test.operator == "=" for value in test.values}
    return Meaning.SUCCEEDED not in meanings and meanings != {Meaning.FAILED}


def with_definitions(facts: Facts, rows: Sequence[Definition]) -> Facts:
    def tests(kind: str) -> tuple[Test, ...]:
        found = (tests_in(row.text or "") for row in rows if row.kind == kind)
        return tuple(test for its in found if kind == "check" or _may_serve_workers(its) for test in its)

    def by_column(kind: str) -> tuple[tuple[str, str], ...]:
        return tuple((row.column, row.text) for row in rows if row.kind == kind and row.column and row.text)

    return replace(
        facts,
        checked=tests("check"),
        indexed=tests("index"),
        comments=by_column("comment"),
        first_labels=by_column("label"),
    )


def _joined(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({*old, *new}))


def _learned(old: Habits, new: Habits) -> Habits:
    """What one row proves stays true when that row has gone."""
    return replace(
        new,
        time_unit=new.time_unit or old.time_unit,
        always_set=new.always_set or old.always_set,
        ahead=_joined(old.ahead, new.ahead),
        ends_with_errors=old.ends_with_errors or new.ends_with_errors,
        fails_by_flag=old.fails_by_flag or new.fails_by_flag,
        times_attempts=old.times_attempts or new.times_attempts,
        retries_failures=old.retries_failures or new.retries_failures,
        is_due_long_ago=old.is_due_long_ago or new.is_due_long_ago,
        keeps_claims=old.keeps_claims or new.keeps_claims,
    )


def with_look(facts: Facts, look: Look) -> Facts:
    """A word that we understand is kept when its last row goes, so that the layout holds still."""
    values = {seen.value: seen for seen in look.seen}
    for old in (seen for seen in facts.seen or () if seen.value and meaning_of(seen.value)):
        new = values.get(old.value, old)
        values[old.value] = old._replace(
            is_due_again=new.is_due_again,
            is_partly_spent=new.is_partly_spent,
            is_spent=old.is_spent or new.is_spent,
            is_ever_taken=old.is_ever_taken or new.is_ever_taken,
            is_ever_tried=old.is_ever_tried or new.is_ever_tried,
            has_errors=old.has_errors and new.has_errors,
            ever_set_times=_joined(old.ever_set_times, new.ever_set_times),
        )
    return replace(
        facts,
        seen=tuple(sorted(list(values.values())[:_MOST_VALUES_KEPT], key=lambda each: each.value or "")),
        habits=_learned(facts.habits, look.habits),
    )

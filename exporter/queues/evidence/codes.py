"""Guesses what a status means where it is a number, a letter or a word that we do not know."""

import re
from collections.abc import Mapping, Sequence

from exporter.queues.catalog import Table
from exporter.queues.evidence.facts import Seen
from exporter.queues.evidence.roles import Roles, marks_any_end
from exporter.queues.evidence.words import Meaning, is_for_sending, likely_meaning_of

_LIFE = (Meaning.WAITING, Meaning.RUNNING, Meaning.SUCCEEDED, Meaning.FAILED, Meaning.CANCELLED)
_LETTERS = {
    Meaning.WAITING: "NQWP",
    Meaning.FAILED: "FE",
    Meaning.SUCCEEDED: "YSDC",
    Meaning.RUNNING: "RIP",
}


def guessed_meanings(
    table: Table,
    roles: Roles,
    values: Sequence[str],
    known: Mapping[str, Meaning],
    seen: Mapping[str | None, Seen],
    first_declared: str | None,
) -> dict[str, Meaning]:
    """By a part of the word, then by the marks on its rows, and then by the usual numbering."""
    numbers = sorted((value for value in values if re.fullmatch("-?[0-9]+", value)), key=int)
    guessed = {v: likely for v in values if v not in known and (likely := likely_meaning_of(v))}

    def code_of(meaning: Meaning) -> str | None:
        return next((value for value, its in (*known.items(), *guessed.items()) if its is meaning), None)

    def place(meaning: Meaning, fitting: Sequence[str]) -> None:
        free = [value for value in fitting if value not in known and value not in guessed]
        if free and code_of(meaning) is None:
            guessed[free[0]] = meaning

    def place_all(meaning: Meaning, fitting: Sequence[str]) -> None:
        guessed.update({value: meaning for value in fitting if value not in known and value not in guessed})

    rows = [(value, seen[value]) for value in numbers or values if value in seen]
    unmarked = [
        value for value, marks in rows if not (marks.is_taken or marks.is_done or marks.is_tried_often)
    ]
    held = [value for value, marks in rows if marks.is_taken and not marks.is_done]
    place(Meaning.FAILED, [value for value in numbers if int(value) < 0])
    common = [value for value, marks in rows if marks.is_commonest and not marks.has_errors]
    place(Meaning.SUCCEEDED, [value for value in common if seen[value].is_done or value == "0"])
    place(Meaning.WAITING, [value for value, marks in rows if marks.is_ever_put_off and not marks.is_taken])
    place(Meaning.WAITING, [value for value in unmarked if value in ("0", "1", "10")])
    for meaning, letters in _LETTERS.items():
        place(meaning, [letter for letter in letters if letter in values])
    place_all(Meaning.WAITING, [v for v, marks in rows if marks.is_due_again and v not in held])
    place(Meaning.FAILED, [value for value, marks in reversed(rows) if marks.is_tried_often])
    place(Meaning.FAILED, [value for value, marks in reversed(rows) if marks.has_errors])
    place(Meaning.RUNNING, held)
    if any(marks.is_taken and marks.is_done for _, marks in rows):
        place(
            Meaning.CANCELLED, [value for value, marks in rows if marks.is_done and not marks.is_ever_taken]
        )
    ended = [value for value, marks in rows if marks.is_done and value not in guessed]
    if len(ended) == 1 or not (roles.done and marks_any_end(roles.done)):
        place(Meaning.SUCCEEDED, ended)
    if not numbers:
        # While no job waits, no row has the status of a new one.
        if (
            roles.done
            and first_declared
            and (first_declared in unmarked or (ended and first_declared not in seen))
        ):
            place(Meaning.WAITING, [first_declared])
        place_all(Meaning.RUNNING, [value for value in held if not seen[value].is_at_rest])
        place_all(Meaning.FAILED, [value for value, marks in rows if marks.is_done and marks.has_errors])
        place(Meaning.WAITING, unmarked if roles.done or roles.taken or roles.started else ())
        return guessed
    # Codes are mostly numbered in the order of a job's life, and most kept rows have succeeded.
    life = [value for value in numbers if int(value) >= 0]
    if not (roles.done or roles.done_flag):
        is_last_a_failure = code_of(Meaning.FAILED) == life[-1] if life else False
        is_deleted = len(life) <= 3 and is_last_a_failure and not is_for_sending(table.name)
        has_grown = len(life) > 2 or is_for_sending(table.name)
        place(
            Meaning.SUCCEEDED,
            [
                v
                for v in common
                if (has_grown or seen[v].is_at_rest) and (seen[v].is_ever_old or not is_deleted)
            ],
        )
    if code_of(Meaning.SUCCEEDED) is None:
        is_never_running = len(life) <= 3 and is_for_sending(table.name)
        stages = [each for each in _LIFE if each is not Meaning.RUNNING or not is_never_running]
        for value, meaning in zip(life, stages, strict=False):
            place(meaning, [value])
    if (succeeded := code_of(Meaning.SUCCEEDED)) in life:
        place(Meaning.FAILED, [v for v in life if v in ended and v != succeeded])
        place(Meaning.RUNNING, life[: life.index(succeeded)])
        if code_of(Meaning.FAILED):
            place(Meaning.RUNNING, [v for v, marks in rows if not (marks.is_at_rest or marks.is_done)])
        place(Meaning.FAILED, [*life[life.index(succeeded) :], *life])
    place_all(Meaning.WAITING, [v for v, m in rows if m.is_ever_tried and not (m.is_taken or m.is_done)])
    return guessed

"""Works out what each value of a status column means."""

import re
from collections.abc import Iterator

from exporter.db.quoting import identifier, literal
from exporter.queues.catalog import Table
from exporter.queues.evidence import placing
from exporter.queues.evidence.codes import guessed_meanings
from exporter.queues.evidence.conditions import constant, values_of
from exporter.queues.evidence.facts import OTHER_TEXT, Facts
from exporter.queues.evidence.roles import Roles
from exporter.queues.evidence.statuses import Statuses, spelled
from exporter.queues.evidence.words import (
    Meaning,
    meaning_of,
)

_MOST_CODES = 9
_CODE_FIRST = re.compile(
    r"(?<![\w-])'?(-?[0-9]+|[A-Z])'?(?:\s*[-:=\uff1a]>?\s*|\s+|(?=[^\x00-\x7f]))([^\W\d]+(?:[ -][a-z]+)?)"
)
_WORD_FIRST = re.compile(r"([^\W\d]+)\s*[(=:]\s*(-?[0-9]+)")


def _explained(comment: str) -> Iterator[tuple[str, Meaning]]:
    """From a comment such as `0 = pending, 1 = in progress`."""
    word_first = [(code, word) for word, code in _WORD_FIRST.findall(comment)]
    code_first = _CODE_FIRST.findall(comment)
    for code, words in word_first if len(word_first) >= max(2, len(code_first)) else code_first:
        if meaning := meaning_of(words) or meaning_of(words.split()[0]):
            yield code, meaning


def read_statuses(table: Table, roles: Roles, facts: Facts, may_guess: bool) -> Statuses | None:
    """Guesses are for candidates, which a person checks."""
    if not roles.status:
        return None
    name, column = identifier(roles.status), table.columns[roles.status]
    allowed = tuple(sorted(column.enum_labels)) or values_of(roles.status, facts.checked)
    default, indexed = constant(column.default), values_of(roles.status, facts.indexed)
    seen = {
        each.value: each._replace(is_done=each.is_done or roles.done in each.set_times)
        for each in facts.seen or ()
    }
    first = dict(facts.first_labels).get(roles.status) or next(iter(allowed), None)
    in_use = [value for value in seen if value is not None and value != OTHER_TEXT]
    is_free_text = OTHER_TEXT in seen or len(in_use) > _MOST_CODES
    if is_free_text and not (allowed or default or any(map(meaning_of, in_use))):
        # A column called `state` may hold a job's own data.
        return None
    explained = dict(_explained(dict(facts.comments).get(roles.status, "")))
    found = Statuses(roles.status, is_closed=bool(allowed), is_barred=bool(allowed) or default is not None)
    for text, named in (
        (f"new rows have {name} = {{}}", () if default is None else (default,)),
        (f"{name} may be {{}}", allowed),
        (f"an index holds the rows whose {name} is {{}}", indexed),
        (f"the comment on {name} explains {{}}", tuple(explained)),
        (f"rows have {name} {{}}", () if allowed else tuple(in_use)),
    ):
        if named:
            found.evidence.append(spelled(named).join(text.rsplit("{}", 1)))

    stated = [*([] if default is None else [default]), *indexed, *allowed, *in_use]
    values = list(dict.fromkeys([*stated, *(() if allowed else explained)]))
    found.meanings = {
        value: meaning for value in values if (meaning := explained.get(value) or meaning_of(value))
    }
    placing.place_waiting(found, table, default, indexed, seen, may_guess)
    placing.place_ends(found, seen, may_guess)
    placing.place_handed_over(found, table, (*indexed, default), seen, may_guess)
    placing.place_claimed(found, seen, may_guess)
    for value in values:
        if value not in found.meanings and value in seen and seen[value].is_failed:
            found.meanings[value] = Meaning.FAILED
    if may_guess and (guessed := guessed_meanings(table, roles, values, found.meanings, seen, first)):
        found.meanings |= guessed
        listed = (f"{literal(value)} is {meaning.name.lower()}" for value, meaning in guessed.items())
        found.doubts.append(f"that {', '.join(listed)} is a guess")
    placing.place_retries(found, roles, indexed, seen, may_guess)
    for value in values:
        if value not in found.meanings and value in seen and seen[value].is_done:
            found.meanings[value] = Meaning.ASIDE
            found.doubts.append(f"{literal(value)} jobs have ended, and are not counted as failed")
    found.unplaced = [value for value in seen if value not in found.meanings]
    found.unknown = [*found.unplaced, *(v for v in allowed if v not in found.meanings and v not in seen)]
    return found

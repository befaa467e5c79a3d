"""Settles the words whose meaning depends on the words beside them, or on their rows."""

from exporter.db.quoting import literal
from exporter.queues.catalog import Table
from exporter.queues.evidence.facts import Seen
from exporter.queues.evidence.roles import Roles
from exporter.queues.evidence.statuses import Statuses, spelled
from exporter.queues.evidence.words import (
    Meaning,
    is_a_retry,
    is_for_good,
    is_for_sending,
    is_handed_over,
    is_perhaps_not_yet,
    is_unreleased,
    may_be_a_failure,
)


def place_waiting(
    found: Statuses,
    table: Table,
    default: str | None,
    indexed: tuple[str, ...],
    seen: dict[str | None, Seen],
    may_guess: bool,
) -> None:
    meanings = found.meanings
    first = [default] if default is not None else list(indexed[: len(indexed) == 1])
    for value in first:
        is_only_start = (
            meanings.get(value) is Meaning.ASIDE and not is_unreleased(value) and not found.has_waiting
        )
        is_unknown = value not in meanings or (is_only_start and Meaning.FAILED in meanings.values())
        if is_unknown and not (value in seen and seen[value].is_done):
            meanings[value] = Meaning.WAITING
    waiting = [value for value in found.meaning(Meaning.WAITING) if not is_a_retry(value)]
    if not waiting and may_guess and "outbox" in table.name.lower():
        # Saga outboxes call a message that was only written STARTED.
        for value in (value for value in meanings if value.lower() == "started"):
            meanings[value] = Meaning.WAITING
            found.doubts.append(f"that {literal(value)} means waiting is a guess")
    running = found.meaning(Meaning.RUNNING)
    if may_guess and not waiting and default and default in running and len(running) > 1:
        meanings[default] = Meaning.WAITING
        found.doubts.append(f"that {literal(default)} means waiting is a guess, as new rows have it")
    unsure = [value for value in waiting if is_perhaps_not_yet(value) and value not in indexed]
    if len(waiting) > 1 and unsure and set(waiting) & set(indexed):
        for value in unsure:
            del meanings[value]
    elif len(waiting) > 1 and unsure:
        found.doubts.append(f"it takes {spelled(waiting)} all for jobs that workers can take")


def place_handed_over(
    found: Statuses, table: Table, new: tuple[str | None, ...], seen: dict[str | None, Seen], may_guess: bool
) -> None:
    """As 'queued' is after 'pending' in an outbox, and 'sent' before 'completed' among tasks."""
    for meaning in (Meaning.WAITING, Meaning.SUCCEEDED):
        words = [value for value in found.meaning(meaning) if not is_a_retry(value)]
        handed = [value for value in words if is_handed_over(value) and value not in new]
        if meaning is Meaning.WAITING and any(value in seen and seen[value].is_as_added for value in handed):
            # To hand a job over is to change its row, so here the words come in the other order.
            handed = [v for v in words if v in seen and not seen[v].is_as_added and v not in new]
        others = [
            value for value in words if value not in handed and value.lower() not in ("scheduled", "delayed")
        ]
        is_sent_for_good = meaning is Meaning.SUCCEEDED and is_for_sending(table.name)
        if handed and others and not (is_sent_for_good or found.meaning(Meaning.RUNNING)):
            found.doubts.append(f"that {spelled(handed)} means a job is with its worker is a guess")
            found.meanings |= dict.fromkeys(handed if may_guess else (), Meaning.RUNNING)


def place_ends(found: Statuses, seen: dict[str | None, Seen], may_guess: bool) -> None:
    """Some words mean the end of a job only beside others."""
    words = {value.lower(): value for value in found.meanings}
    if "rejected" in words and words.keys() & {"resolved", "consumed"} and not found.meaning(Meaning.FAILED):
        found.meanings[words["rejected"]] = Meaning.FAILED
    if (
        "dequeued" in words
        and len(found.meaning(Meaning.RUNNING)) > 1
        and not found.meaning(Meaning.SUCCEEDED)
    ):
        found.meanings[words["dequeued"]] = Meaning.SUCCEEDED
    ends = [seen[v] for v in found.meaning(Meaning.CANCELLED) if v in seen and may_be_a_failure(v)]
    ends = [each for each in ends if each.has_errors or each.is_tried_often]
    ends += (seen[v] for v in found.meaning(Meaning.BLOCKED) if v in seen and seen[v].has_errors)
    if failures := [each.value for each in ends if each.value]:
        found.doubts.append(f"that {spelled(failures)} jobs have failed is a guess from their rows")
        found.meanings |= dict.fromkeys(failures if may_guess else (), Meaning.FAILED)


def place_claimed(found: Statuses, seen: dict[str | None, Seen], may_guess: bool) -> None:
    """To some workers 'scheduled' or 'queued' means that one of them has the job."""
    waiting = [
        seen[value] for value in found.meaning(Meaning.WAITING) if value in seen and not is_a_retry(value)
    ]
    claimed = [each.value for each in waiting if each.value and each.is_taken and not each.is_due_again]
    # A job that goes back to waiting may keep its mark.
    has_no_word = not found.meaning(Meaning.RUNNING)
    if claimed and any(not (each.is_taken if has_no_word else each.is_ever_taken) for each in waiting):
        found.doubts.append(
            f"that {spelled(claimed)} means a job is with its worker is a guess from its marks"
        )
        found.meanings |= dict.fromkeys(claimed if may_guess else (), Meaning.RUNNING)


def place_retries(
    found: Statuses, roles: Roles, indexed: tuple[str, ...], seen: dict[str | None, Seen], may_guess: bool
) -> None:
    """Beside a word such as `dead`, or in the workers' index, `failed` is not the end."""
    failures = found.meaning(Meaning.FAILED)
    passing = [value for value in failures if not is_for_good(value)]
    if set(found.meaning(Meaning.WAITING)) & set(indexed):
        found.retried = [value for value in passing if value in indexed]
    has_word_for_retry = any(map(is_a_retry, found.meaning(Meaning.WAITING)))
    # Where a job that is to be tried again goes back to waiting, one that failed early did so for good.
    goes_back = any(seen[value].is_ever_tried for value in found.meaning(Meaning.WAITING) if value in seen)
    partly_spent = [v for v in passing if v in seen and seen[v].is_partly_spent and not goes_back]
    found.due_again = [value for value in passing if value in seen and seen[value].is_due_again]
    if not found.retried and found.due_again:
        found.retried = found.due_again if may_guess else []
        found.doubts.append(
            f"that workers take {spelled(found.due_again)} jobs again is a guess from their times"
        )
    elif not found.retried and partly_spent and not has_word_for_retry:
        found.retried = partly_spent if may_guess else []
        found.doubts.append(
            f"that workers take {spelled(partly_spent)} jobs again up to their limit is a guess"
        )
    elif not found.retried and passing and passing != failures and roles.attempts and not has_word_for_retry:
        found.retried = passing if may_guess else []
        found.doubts.append(f"that workers take {spelled(passing)} jobs again is a guess")
    elif (
        not found.retried
        and passing
        and not has_word_for_retry
        and any("retr" in n.lower() for n in roles.due)
    ):
        found.doubts.append(f"it takes {spelled(passing)} to be final, though workers may retry such jobs")

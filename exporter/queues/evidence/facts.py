"""What is known of a table beyond its columns."""

from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.queues.evidence.conditions import Test

OTHER_TEXT = "(other text)"
"""Stands for every value that is no short word or number, and is therefore not fetched."""


class Seen(NamedTuple):
    """A status value in use, and the marks that all of its rows have."""

    value: str | None
    is_done: bool = False
    is_failed: bool = False
    is_taken: bool = False
    is_tried_often: bool = False
    is_due_again: bool = False
    """This, `is_spent` and those with "ever" in their name are true of some of its rows."""
    is_spent: bool = False
    """It has had all the attempts that its own limit allows."""
    is_partly_spent: bool = False
    """Some of its rows have had all their attempts, and others only a part of them."""
    is_ever_taken: bool = False
    """Some of its rows have a claim mark or a lease."""
    has_errors: bool = False
    is_commonest: bool = False
    """Among codes, the one that most rows have, leaving out the lowest unless that is bygone."""
    is_bygone: bool = False
    """All of its rows are older than any other row, so it is not that of new jobs."""
    is_at_rest: bool = False
    """By their times, nothing has happened to its rows for an hour."""
    is_as_added: bool = False
    """By their times, nothing has happened to its newest rows since they were added."""
    is_ever_old: bool = False
    """Some of its rows became due over an hour ago."""
    is_ever_tried: bool = False
    """Some of its rows have had more attempts than a new job has."""
    is_ever_put_off: bool = False
    """Some of its rows have had no attempt, and are due later."""
    set_times: tuple[str, ...] = ()
    """The times that all of its rows have."""
    ever_set_times: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Habits:
    """How its workers treat its rows, going by a sample of them."""

    time_unit: str | None = None
    """Going by the size of its epoch times."""
    counts_down: bool = False
    """Going by the rows, its count of attempts is of those that are left."""
    fewest_attempts: int | None = None
    stops_at: int | None = None
    """The highest count of attempts, where unfinished rows have come to rest at it."""
    is_limit_passed: bool = False
    """Workers have gone on to later jobs, past rows at that count which nothing else marks as failed."""
    ends_with_errors: bool = False
    """Some finished rows have an error, and no attempt came before their last or none was left."""
    fails_by_flag: bool = False
    """Its flag for done is on finished rows, and without their time on rows that have an error or no attempt left."""
    times_attempts: bool = False
    """Its time for done is beside the flag on some rows, and on others that lack the flag."""
    rests_with_errors: bool = False
    """Workers have gone on to later jobs, past every unfinished row that has an error."""
    outlasts_limit: bool = False
    """Rows that have reached their own limit are due again, and none rests there."""
    retries_failures: bool = False
    """Its mark for a failure is on rows that are due again, as well as on finished ones."""
    is_due_long_ago: bool = False
    """Some unfinished row is due at a time that only stands for "at once", such as 1970."""
    always_set: tuple[str, ...] = ()
    """The times that every row has."""
    ahead: tuple[str, ...] = ()
    """The times that were still to come in some row that waits."""
    set_when_old: str | None = None
    """The one optional time with an unknown name that the older rows have and the newest lack."""
    keeps_claims: bool = False
    """Some unfinished row had a claim mark beside a due time that was still to come."""


@dataclass(frozen=True, slots=True)
class Facts:
    checked: tuple[Test, ...] = ()
    """From CHECK constraints on one column."""
    indexed: tuple[Test, ...] = ()
    """From the predicates of partial indexes that are not unique."""
    comments: tuple[tuple[str, str], ...] = ()
    first_labels: tuple[tuple[str, str], ...] = ()
    """Each enum column, with the label that was declared first."""
    claim: tuple[Test, ...] | None = None
    """The conditions of a statement that takes its rows with SKIP LOCKED."""
    seen: tuple[Seen, ...] | None = None
    """None where its rows were not looked at."""
    habits: Habits = field(default_factory=Habits)
    is_emptied: bool = False
    """Most of the rows that were inserted have been deleted."""
    is_published: bool = False
    """A publication names it, for logical replication."""
    may_be_streamed: bool = False
    """Its database has a publication, as Debezium makes one."""
    is_open: bool = True
    """Our role may use its schema, and no row security applies."""

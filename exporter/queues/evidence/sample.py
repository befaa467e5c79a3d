"""A sample of a table's rows, and what it shows about each status."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from exporter.config.model import TIME_UNITS
from exporter.queues.evidence.facts import Seen
from exporter.queues.evidence.words import Meaning, meaning_of

_MOST_VALUES = 30
_AN_HOUR = 3600
_LONG_AGO = 5 * 365 * 86400
_ENDED = (Meaning.SUCCEEDED, Meaning.CANCELLED, Meaning.RUNNING)


class Group(NamedTuple):
    """Rows with the same status, attempts and marks. Each time is their latest, as a number since 1970."""

    value: str | None
    attempts: int = 0
    is_done: bool = False
    is_failed: bool = False
    is_taken: bool = False
    has_error: bool = False
    has_done_flag: bool = False
    is_spent: bool = False
    rows: int = 0
    due: float | None = None
    since: float | None = None
    epoch: float | None = None
    now: float = 1
    earliest: float | None = None
    """Where `since` is the latest."""
    touched: float | None = None
    set_times: tuple[str, ...] = ()
    later_times: tuple[str, ...] = ()

    @property
    def is_past_waiting(self) -> bool:
        return self.is_done or meaning_of(self.value or "") in _ENDED

    @property
    def is_failure(self) -> bool:
        return self.is_failed or meaning_of(self.value or "") is Meaning.FAILED

    def unit_of(self, time: float | None) -> str | None:
        """The one that puts it within about 20 years of now."""
        return next(
            (unit for unit, per in TIME_UNITS.items() if 0.6 < (time or 0) / per / self.now < 1.4), None
        )

    def _age_of(self, time: float | None) -> float:
        return 0 if time is None else self.now - time / TIME_UNITS[self.unit_of(self.epoch) or "seconds"]

    @property
    def is_due_long_ago(self) -> bool:
        return self._age_of(self.earliest) > _LONG_AGO

    @property
    def has_old_rows(self) -> bool:
        return self._age_of(self.earliest) > _AN_HOUR

    @property
    def is_at_rest(self) -> bool:
        return self._age_of(max(filter(None, (self.since, self.touched)), default=None)) > _AN_HOUR

    @property
    def is_as_added(self) -> bool:
        return bool(self.touched and self.since and not self.due and abs(self.touched - self.since) < 1)

    @property
    def is_due_later(self) -> bool:
        unit = self.unit_of(self.due)
        return bool(unit and self.due and self.due / TIME_UNITS[unit] > self.now)


def times_of(groups: Sequence[Group], combine: Callable[..., set[str]]) -> tuple[str, ...]:
    sets = [set(group.set_times) for group in groups if group.rows]
    return tuple(sorted(combine(*sets))) if sets else ()


def _seen(groups: Sequence[Group], everything: Sequence[Group], stops_at: int | None) -> Seen:
    has_attempts = any(group.attempts for group in everything)
    fewest = min(group.attempts for group in everything)
    spent = [group for group in groups if group.is_spent or group.attempts == stops_at]
    # A count of retries is still 0 after the first failure.
    tried = [g for g in groups if (g.attempts or g.is_failure or not has_attempts) and not g.is_spent]
    others = [group.earliest for group in everything if group.value != groups[0].value and group.earliest]
    return Seen(
        groups[0].value,
        is_done=all(group.is_done for group in groups),
        is_failed=all(group.is_failed for group in groups),
        is_taken=all(group.is_taken for group in groups),
        is_tried_often=all(group.attempts > 1 for group in groups),
        is_due_again=any(group.is_due_later for group in tried),
        is_partly_spent=bool(spent) and any(group not in spent for group in tried),
        is_spent=any(group.is_spent and not group.is_taken for group in groups),
        is_ever_taken=any(group.is_taken for group in groups),
        has_errors=all(group.has_error for group in groups),
        is_bygone=bool(others) and all((group.since or math.inf) < min(others) for group in groups),
        is_at_rest=all(group.is_at_rest for group in groups),
        is_as_added=all(group.is_as_added for group in groups),
        is_ever_old=any(group.has_old_rows for group in groups),
        is_ever_tried=any(group.attempts > fewest for group in groups),
        is_ever_put_off=any(group.is_due_later and group.attempts == fewest for group in groups),
        set_times=times_of(groups, set.intersection),
        ever_set_times=times_of(groups, set.union),
    )


def statuses_in(groups: Sequence[Group], stops_at: int | None) -> list[Seen]:
    by_value: dict[str | None, list[Group]] = defaultdict(list)
    for group in groups:
        by_value[group.value].append(group)
    seen = {value: _seen(its, groups, stops_at) for value, its in list(by_value.items())[:_MOST_VALUES]}
    codes = sorted((value for value in seen if value and value.isdecimal()), key=int)
    ends = [code for code in codes if code != codes[0] or seen[code].is_bygone]
    sizes = {code: sum(group.rows for group in by_value[code]) for code in ends}
    commonest = [code for code, size in sizes.items() if size == max(sizes.values())]
    return [each._replace(is_commonest=commonest == [value]) for value, each in seen.items()]

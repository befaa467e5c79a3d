"""What a sample of rows shows about how the workers use a table's attempts, marks and times."""

import math
from collections.abc import Sequence

from exporter.queues.evidence.facts import Habits
from exporter.queues.evidence.sample import Group, times_of

_LIMITS = range(3, 31)
_USUAL_LIMITS = (3, 5, 10, 20, 25)


def _counts_down(groups: Sequence[Group]) -> bool:
    """The rows at 0 are the old ones, and those that have just become due have several."""
    due = [group for group in groups if group.since and not (group.is_due_later or group.is_done)]
    newest = max(due, key=lambda group: (group.since, -group.attempts), default=None)
    common = max(groups, key=lambda group: (group.rows, -group.attempts), default=None)
    return bool(newest and common and newest.attempts > 1 and common.attempts > 1)


def _limit(groups: Sequence[Group]) -> tuple[int | None, bool]:
    """The count of attempts at which rows rest, and whether workers have gone past some that seem to wait."""
    highest = max((group.attempts for group in groups), default=0)
    due = [group for group in groups if not group.is_due_later]
    resting = [g for g in due if g.attempts == highest and (g.is_failure or not g.is_past_waiting)]
    rested = max((max(group.since or 0, group.touched or 0) for group in resting), default=math.inf)
    later = [group for group in due if group.attempts < highest and (group.since or 0) >= rested]
    if highest not in _LIMITS or not later:
        return None, False
    is_passed = any(group.is_past_waiting or group.is_taken for group in later)
    # Else it may as well be one job that is still being tried.
    is_overtaken = any(group.attempts for group in later)
    is_likely = is_passed or is_overtaken or highest in _USUAL_LIMITS or sum(g.rows for g in resting) > 1
    return highest if is_likely else None, is_passed and not all(group.is_failure for group in resting)


def _rest_with_errors(groups: Sequence[Group]) -> bool:
    erred = [group for group in groups if group.has_error and not group.is_done]
    worked = [g.since or 0 for g in groups if (g.is_done or g.is_taken) and not g.has_error]
    rested = max((max(group.since or math.inf, group.touched or 0) for group in erred), default=math.inf)
    return rested < max(worked, default=0)


def _keep_claims(groups: Sequence[Group]) -> bool:
    """Where workers clear their mark, one beside a later due time is a claim that moved that time."""
    unfinished = [group for group in groups if not group.is_past_waiting]
    is_cleared = any(group.attempts and group.is_due_later and not group.is_taken for group in unfinished)
    return any(group.is_taken and group.is_due_later for group in unfinished) and (
        not is_cleared or _counts_down(groups)
    )


def _set_when_old(groups: Sequence[Group], odd_times: Sequence[str]) -> str | None:
    """Where no row lacks it, all may have been sent."""
    fitting, everywhere = [], []
    for name in {name for group in groups for name in group.set_times if name in odd_times}:
        having = [group for group in groups if name in group.set_times]
        lacking = [group for group in groups if name not in group.set_times]
        if not lacking:
            everywhere.append(name)
            continue
        newest_lack = max(g.since or 0 for g in lacking) > max(g.since or 0 for g in having)
        oldest_have = min(g.earliest or 0 for g in having) < min(g.earliest or 0 for g in lacking)
        # A row that could never be sent may be the oldest of all.
        most_have = sum(g.rows for g in having) > sum(g.rows for g in lacking)
        if newest_lack and (oldest_have or most_have):
            fitting.append(name)
    found = fitting or everywhere
    return found[0] if len(found) == 1 else None


def habits_in(groups: Sequence[Group], odd_times: Sequence[str]) -> Habits:
    stops_at, is_limit_passed = _limit(groups)
    unfinished = [group for group in groups if not group.is_past_waiting]
    finished = [group for group in groups if group.is_done]
    spent = [group for group in unfinished if group.is_spent and not (group.is_taken or group.is_failure)]
    has_attempts = any(group.attempts for group in groups)
    has_both_marks = any(group.has_done_flag for group in finished)
    flagged = [group for group in groups if group.has_done_flag and not group.is_done]
    return Habits(
        time_unit=next(filter(None, (group.unit_of(group.epoch) for group in groups)), None),
        counts_down=_counts_down(groups),
        fewest_attempts=min((group.attempts for group in groups if group.rows), default=None),
        stops_at=stops_at,
        is_limit_passed=is_limit_passed,
        ends_with_errors=any(group.has_error and (group.is_spent or not has_attempts) for group in finished),
        fails_by_flag=has_both_marks and any(group.has_error or group.is_spent for group in flagged),
        times_attempts=has_both_marks and not all(group.has_done_flag for group in finished),
        rests_with_errors=_rest_with_errors(groups),
        outlasts_limit=bool(spent) and all(group.later_times for group in spent),
        retries_failures=any(group.is_failed for group in finished)
        and any(group.is_failed and group.is_due_later for group in unfinished),
        is_due_long_ago=any(group.is_due_long_ago for group in unfinished),
        always_set=times_of(groups, set.intersection),
        ahead=tuple(
            sorted({name for group in unfinished if not group.is_taken for name in group.later_times})
        ),
        set_when_old=_set_when_old([group for group in groups if group.rows], odd_times),
        keeps_claims=_keep_claims(groups),
    )

"""The check of jobs that keep failing."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from exporter.alerting.thresholds import Limits
from exporter.checks.findings import Finding, Remedy, Severity, watch_decides
from exporter.checks.movement import MEND_THE_JOBS
from exporter.checks.queue_view import QueueView, jobs_in
from exporter.checks.watch import Series, Watch, latest, span
from exporter.collectors.flow.report import Attempts, failures_among
from exporter.queues.history import Event
from exporter.queues.layout import WAITING, State
from exporter.text import duration

_LEFT_BY_FAILURES = (State.RETRYING, State.FAILED)
_RECENT_SECONDS = 60
_SLOW_QUEUE_SECONDS = 180
_MOST_TASKS_NAMED = 3


class Tried(NamedTuple):
    """Running totals."""

    failures: float
    attempts: float


class Failing(NamedTuple):
    failures: float
    share: float
    seconds: float
    """From the first of those failures to the last."""


def _tried(attempts: Attempts) -> Tried:
    return Tried(failures_among(attempts), sum(attempts.values()) - attempts.get(Event.CANCELLED, 0))


def _share(first: Tried, last: Tried) -> float:
    failures = last.failures - first.failures
    return failures / max(1, failures, last.attempts - first.attempts)


def _failing(series: Series[Tried], share: float, least: float) -> Failing | None:
    """Where more than that share fails now: the stretch, back from now, in which it has."""
    recent = latest(series, _RECENT_SECONDS)
    if recent and recent[0][1] == recent[-1][1]:
        recent = latest(series, _SLOW_QUEUE_SECONDS)
    if not recent or _share(recent[0][1], recent[-1][1]) <= share:
        return None
    last = series[-1][1]
    stretch = series[next(index for index, (_, tried) in enumerate(series) if _share(tried, last) > share) :]
    failing = [(before, after) for before, after in pairwise(stretch) if _share(before[1], after[1]) > share]
    if not failing or (failures := last.failures - failing[0][0][1].failures) < least:
        return None
    return Failing(failures, _share(recent[0][1], last), failing[-1][1][0] - failing[0][1][0])


def _inferred(watch: Watch, queue: QueueView) -> Series[Tried]:
    """Where failures are not counted: from what they leave in the table, against all the table's deletes."""
    counted = queue.depths_counting(_LEFT_BY_FAILURES)
    exact = [(when, depth) for when, depth in counted if depth.estimated.isdisjoint(_LEFT_BY_FAILURES)]
    left = queue.retries or [(when, jobs_in(depth, _LEFT_BY_FAILURES)) for when, depth in exact]
    totals = {when: stats.totals for when, stats in watch.stats.get(queue.table.table, [])}
    seen = [(when, failures, totals[when]) for when, failures in left if when in totals]
    series = []
    for when, failures, total in seen:
        _, failures_before, before = seen[0]
        failed = failures - failures_before
        # Each attempt deletes its row, or updates it twice.
        attempts = max(failed + total.deleted - before.deleted, (total.updated - before.updated) / 2)
        series.append((when, Tried(failed, attempts)))
    return series


def _tasks(queue: QueueView) -> Iterator[tuple[str, Series[Tried]]]:
    for name, task in queue.flows[-1][1].tasks.items() if queue.flows else ():
        if _tried(task.attempts).failures:
            tasks = ((when, flow.tasks.get(name)) for when, flow in queue.flows)
            yield name, [(when, _tried(seen.attempts if seen else {})) for when, seen in tasks]


def _pile_shows_it_lasted(queue: QueueView, seconds: float) -> bool:
    """For a short watch: at the pace at which failed and retrying jobs grow, they took that long to pile up."""
    recent = latest(queue.depths_counting(_LEFT_BY_FAILURES), _RECENT_SECONDS)
    piles = [(when, jobs_in(depth, _LEFT_BY_FAILURES)) for when, depth in recent]
    grown = piles[-1][1] - piles[0][1] if piles else 0
    return grown > 0 and piles[-1][1] / grown * span(piles) >= seconds


def _retried_again_and_again(queue: QueueView, least: float) -> bool:
    """A busy neighbour in the table hides a queue's share, but not this."""
    if len(queue.retries) < 2:
        return False
    unfinished = jobs_in(queue.now, (*WAITING, *_LEFT_BY_FAILURES))
    gained = queue.retries[-1][1] - queue.retries[0][1]
    retrying = queue.now.jobs.get(State.RETRYING, 0)
    return retrying >= least and queue.retries[-1][1] > 2 * unfinished and gained > 5 * retrying**0.5


def _share_in_words(share: float, is_counted: bool) -> str:
    percent = f"{share:.0%}"
    return (
        f"{'About' if is_counted or percent == '100%' else 'At least'} {percent} of recent attempts failed."
    )


def check_failures(watch: Watch, limits: Limits, queue: QueueView) -> Finding | None:
    limit = limits["PgQueueJobsFailing"]
    least, is_counted = limit["least_attempts"], bool(queue.flows) and queue.flows[-1][1].failures is not None
    series = (
        [(when, _tried(flow.attempts)) for when, flow in queue.flows]
        if is_counted
        else _inferred(watch, queue)
    )
    is_repeating = not is_counted and _retried_again_and_again(queue, least)
    whole = _failing(series, 0 if is_repeating else limit["share"], least)
    by_task = {name: _failing(tried, limit["task_share"], least) for name, tried in _tasks(queue)}
    tasks = sorted(((found, name) for name, found in by_task.items() if found), reverse=True)
    worst = whole or next((found for found, _ in tasks), None)
    if not worst:
        return None

    longest = max(found.seconds for found in (worst, *(found for found, _ in tasks)))
    has_lasted = longest >= limit["for"]
    is_watched_too_briefly = span(series) < limit["for"] + _RECENT_SECONDS
    severity: Severity = "info"
    if has_lasted or (is_watched_too_briefly and _pile_shows_it_lasted(queue, limit["for"])):
        severity = "critical" if has_lasted and whole and whole.share > limit["critical_share"] else "warning"
    sentences = [_share_in_words(whole.share, is_counted)] if whole else []
    sentences += (f'Nearly every attempt of task "{name}" fails.' for _, name in tasks[:_MOST_TASKS_NAMED])
    left = (f"{queue.now.jobs[state]:,.0f} {state}" for state in _LEFT_BY_FAILURES if state in queue.now.jobs)
    evidence = [f"{worst.failures:,.0f} attempts failed within {duration(watch.seconds)}"]
    if piles := " and ".join(left):
        evidence.append(f"the queue holds {piles}")
    remedy = Remedy(MEND_THE_JOBS, risk="Retrying failed jobs before that only uses up their attempts.")
    if severity == "info":
        remedy = Remedy(f"One bad batch, or a lasting fault? {watch_decides(limit['for'] + _RECENT_SECONDS)}")
    return Finding("PgQueueJobsFailing", severity, " ".join(sentences), evidence=evidence, remedies=[remedy])

"""Whether a queue's jobs move and, if not, why."""

from typing import NamedTuple

from exporter.checks.findings import Remedy
from exporter.checks.queue_view import QueueView, has_counts, jobs_in
from exporter.checks.watch import Watch, latest, span
from exporter.collectors.row_locks import NAMED_AFTER_SECONDS, RowLocks
from exporter.queues.layout import WAITING, State
from exporter.text import duration

MEND_THE_JOBS = "Read the error in the workers' log. Roll back the last deploy, or mend what the jobs call."

_RECENT_SECONDS = 60
_WHO_IS_CONNECTED = (
    "SELECT application_name, state, wait_event, count(*) FROM pg_stat_activity GROUP BY 1, 2, 3;"
)


class Rates(NamedTuple):
    """Per second, over the last minute. None where that is not counted."""

    enqueued: float | None = None
    ended: float | None = None
    failed: float | None = None


class Cause(NamedTuple):
    words: str
    remedy: Remedy


def rates(queue: QueueView) -> Rates:
    recent = latest(queue.flows, _RECENT_SECONDS)
    if not (seconds := span(recent)):
        return Rates()
    first, last = recent[0][1], recent[-1][1]

    def rate(before: int | None, after: int | None) -> float | None:
        return None if before is None or after is None or after < before else (after - before) / seconds

    return Rates(
        rate(first.enqueued, last.enqueued),
        rate(first.ended, last.ended),
        rate(first.failures, last.failures),
    )


def is_moving(queue: QueueView) -> bool | None:
    due = queue.stall.due
    if due and due.has_moved and due.seconds < _RECENT_SECONDS:
        return True
    return False if due and due.seconds else None


def _waiting(queue: QueueView) -> str:
    now, counted = queue.now, queue.depths_counting(WAITING)
    if not has_counts(queue.table, now):
        return "not all waiting jobs are counted yet"
    about = "about " if now.estimated & set(WAITING) else ""
    change = f"{jobs_in(now) - jobs_in(counted[0][1]):+,.0f} in {duration(span(counted))}"
    return f"{about}{jobs_in(now):,.0f} waiting, {change}"


def backlog_evidence(queue: QueueView) -> list[str]:
    lines = [_waiting(queue)]
    flow, due = rates(queue), queue.stall.due
    if flow.ended and flow.enqueued is not None:
        lines.append(f"{flow.enqueued:,.1f} jobs/s arrive, and {flow.ended:,.1f} attempts/s end")
    elif is_moving(queue):
        lines.append("jobs are leaving this queue")
    elif due and due.seconds:
        lines.append(
            f"no job has left this queue for {'' if due.has_moved else 'at least '}{duration(due.seconds)}"
        )
    if overdue := queue.now.jobs.get(State.OVERDUE):
        lines.append(f"{overdue:,.0f} are due but were never made ready")
    return lines


def cause_of_standstill(watch: Watch, queue: QueueView) -> Cause:
    table, now = queue.table.table, queue.now
    pileups = (report.pileups[table] for report in watch.last.reports(RowLocks) if table in report.pileups)
    if any(pileup.blockage.longest_wait >= NAMED_AFTER_SECONDS for pileup in pileups):
        return Cause(
            "Sessions wait for a lock.", Remedy("End the lock's holder, which PgQueueLockWaits names.")
        )
    if queue.has_no_worker:
        return Cause(
            "It has no live worker.", Remedy("Start the workers, and find out in their log why they ended.")
        )
    if now.jobs.get(State.OVERDUE, 0) > now.jobs.get(State.READY, 0):
        promote = Remedy("Restart the process that promotes due jobs: the scheduler, stager or dispatcher.")
        return Cause("Due jobs are not made ready.", promote)
    flow = rates(queue)
    if flow.failed and flow.failed == flow.ended:
        return Cause("Workers take jobs, but their attempts fail.", Remedy(MEND_THE_JOBS))
    orphans = queue.running.orphaned_jobs.get(queue.name, 0) if queue.running else 0
    if (running := now.jobs.get(State.RUNNING, 0)) > orphans:
        return _held_slots(queue, running)
    restart = (
        "Nothing takes jobs. See whether workers for this queue are connected, and start or restart them."
    )
    return Cause("Jobs are due, but nothing claims them.", Remedy(restart, [_WHO_IS_CONNECTED]))


def _held_slots(queue: QueueView, running: float) -> Cause:
    words = f"Old jobs hold every slot, or their workers died: {running:,.0f} are running"
    oldest = (
        next((run for run in queue.running.long_runs if run.queue == queue.name), None)
        if queue.running
        else None
    )
    if oldest:
        words += f", the oldest for {duration(oldest.age)}" + (
            f' (task "{oldest.task}")' if oldest.task else ""
        )
    remedy = Remedy(
        "Find out what the running jobs wait for. Restart their workers if they hang, or else add workers.",
        risk="A restart interrupts those jobs, and they may run again.",
    )
    return Cause(f"{words}.", remedy)


def backlog_remedy(watch: Watch, queue: QueueView) -> Remedy:
    moving = is_moving(queue)
    if moving is False or queue.has_no_worker or queue.now.jobs.get(State.OVERDUE):
        return cause_of_standstill(watch, queue).remedy
    start = (
        "Workers take jobs from this queue, but too few."
        if moving
        else "See that a worker serves this queue."
    )
    return Remedy(
        f"{start} Add workers or slow the producers.",
        risk="If claims are slow too, more workers make it worse: fix that first.",
    )

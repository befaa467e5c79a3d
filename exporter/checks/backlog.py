"""Checks of jobs, outbox events and staged notifications that wait."""

import statistics

from exporter.alerting.thresholds import Limits
from exporter.checks.findings import Finding, Remedy, Severity, watch_decides
from exporter.checks.movement import backlog_evidence, backlog_remedy, is_moving
from exporter.checks.queue_view import QueueView, jobs_in
from exporter.checks.watch import Watch, lasting, span
from exporter.collectors.depth.report import OTHER_NAMES, Depth
from exporter.queues.layout import WAITING, State
from exporter.text import duration

_AGE_ALERTS = {"staging": "PgNotifyStagingStranded", "outbox": "PgQueueOutboxStalled"}


def check_too_deep(watch: Watch, limits: Limits, queue: QueueView) -> Finding | None:
    # A sum of many queues says nothing about any of them.
    if queue.name == OTHER_NAMES or queue.table.queue.layout.kind == "staging":
        return None
    limit = limits["PgQueueDepthHigh"]
    declared = queue.table.queue.entry.expected_peak.get(queue.name)
    peak = declared or limit["least_peak"]
    warning_at, critical_at = limit["warning_factor"] * peak, limit["critical_factor"] * peak
    if not declared or warning_at <= limit["critical_jobs"]:
        critical_at = min(critical_at, limit["critical_jobs"] + 1)
    now = queue.now
    if jobs_in(now) < min(warning_at, critical_at):
        return None

    def has_lasted(level: float) -> bool:
        stretch = lasting(queue.depths, lambda depth: jobs_in(depth) >= level)
        return bool(stretch) and max(span(stretch), now.oldest_age(WAITING) or 0) >= limit["for"]

    severity: Severity = (
        "critical" if has_lasted(critical_at) else "warning" if has_lasted(warning_at) else "info"
    )
    evidence = [
        *backlog_evidence(queue),
        f"the {'declared' if declared else 'assumed'} peak is {peak:,.0f}",
    ]
    undecided = Remedy(f"A burst or a lasting backlog? {watch_decides(limit['for'])}")
    remedy = undecided if severity == "info" else backlog_remedy(watch, queue)
    summary = f"{jobs_in(now):,.0f} jobs are waiting."
    return Finding("PgQueueDepthHigh", severity, summary, evidence=evidence, remedies=[remedy])


def _turned_up_old(queue: QueueView, allowed: float, within: float) -> bool:
    """A job that was held back, such as the next behind a lock, is old from the moment that it can be taken."""
    now = queue.depths[-1][0]
    ages = (
        (now - when, depth.oldest_age(WAITING) if jobs_in(depth) else 0)
        for when, depth in queue.depths_counting(WAITING)
    )
    return any(since < within and age is not None and age + since <= allowed for since, age in ages)


def check_too_old(watch: Watch, limits: Limits, queue: QueueView) -> Finding | None:
    kind, now = queue.table.queue.layout.kind, queue.now
    alert = _AGE_ALERTS.get(kind, "PgQueueOldestJobTooOld")
    allowed = queue.max_wait or limits[alert]["max_wait"]
    age = now.oldest_age(WAITING) or 0
    if age <= allowed:
        return None
    evidence = [*backlog_evidence(queue), f"max_wait is {duration(allowed)}"]
    if _turned_up_old(queue, allowed, limits[alert]["for"]):
        summary = f"A job that has been due for {duration(age)} has only just become ready."
        undecided = Remedy(f"Will a worker take it? {watch_decides(limits[alert]['for'])}")
        return Finding(alert, "info", summary, evidence=evidence, remedies=[undecided])
    if kind == "staging":
        sweep = Remedy(
            "Nothing sends the last rows once traffic stops. Run the sender once, and schedule it as a sweeper.",
            risk="A sender that discards expired rows will drop these unsent: have the listeners catch up.",
        )
        summary = f"A staged notification has been unsent for {duration(age)}."
        return Finding(alert, "warning", summary, evidence=evidence, remedies=[sweep])
    severity: Severity = "critical" if age > limits[alert]["critical_factor"] * allowed else "warning"
    if kind == "outbox":
        action = "The consumer is not running. Restart it."
        if is_moving(queue):
            action = (
                "The consumer runs, so it is behind or has skipped a row that committed late."
                " Make it scan for unprocessed rows, not advance by id."
            )
        remedy = Remedy(action, risk="The old events are then delivered late, and after newer ones.")
        summary = f"The oldest outbox event has been unprocessed for {duration(age)}."
        return Finding(alert, severity, summary, evidence=evidence, remedies=[remedy])
    summary = f"The oldest due job has waited {duration(age)}."
    remedy = backlog_remedy(watch, queue)
    return Finding(alert, severity, summary, evidence=evidence, remedies=[remedy])


def check_expiring(_: Watch, limits: Limits, queue: QueueView) -> Finding | None:
    window = queue.table.queue.entry.expires_after.get(queue.name)
    ages = [depth.oldest_age(WAITING) or 0 for _, depth in queue.depths]
    share = limits["PgNotifyStagingExpiring"]["warning"]
    is_staging = queue.table.queue.layout.kind == "staging"
    if not is_staging or not window or not ages[-1] or statistics.median(ages) <= share * window:
        return None
    return Finding(
        "PgNotifyStagingExpiring",
        "warning",
        f"Staged notifications wait {duration(statistics.median(ages))} and are discarded at {duration(window)}.",
        evidence=backlog_evidence(queue),
        remedies=[
            Remedy(
                "Send batches more often or make them larger, then have the listeners catch up.",
                risk="What was discarded was never sent, and nothing records it.",
            )
        ],
    )


def missing_index(table: Depth) -> Finding:
    layout = table.queue.layout
    counted = next(tally.table for tally in layout.tallies if tally.state is State.READY)
    remedy = Remedy("Run the library's migrations, or index the condition that marks a waiting job.")
    if layout.index_advice:
        remedy = Remedy(
            "Index the waiting jobs.",
            [f"CREATE INDEX CONCURRENTLY ON {counted.sql} {layout.index_advice};"],
            "The build holds the horizon while it runs. A partitioned table needs it on each partition.",
        )
    summary = "No index finds the waiting jobs, so each count reads the whole table and is taken less often."
    return Finding("MissingIndex", "info", summary, table.table.datname, counted.sql, remedies=[remedy])

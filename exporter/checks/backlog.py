"""Checks of jobs, outbox events and staged notifications that wait."""

import statistics
from collections.abc import Iterator
from dataclasses import replace

from exporter.alerting.thresholds import Limits
from exporter.checks.findings import Finding, Remedy, Severity, sql_name, watch_decides
from exporter.checks.watch import Series, Watch, lasting, span
from exporter.collectors.depth.report import OTHER_NAMES, Depth, QueueDepth
from exporter.queues.layout import WAITING, State
from exporter.text import duration

_AGE_ALERTS = {"staging": "PgNotifyStagingStranded", "outbox": "PgQueueOutboxStalled"}


def check_backlogs(watch: Watch, limits: Limits) -> Iterator[Finding]:
    history: dict[tuple[object, str], Series[QueueDepth]] = {}
    for when, table in watch.series(Depth, lambda depth: depth):
        for name, depth in table.by_name.items():
            history.setdefault((table.table, name), []).append((when, depth))
    for table in watch.last.reports(Depth):
        for name in table.by_name:
            series = history[table.table, name]
            checks = (_too_old, _expiring if table.queue.layout.kind == "staging" else _too_deep)
            for finding in filter(None, (check(watch, limits, table, name, series) for check in checks)):
                yield replace(finding, database=table.table.datname, table=sql_name(table.table), queue=name)
        if table.lacks_index:
            yield _missing_index(table)


def _waiting(depth: QueueDepth) -> float:
    return sum(depth.jobs.get(state, 0) for state in WAITING)


def _taken_per_second(watch: Watch, table: Depth) -> float:
    counted = {tally.table.name for tally in table.queue.layout.tallies}
    return sum(watch.churn(table.table._replace(relname=name)) for name in counted)


def _flow(watch: Watch, table: Depth, series: Series[QueueDepth]) -> list[str]:
    first, now = series[0][1], series[-1][1]
    about = "about " if now.estimated & set(WAITING) else ""
    taken = _taken_per_second(watch, table)
    lines = [
        f"{about}{_waiting(now):,.0f} waiting, {_waiting(now) - _waiting(first):+,.0f} in {duration(span(series))}",
        f"{taken:,.0f} rows/s are updated or deleted in the table"
        if taken
        else "no row was updated or deleted",
    ]
    if overdue := now.jobs.get(State.OVERDUE):
        lines.append(f"{overdue:,.0f} are due but were never made ready")
    return lines


def _worker_remedy(watch: Watch, table: Depth, depth: QueueDepth) -> Remedy:
    if depth.jobs.get(State.OVERDUE, 0) > depth.jobs.get(State.READY, 0):
        return Remedy("Restart the process that promotes due jobs: the scheduler, stager or dispatcher.")
    if not _taken_per_second(watch, table):
        return Remedy(
            "Nothing takes jobs. See whether the workers are connected, and start or restart them.",
            ["SELECT application_name, state, wait_event, count(*) FROM pg_stat_activity GROUP BY 1, 2, 3;"],
        )
    return Remedy(
        "Workers run. Check that one serves this queue, then add workers or slow the producers.",
        risk="If claims are slow too, more workers make it worse: fix that first.",
    )


def _too_deep(
    watch: Watch, limits: Limits, table: Depth, name: str, series: Series[QueueDepth]
) -> Finding | None:
    if name == OTHER_NAMES:  # A sum of many queues says nothing about any of them.
        return None
    limit = limits["PgQueueDepthHigh"]
    declared = table.queue.entry.expected_peak.get(name)
    peak = declared or limit["least_peak"]
    warning_at, critical_at = limit["warning_factor"] * peak, limit["critical_factor"] * peak
    if not declared or warning_at <= limit["critical_jobs"]:
        critical_at = min(critical_at, limit["critical_jobs"] + 1)
    now = series[-1][1]
    if _waiting(now) < min(warning_at, critical_at):
        return None

    def has_lasted(level: float) -> bool:
        stretch = lasting(series, lambda depth: _waiting(depth) >= level)
        return bool(stretch) and max(span(stretch), now.oldest_age(WAITING) or 0) >= limit["for"]

    severity: Severity = (
        "critical" if has_lasted(critical_at) else "warning" if has_lasted(warning_at) else "info"
    )
    evidence = [
        *_flow(watch, table, series),
        f"the {'declared' if declared else 'assumed'} peak is {peak:,.0f}",
    ]
    undecided = Remedy(f"A burst or a lasting backlog? {watch_decides(limit['for'])}")
    remedy = undecided if severity == "info" else _worker_remedy(watch, table, now)
    summary = f"{_waiting(now):,.0f} jobs are waiting."
    return Finding("PgQueueDepthHigh", severity, summary, evidence=evidence, remedies=[remedy])


def _too_old(
    watch: Watch, limits: Limits, table: Depth, name: str, series: Series[QueueDepth]
) -> Finding | None:
    kind, now = table.queue.layout.kind, series[-1][1]
    alert = _AGE_ALERTS.get(kind, "PgQueueOldestJobTooOld")
    allowed = table.queue.entry.max_wait.get(name) or limits[alert]["max_wait"]
    age = now.oldest_age(WAITING) or 0
    if age <= allowed:
        return None
    evidence = [*_flow(watch, table, series), f"max_wait is {duration(allowed)}"]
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
        if _taken_per_second(watch, table):
            action = (
                "The consumer runs, so it is behind or has skipped a row that committed late."
                " Make it scan for unprocessed rows, not advance by id."
            )
        remedy = Remedy(action, risk="The old events are then delivered late, and after newer ones.")
        summary = f"The oldest outbox event has been unprocessed for {duration(age)}."
        return Finding(alert, severity, summary, evidence=evidence, remedies=[remedy])
    summary = f"The oldest due job has waited {duration(age)}."
    remedy = _worker_remedy(watch, table, now)
    return Finding(alert, severity, summary, evidence=evidence, remedies=[remedy])


def _expiring(
    watch: Watch, limits: Limits, table: Depth, name: str, series: Series[QueueDepth]
) -> Finding | None:
    window = table.queue.entry.expires_after.get(name)
    ages = [depth.oldest_age(WAITING) or 0 for _, depth in series]
    share = limits["PgNotifyStagingExpiring"]["warning"]
    if not window or not ages[-1] or statistics.median(ages) <= share * window:
        return None
    return Finding(
        "PgNotifyStagingExpiring",
        "warning",
        f"Staged notifications wait {duration(statistics.median(ages))} and are discarded at {duration(window)}.",
        evidence=_flow(watch, table, series),
        remedies=[
            Remedy(
                "Send batches more often or make them larger, then have the listeners catch up.",
                risk="What was discarded was never sent, and nothing records it.",
            )
        ],
    )


def _missing_index(table: Depth) -> Finding:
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

"""Runs every check over a watch, and comes to a verdict."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from exporter.alerting.thresholds import Limits, limits_of
from exporter.checks import (
    backlog,
    connections,
    failures,
    horizon,
    ids,
    kept_rows,
    missed_runs,
    notify,
    queue_names,
    row_locks,
    slots,
    stalls,
    stuck_jobs,
    tables,
    vacuum,
)
from exporter.checks.findings import (
    BlindSpot,
    Diagnosis,
    Finding,
    Remedy,
    Severity,
    Statement,
    Status,
    Trigger,
    sql_name,
)
from exporter.checks.queue_view import queue_views
from exporter.checks.unread import not_read_yet
from exporter.checks.watch import Watch
from exporter.collectors.depth.report import Depth
from exporter.collectors.notify_triggers import NotifyTriggers
from exporter.collectors.server import ServerFacts
from exporter.collectors.statements import Statements
from exporter.collectors.watched_tables import WatchedTables
from exporter.config.alerts import Alerts
from exporter.poller.snapshot import Snapshot

_SYMPTOMS_OF_A_PINNED_HORIZON = {"PgQueueDeadTuplesHigh", "PgQueueClaimSlow"}
_QUEUE_CHECKS = (
    stuck_jobs.check_stuck,
    stalls.check_stalled,
    stalls.check_blocked,
    failures.check_failures,
    backlog.check_too_old,
    backlog.check_too_deep,
    backlog.check_expiring,
)


def diagnose(watch: Watch, alerts: Alerts) -> Diagnosis:
    last = watch.last
    findings = _findings(watch, alerts)
    unwatched = list(_unwatched(last))
    blind_spots = [*_blind_spots(last), *unwatched, *not_read_yet(last)]
    severities = {finding.severity for finding in findings}
    status: Status = "unknown" if any(spot.affects_verdict for spot in blind_spots) else "healthy"
    return Diagnosis(
        "critical" if "critical" in severities else "warning" if "warning" in severities else status,
        round(watch.seconds, 1),
        _queue_count(last),
        findings,
        blind_spots,
        [
            Trigger(trigger.table.datname, sql_name(trigger.table), trigger.name, trigger.chain)
            for report in last.reports(NotifyTriggers)
            for trigger in report.triggers
        ],
        [
            Statement(s.datname, s.calls, s.query)
            for report in last.reports(Statements)
            for s in report.notifying
        ],
        list(vacuum.autovacuum_advice(watch)),
        len(unwatched),
    )


def _queue_count(snapshot: Snapshot) -> int:
    return sum(len(discovery.found.queues) for discovery in snapshot.reports(WatchedTables))


def _findings(watch: Watch, alerts: Alerts) -> list[Finding]:
    limits = limits_of(alerts)
    horizons = list(horizon.check_horizons(watch, limits))
    pinned = {finding.database for finding in horizons if finding.severity != "info"}
    symptoms = [*vacuum.check_vacuum(watch, limits, pinned), *tables.check_claims(watch, limits)]
    telling = _SYMPTOMS_OF_A_PINNED_HORIZON - alerts.disabled
    grave = {f.database for f in symptoms if f.severity == "critical" and f.name in telling}
    # Within a severity, causes come before their symptoms.
    findings = [
        *notify.check_notify(watch, limits),
        *tables.check_locks(watch, limits),
        *row_locks.check_row_locks(watch, limits),
        *connections.check_connections(watch),
        *ids.check_ids(watch, limits),
        *slots.check_slots(watch, limits),
        *(replace(f, severity="critical") if f.database in grave & pinned else f for f in horizons),
        *symptoms,
        *_of_each_queue(watch, limits),
        *missed_runs.check_missed_runs(watch, limits),
        *(backlog.missing_index(table) for table in watch.last.reports(Depth) if table.lacks_index),
        *tables.check_bloat(watch, limits),
        *kept_rows.check_kept_rows(watch),
        *horizon.check_long_transactions(watch, limits),
        *queue_names.check_queue_names(watch),
    ]
    if watch.last.reports(WatchedTables) and not _queue_count(watch.last):
        hint = Remedy("If you expected one, run pg-queue-exporter discover.")
        findings.append(Finding("PgQueueNoQueuesFound", "info", "No queue was found.", remedies=[hint]))
    enabled = (finding for finding in findings if finding.name not in alerts.disabled)
    return sorted(enabled, key=lambda finding: get_args(Severity).index(finding.severity))


def _of_each_queue(watch: Watch, limits: Limits) -> Iterator[Finding]:
    queues = list(queue_views(watch))
    for check in _QUEUE_CHECKS:
        yield from (queue.placed(found) for queue in queues if (found := check(watch, limits, queue)))


def _unwatched(snapshot: Snapshot) -> Iterator[BlindSpot]:
    fix = "Run pg-queue-exporter discover for its entry and grants. If it is no queue, list it with `ignore: true`."
    for search in snapshot.reports(WatchedTables):
        for table in search.found.candidates:
            where = f"{search.datname}.{table.schema}.{table.name}"
            message = f"it looks like a queue, but is not watched: {table.why}"
            yield BlindSpot(where, "not_watched", message, fix, affects_verdict=False)


def _blind_spots(snapshot: Snapshot) -> Iterator[BlindSpot]:
    for collectors, where, error in snapshot.distinct_failures():
        yield BlindSpot(
            f"{', '.join(collectors)} {where}".strip(), error.reason.value, error.message, error.fix
        )
    for place, left_out in snapshot.omissions:
        what = f"{left_out.what} {'.'.join(place)}".strip()
        yield BlindSpot(what, left_out.reason, left_out.message, left_out.fix, affects_verdict=False)
    facts = snapshot.report(ServerFacts)
    if facts and facts.in_recovery:
        message = "a standby has no statistics of the primary's tables and sessions"
        yield BlindSpot("vacuum, horizon and NOTIFY", "standby", message, "Run this on the primary.")
    elif facts and not any(r.collector == "statements" and (r.report or r.error) for r in snapshot.readings):
        yield BlindSpot(
            "the workers' claims and notifying statements",
            "missing",
            "pg_stat_statements is not installed",
            "Add it to shared_preload_libraries, and CREATE EXTENSION pg_stat_statements.",
            affects_verdict=False,
        )


def without_query_text(diagnosis: Diagnosis) -> Diagnosis:
    findings = [
        replace(
            finding,
            culprits=[replace(culprit, query=None) for culprit in finding.culprits],
            blocking_chain=[replace(culprit, query=None) for culprit in finding.blocking_chain],
        )
        for finding in diagnosis.findings
    ]
    statements = [replace(statement, query=None) for statement in diagnosis.notifying_statements]
    return replace(diagnosis, findings=findings, notifying_statements=statements)

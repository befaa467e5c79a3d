"""Observes large piles of failed or finished jobs. They stop no job, so they never change the verdict."""

from collections.abc import Iterator

from exporter.checks.findings import Finding, Remedy, sql_name
from exporter.checks.queue_view import has_counts
from exporter.checks.watch import Watch
from exporter.collectors.depth.report import Depth
from exporter.collectors.table_stats import TableStats
from exporter.queues.layout import State

NAME = "PgQueueRowsPilingUp"

_MANY_FAILED = 10_000
_MANY_FINISHED = 100_000
_UNPRUNED_BELOW = 0.01

_RISK = (
    "Deleted jobs cannot be retried or looked up. Delete a few thousand at a time, so that vacuum keeps up."
)


def check_kept_rows(watch: Watch) -> Iterator[Finding]:
    stats = {each.table: each for each in watch.tables()}
    for depth in watch.last.reports(Depth):
        yield from _failed(depth)
        if depth.table in stats:
            yield from _finished(depth, stats[depth.table])


def _failed(depth: Depth) -> Iterator[Finding]:
    by_name = {name: queue.jobs.get(State.FAILED, 0) for name, queue in depth.by_name.items()}
    if (failed := sum(by_name.values())) < _MANY_FAILED:
        return
    is_estimated = any(State.FAILED in queue.estimated for queue in depth.by_name.values())
    most = max(by_name, key=by_name.__getitem__)
    action = (
        "Find out why they failed. Then retry or remove them with the library's own tools, and schedule that."
    )
    yield Finding(
        NAME,
        "info",
        f"{'About ' if is_estimated else ''}{failed:,.0f} jobs that failed for good are kept.",
        depth.table.datname,
        sql_name(depth.table),
        evidence=[f"{by_name[most]:,.0f} of them are in queue {most}"] if len(by_name) > 1 else [],
        remedies=[Remedy(action, risk=_RISK)],
    )


def _finished(depth: Depth, stats: TableStats) -> Iterator[Finding]:
    """Finished rows are never counted: they are what the statistics hold beyond the jobs that are."""
    if stats.live < _MANY_FINISHED:
        return
    if not all(has_counts(depth, queue, tuple(State)) for queue in depth.by_name.values()):
        return
    counted = sum(sum(queue.jobs.values()) for queue in depth.by_name.values())
    finished, totals = stats.live - counted, stats.totals
    # Both figures may be estimates, and statistics that were reset lately say nothing about pruning.
    is_large = finished >= max(_MANY_FINISHED, counted)
    if not is_large or totals.inserted < finished / 2 or totals.deleted >= finished * _UNPRUNED_BELOW:
        return
    evidence = [f"the statistics show {totals.inserted:,} rows inserted and {totals.deleted:,} deleted"]
    if len(stats.family) > 1:
        evidence.append("rows that go with a dropped partition do not show as deleted")
    action = (
        "Unless they are kept on purpose, turn on the library's pruning, or delete old ones on a schedule."
    )
    yield Finding(
        NAME,
        "info",
        f"About {round(finished, -3):,.0f} finished rows are kept, and next to none has been deleted.",
        depth.table.datname,
        sql_name(depth.table),
        evidence=evidence,
        remedies=[Remedy(action, risk=_RISK)],
    )

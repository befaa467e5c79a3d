"""A run of snapshots, and the questions about time that the checks ask of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from exporter.collectors.metric import TableId
from exporter.collectors.table_stats import DatabaseStats, TableStats
from exporter.poller.snapshot import Snapshot

R = TypeVar("R")
T = TypeVar("T")

Series = list[tuple[float, T]]

_RATE_SECONDS = 60


@dataclass(frozen=True)
class Watch:
    snapshots: Sequence[Snapshot]

    @property
    def last(self) -> Snapshot:
        return self.snapshots[-1]

    @property
    def seconds(self) -> float:
        return self.last.published_at - self.snapshots[0].published_at

    def series(self, kind: type[R], pick: Callable[[R], T | None]) -> Series[T]:
        """What `pick` finds in the reports of that kind, oldest first, with the time of each."""
        picked = ((s.published_at, pick(report)) for s in self.snapshots for report in s.reports(kind))
        return [(when, value) for when, value in picked if value is not None]

    @cached_property
    def stats(self) -> dict[TableId, Series[TableStats]]:
        by_table: dict[TableId, Series[TableStats]] = {}
        for when, tables in self.series(
            DatabaseStats, lambda d: None if d.in_recovery else d.by_oid.values()
        ):
            for stats in tables:
                by_table.setdefault(stats.table, []).append((when, stats))
        return by_table

    def tables(self) -> Iterator[TableStats]:
        """As they were at the end."""
        return (series[-1][1] for series in self.stats.values() if series[-1][0] == self.last.published_at)

    def rate(self, table: TableId, figure: Callable[[TableStats], float]) -> float:
        """Over the last minute, so that workers which have stopped do not seem to run."""
        series = latest(self.stats.get(table, []), _RATE_SECONDS)
        if len(series) < 2:
            return 0
        (began, first), (ended, last) = series[0], series[-1]
        return (figure(last) - figure(first)) / (ended - began)

    def churn(self, table: TableId) -> float:
        """Dead tuples made per second."""
        return self.rate(table, lambda stats: stats.totals.updated + stats.totals.deleted)


def lasting(series: Series[T], holds: Callable[[T], object]) -> Series[T]:
    """The unbroken stretch at the end in which it holds."""
    start = len(series)
    while start and holds(series[start - 1][1]):
        start -= 1
    return series[start:]


def latest(series: Series[T], seconds: float) -> Series[T]:
    """The last that many seconds of it, and never fewer than its last two points."""
    recent = [point for point in series if series[-1][0] - point[0] <= seconds]
    return recent if len(recent) > 1 else series[-2:]


def span(series: Series[T]) -> float:
    return series[-1][0] - series[0][0] if series else 0

"""A run of snapshots, and the questions about time that the checks ask of it."""

import asyncio
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from exporter.collectors.metric import TableId
from exporter.collectors.table_stats import DatabaseStats, TableStats
from exporter.config.model import Server
from exporter.poller.server import ServerPoller
from exporter.poller.snapshot import Snapshot

R = TypeVar("R")
T = TypeVar("T")

Series = list[tuple[float, T]]

_POLLS_AIMED_AT = 40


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
        series = self.stats.get(table, [])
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


def span(series: Series[T]) -> float:
    return series[-1][0] - series[0][0] if series else 0


async def observe(server: Server, seconds: float, on_progress: Callable[[float], None]) -> Watch:
    """Ctrl-C ends the watch early and keeps what it saw."""
    interval = min(max(1, seconds / _POLLS_AIMED_AT), server.tuning.poll_interval, seconds)
    poller = ServerPoller(replace(server, tuning=replace(server.tuning, poll_interval=interval)))
    interrupted = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, interrupted.set)
    try:
        snapshots = [await poller.poll_once()]
        began = polled = snapshots[0].published_at
        while snapshots[0].is_up and polled - began < seconds and not interrupted.is_set():
            while time.monotonic() - polled < interval and time.monotonic() - began < seconds:
                with suppress(TimeoutError):
                    await asyncio.wait_for(interrupted.wait(), min(0.1, interval / 2))
                    break
                await poller.sample()
                on_progress(time.monotonic() - began)
            polled = time.monotonic()
            snapshots.append(await poller.poll_once())
        return Watch(snapshots)
    finally:
        await poller.stop()

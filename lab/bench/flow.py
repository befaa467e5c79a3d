"""The case of jobs flowing through real libraries' tables that retain millions of finished ones."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from exporter.collectors.pacing import MAX_POLLS_APART
from lab.bench.busy_libraries import JOBS_PER_SECOND, LIBRARIES, BusyLibrary
from lab.bench.meters import SETTINGS, Cost, cost_per_cycle, memory_mib, meter_roles
from lab.bench.report import Report, figure
from lab.exporter import Exporter, Metrics
from lab.library_checks import least_role
from lab.postgres import Database, Postgres
from lab.process import wait_until

_SIZES = (500_000, 5_000_000)
_THE_SAME = 1.25
"""The most that ten times the history may cost, as a multiple, and still count as the same."""
_RATE_TOLERANCE = 0.1
_INTERVAL = 10
_WARM_UP_POLLS = range(3, 13)
_POLLS = 6


class _Subject(NamedTuple):
    library: BusyLibrary
    database: Database
    role: str


class _Run(NamedTuple):
    cost: Cost
    enqueued_per_second: float
    succeeded_per_second: float
    memory: float
    load_per_second: float
    """On a busy machine the load itself falls short of its rate."""


def _after_poll(exporter: Exporter, number: int) -> Metrics:
    def ended() -> Metrics | None:
        metrics = exporter.scrape()
        return metrics if (metrics.get("polls_total") or 0) >= number else None

    metrics = wait_until(ended, f"poll {number}", 6 * _INTERVAL, pause=0.5)
    if metrics.failing():
        raise RuntimeError(f"a failed reading costs nothing, so this run means nothing:\n{exporter.log}")
    return metrics


def _warmed_up(exporter: Exporter) -> Metrics:
    """New counters read 0 at first, and then catch up in one step, which would pass for a higher rate."""
    for number in _WARM_UP_POLLS:
        metrics = _after_poll(exporter, number)
        if any(sample.value for sample in metrics.series("attempts_total")):
            break
    return metrics


def _polls_skipped(metrics: Metrics) -> int:
    return int(max((age.value for age in metrics.series("reading_age_seconds")), default=0) / _INTERVAL + 0.5)


def _is_long_enough(seen: list[Metrics]) -> bool:
    """A reading that skips polls must fall inside the window, and a whole number of times."""
    is_in_step = _polls_skipped(seen[-1]) == _polls_skipped(seen[0])
    return len(seen) > (_POLLS if is_in_step else MAX_POLLS_APART)


def _watch(subject: _Subject, delay: float) -> _Run:
    library, database, role = subject
    time.sleep(delay)
    with library.work(database), Exporter(database.dsn(role), poll_interval=None) as exporter:
        seen = [_warmed_up(exporter)]

        def polls() -> int:
            while not _is_long_enough(seen):
                seen.append(_after_poll(exporter, int(seen[-1].get("polls_total") or 0) + 1))
            return int((seen[-1].get("polls_total") or 0) - (seen[0].get("polls_total") or 0))

        started, jobs = time.monotonic(), library.jobs_added(database)
        cost = cost_per_cycle(database.server, role, exporter.pid, polls)
        load = (library.jobs_added(database) - jobs) / (time.monotonic() - started)
        # The counters are as old as their reading, which may have skipped polls.
        ages = [metrics.get("reading_age_seconds", collector="flow") or 0 for metrics in (seen[0], seen[-1])]
        seconds = max(_INTERVAL, time.monotonic() - started + ages[0] - ages[1])

        def rate(name: str, **labels: str) -> float:
            first, last = (sum(s.value for s in m.series(name, **labels)) for m in (seen[0], seen[-1]))
            # An exporter that has fallen behind withdraws its counters.
            return (last - first) / seconds if seen[-1].series(name, **labels) else 0

        rates = rate("jobs_enqueued_total"), rate("attempts_total", outcome="succeeded")
        return _Run(cost, *rates, memory_mib(exporter.pid, "VmHWM"), load)


def _install(server: Postgres, library: BusyLibrary) -> _Subject:
    database = server.create_database(library.name.lower().replace("-", "_"))
    database.execute("CREATE EXTENSION pg_stat_statements")
    library.install(database)
    role = least_role(database)
    meter_roles(server, role)
    return _Subject(library, database, role)


def _judge(report: Report, name: str, sizes: tuple[int, int], few: _Run, many: _Run) -> None:
    small, large = (f"{size / 1e6:g}M" for size in sizes)
    case = f"{name}, {JOBS_PER_SECOND} jobs/s"
    rates = [rate for run in (few, many) for rate in (run.enqueued_per_second, run.succeeded_per_second)]
    report.judge(
        f"{case}: counters",
        f"move at that rate, within {_RATE_TOLERANCE:.0%}",
        f"{min(rates):.0f} to {max(rates):.0f} a second, in and out;"
        f" the load ran at {few.load_per_second:.0f} and {many.load_per_second:.0f}",
        all(abs(rate / JOBS_PER_SECOND - 1) <= _RATE_TOLERANCE for rate in rates),
    )
    spent, base = many.cost.database_ms, few.cost.database_ms
    share = spent / 1000 / _INTERVAL
    measured = f"{share:.2%} ({figure(spent)} ms a poll)"
    report.judge(f"{case}, {large} retained: database time", "under 1% of a core", measured, share < 0.01)
    report.judge(
        f"{case}, {small} to {large} retained",
        f"the same cost: at most {_THE_SAME}x",
        f"{spent / base:.2f}x ({figure(spent)} ms against {figure(base)})",
        spent <= _THE_SAME * base,
    )
    peak = max(few.memory, many.memory)
    report.judge(f"{case}: memory", "at most 60 MiB", f"{peak:.1f} MiB at its peak", peak <= 60)


def flow(_: Postgres, report: Report, sizes: tuple[int, int] = _SIZES) -> None:
    """The libraries run side by side, each with its own exporter, half a poll apart."""
    settings = SETTINGS | {"wal_level": "minimal", "max_wal_senders": 0}
    with Postgres(settings) as server, ThreadPoolExecutor(len(LIBRARIES)) as each:
        subjects = [_install(server, library) for library in LIBRARIES]
        runs = []
        for size in sizes:
            for loading in [each.submit(s.library.retain, s.database, size) for s in subjects]:
                loading.result()
            server.execute("CHECKPOINT")
            runs.append(list(each.map(_watch, subjects, (0, _INTERVAL / 2))))
    for library, few, many in zip(LIBRARIES, *runs, strict=True):
        _judge(report, library.name, sizes, few, many)

"""The case of many databases on one server."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lab.bench.meters import SETTINGS, memory_mib
from lab.bench.report import Report
from lab.exporter import Exporter
from lab.postgres import Postgres
from lab.process import cpu_seconds
from lab.workload import ENQUEUE, REFERENCE_QUEUE

_DEFAULT_INTERVAL = 10


class _Fleet(NamedTuple):
    longest_poll: float
    core_share: float
    server_core_share: float
    memory: float


def _watch_fleet(server: Postgres, databases: int) -> _Fleet:
    assert server.process
    config = {"databases": "all", "exclude_databases": ["postgres", "seed"]}
    with Exporter(server.dsn(user="monitor"), config=config, poll_interval=None) as exporter:
        first = exporter.wait_for(lambda m: m.get("polls_total"))
        durations = [first.get("poll_duration_seconds") or 0]
        started, own, theirs = (
            time.monotonic(),
            cpu_seconds(exporter.pid),
            cpu_seconds(server.process.pid, True),
        )
        for polls in range(1, 6):
            time.sleep(max(0, started + polls * _DEFAULT_INTERVAL - time.monotonic()))
            metrics = exporter.scrape()
            if len(metrics.series("jobs", state="ready")) != 10 * databases or metrics.failing():
                raise RuntimeError(f"some queues were not read:\n{exporter.log}")
            durations.append(metrics.get("poll_duration_seconds") or 0)
        seconds = time.monotonic() - started
        own, theirs = cpu_seconds(exporter.pid) - own, cpu_seconds(server.process.pid, True) - theirs
        return _Fleet(max(durations), own / seconds, theirs / seconds, memory_mib(exporter.pid, "VmHWM"))


@contextmanager
def _server_with(databases: int) -> Iterator[Postgres]:
    with Postgres(SETTINGS) as server:
        seed = server.create_database("seed")
        for number in range(10):
            seed.execute(
                f"CREATE SCHEMA s{number}; SET search_path = s{number}; {REFERENCE_QUEUE} {ENQUEUE * 20} ANALYZE jobs"
            )
        for number in range(databases):
            server.execute(f"CREATE DATABASE tenant{number} TEMPLATE seed")
        server.execute("CHECKPOINT")
        yield server


def fleet(_: Postgres, report: Report) -> None:
    """The two sizes take turns on servers of their own, so that drift hits both alike."""
    with _server_with(10) as small, _server_with(100) as large:
        rounds = [(_watch_fleet(small, 10), _watch_fleet(large, 100)) for _round in range(3)]
    polls, own, theirs, memory = zip(*(of_100 for _of_10, of_100 in rounds), strict=True)
    case = "100 databases of 10 queues"
    report.judge(f"{case}: poll", "within 10 s", f"{max(polls):.1f} s at worst", max(polls) < 10)
    report.judge(
        f"{case}: memory", "at most 150 MiB", f"{max(memory):.0f} MiB at its peak", max(memory) <= 150
    )
    share = statistics.median(own)
    measured = f"{share:.0%}; its backends take {statistics.median(theirs):.0%} more"
    report.judge(f"{case}: CPU", "at most 25% of a core", measured, share <= 0.25)
    least, growth, most = sorted(of_100.core_share / of_10.core_share for of_10, of_100 in rounds)
    measured = f"{growth:.1f}x; rounds ran from {least:.1f}x to {most:.1f}x"
    report.judge("10 to 100 databases: CPU", "linear: at most 10x", measured, growth <= 10)

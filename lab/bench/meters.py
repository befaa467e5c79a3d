"""Measures what a role costs the server, and what a process costs the machine."""

import http.client
import re
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from lab.postgres import Postgres
from lab.process import cpu_seconds

SETTINGS = {
    "log_line_prefix": "%u ",
    "shared_buffers": "2GB",
    "max_wal_size": "8GB",
    "max_locks_per_transaction": 1024,
    "max_connections": 100,
    "autovacuum": "off",
    "wal_level": "replica",
}


class Cost(NamedTuple):
    database_ms: float
    buffers: float
    round_trips: float
    cpu_ms: float

    @classmethod
    def median(cls, costs: Sequence["Cost"]) -> "Cost":
        return cls(*map(statistics.median, zip(*costs, strict=True)))


def memory_mib(pid: int, field: str = "VmRSS") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def meter_roles(server: Postgres, *roles: str) -> None:
    """log_duration covers parsing, planning and execution, and every statement of a message."""
    server.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
    for role in roles:
        server.execute(f"ALTER ROLE {role} SET log_duration = on")


def cost_per_cycle(server: Postgres, role: str, pid: int, run_cycles: Callable[[], float]) -> Cost:
    """`run_cycles` lets some polls or scrapes pass, and returns how many."""
    assert server.process
    server.execute("SELECT pg_stat_statements_reset()")
    logged, cpu = len(server.process.log), cpu_seconds(pid)
    cycles = run_cycles()
    cpu = cpu_seconds(pid) - cpu
    durations = re.findall(
        rf"^{role} LOG:  duration: ([0-9.]+) ms", server.process.log[logged:], re.MULTILINE
    )
    [(buffers,)] = server.execute(
        "SELECT coalesce(sum(shared_blks_hit + shared_blks_read), 0)::float8 FROM pg_stat_statements"
        f" WHERE userid = '{role}'::regrole"
    )
    return Cost(
        *(total / cycles for total in (sum(map(float, durations)), buffers, len(durations), cpu * 1000))
    )


def scrape_seconds(port: int, count: int, pause: float = 0) -> list[float]:
    """As Prometheus scrapes: one kept connection, gzip accepted."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    times = []
    for _ in range(count):
        started = time.perf_counter()
        connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
        response = connection.getresponse()
        if not response.read() or response.status != 200:
            raise RuntimeError(f"a scrape of port {port} answered {response.status}")
        times.append(time.perf_counter() - started)
        time.sleep(pause)
    connection.close()
    return times

"""The case of many tenants in one database, each with its own queue table and its own claim."""

import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from lab.bench.meters import SETTINGS
from lab.bench.report import Report
from lab.exporter import Exporter, Metrics, http_get
from lab.library_checks import least_role
from lab.postgres import Database, Postgres
from lab.process import wait_until
from lab.workload import CLAIM, REFERENCE_QUEUE, enqueue

_TENANTS = 1000
_POLLS = 3
_TIMEOUT = 300
_READY_COUNT = re.compile(r'\npgqueue_jobs\{[^}]*state="ready"')


def _add_tenants(database: Database) -> None:
    schemas = [f"tenant{number}" for number in range(_TENANTS)]
    with database.connect() as connection:
        connection.execute("CREATE EXTENSION pg_stat_statements; SET pg_stat_statements.track = 'none'")
        for schema in schemas:
            connection.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}; {REFERENCE_QUEUE}")
        connection.execute("RESET search_path")
        connection.execute("ANALYZE")


def _work(database: Database) -> None:
    statements = enqueue(21) + CLAIM.format(batch=1) + "SELECT payload FROM jobs WHERE id = 2"
    with database.connect() as connection:
        connection.execute("SELECT pg_stat_statements_reset()")
        for number in range(_TENANTS):
            connection.execute(statements.replace(" jobs ", f" tenant{number}.jobs "))
        connection.execute("CHECKPOINT")


def _slowest_health_check(exporter: Exporter, is_over: threading.Event) -> float:
    slowest = 0.0
    while not is_over.wait(0.02):
        asked = time.monotonic()
        http_get(f"{exporter.url}/-/healthy")
        slowest = max(slowest, time.monotonic() - asked)
    return slowest


def _scrape_after(exporter: Exporter, polls: int) -> str | None:
    """Once every tenant has a depth. Unparsed: parsing would delay the thread that times the health checks."""
    text = http_get(f"{exporter.url}/metrics")
    ended = float(text.partition("\npgqueue_polls_total ")[2].partition("\n")[0] or 0)
    return text if ended >= polls and len(_READY_COUNT.findall(text)) == _TENANTS else None


def tenants(_: Postgres, report: Report) -> None:
    with Postgres(SETTINGS) as server:
        database = server.create_database("tenants")
        _add_tenants(database)
        role = least_role(database)
        _work(database)
        started, is_over = time.monotonic(), threading.Event()
        with Exporter(database.dsn(role), poll_interval=None) as exporter, ThreadPoolExecutor(1) as checker:
            checks = checker.submit(_slowest_health_check, exporter, is_over)
            try:
                wait_until(lambda: _scrape_after(exporter, 1), "the first poll", _TIMEOUT, pause=0.2)
                first_poll = time.monotonic() - started
                text = wait_until(lambda: _scrape_after(exporter, _POLLS), "the polls", _TIMEOUT, pause=1)
            finally:
                is_over.set()
            slowest, metrics = checks.result(), Metrics(text)
            if metrics.failing():
                raise RuntimeError(f"some readings failed:\n{exporter.log}")
    case = f"{_TENANTS:,} tenant tables"
    report.judge(f"{case}: first poll", "within 10 s", f"{first_poll:.1f} s", first_poll <= 10)
    report.judge(f"{case}: `/-/healthy`", "never over 0.5 s", f"{slowest:.2f} s at worst", slowest <= 0.5)
    counted = sum(sample.value == 1 for sample in metrics.series("claim_calls_total"))
    report.judge(f"{case}: claims", "counted for every tenant", f"{counted:,}", counted == _TENANTS)

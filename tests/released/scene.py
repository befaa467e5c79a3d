"""The server on which a release's output is recorded, and on which later code is held to it."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from lab import catalogue
from lab.exporter import Exporter, run
from lab.postgres import Postgres
from lab.process import wait_until
from lab.sessions import blocked
from lab.workload import load

PRINTED = Path(__file__).with_name("printed")
MISSING_TABLE = "not_yet"
CONFIG = {
    "queues": [
        {
            "table": "work_items",
            "pending": "state = 'new'",
            "running": "state = 'busy'",
            "failed": "state = 'broken'",
            "due_at": "next_try_at",
            "queue_column": "lane",
            "expected_peak": {"fast": 500},
            "max_wait": "90s",
        },
        {"table": "pending_notifications", "kind": "staging", "due_at": "created_at"},
        {"table": MISSING_TABLE, "pending": "true"},
    ]
}

_CLAIM = "DELETE FROM jobs WHERE id = (SELECT id FROM jobs ORDER BY run_at LIMIT 1 FOR UPDATE SKIP LOCKED)"
_OTHER_SESSIONS = (
    "SELECT 1 FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
)
# Their labels say what the server's sessions happen to be doing.
_FLEETING = ("pgqueue_sessions", "pgqueue_horizon_holder_info")
# Their values depend on the clock, the machine or the version of PostgreSQL.
_VARYING = re.compile(r"seconds|bytes|buffers|bloat|horizon_age|usage_ratio|(polls|errors|samples)_total")
_SETTINGS = ("pgqueue_max_wait_seconds",)


@contextmanager
def released_database():
    with Postgres({"autovacuum_naptime": "1d"}, managed=False) as server:
        database = server.create_database("app")
        database.execute(Path(__file__).with_name("database.sql").read_text())
        for statement in (_CLAIM, _CLAIM, _CLAIM, "NOTIFY wake_up", "VACUUM ANALYZE"):
            # A session hands in its statistics as it ends.
            wait_until(lambda: not server.execute(_OTHER_SESSIONS), "the sessions to end")
            database.execute(statement)
        yield database


def scrape(dsn, *arguments, config=None):
    with Exporter(dsn, *arguments, config=config) as exporter:
        return exporter.after_polls(2)


def series(metrics) -> dict[str, float | None]:
    """By "type name{labels}". None stands for a value that differs from run to run."""
    found = {}
    for family in text_string_to_metric_families(metrics.text):
        for name, labels, value, *_ in family.samples:
            if name not in _FLEETING:
                pairs = (f"{k}={'*' if k == 'version' else v}" for k, v in sorted(labels.items()))
                varies = _VARYING.search(name) and name not in _SETTINGS
                found[f"{family.type} {name}{{{','.join(pairs)}}}"] = None if varies else value
    return found


def declared_metrics() -> dict[str, str]:
    """Those too that appear only in an incident."""
    metrics = (metric for group in catalogue.defined_metrics().values() for metric in group)
    return {metric.name: f"{metric.type} {','.join(sorted(metric.labels))}".strip() for metric in metrics}


def flags(command: str) -> list[str]:
    """`command` is empty for the daemon."""
    usage = run(*command.split(), "--help").stdout
    options = re.findall(r"^  (-[\w.-]+)(?:, (-[\w.-]+))?", usage, re.MULTILINE)
    return sorted(flag for spellings in options for flag in spellings if flag)


@contextmanager
def incident(database) -> Iterator[None]:
    """Gives every list in the JSON of diagnose something to hold."""
    churn = "UPDATE jobs SET payload = '1'"
    with (
        load(database, churn, name="worker", rate=20, seconds=120),
        database.connect(application_name="migration") as holder,
    ):
        holder.execute("BEGIN; LOCK app_outbox")
        with blocked(database, "SELECT * FROM app_outbox", "relation"):
            yield


def diagnosis_keys(database) -> set[str]:
    arguments = ("diagnose", "--dsn", database.dsn("monitor"), "--format", "json", "--watch", "2s")
    return set(_paths(json.loads(run(*arguments, config=CONFIG).stdout), ""))


def _paths(value, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _paths(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, f"{path}[]")

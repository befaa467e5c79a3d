import json
import re
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from exporter.alerting.rules import as_rule_file
from exporter.alerting.thresholds import THRESHOLDS
from exporter.config.alerts import Alerts
from lab.exporter import Exporter
from lab.postgres import Postgres
from lab.process import wait_until
from lab.prometheus import Prometheus
from lab.rendered import DASHBOARD
from lab.sessions import blocked
from lab.workload import load

HERE = Path(__file__).parent
CONFIG = {
    "table_budget": "1m",
    "queues": [
        {
            "table": "procrastinate_jobs",
            "overrides": [{"task": "digest", "expect_every": "1s"}, {"task": "hang", "max_runtime": "1m"}],
        }
    ],
}
# The figures that the scene must show before a test looks at it.
SETTLED = (
    'queue:pgqueue_jobs:drain_seconds{queue="draining"}',
    'ALERTS{alertname="PgQueueJobsFailing", queue="failing"}',
    'ALERTS{alertname="PgQueueStalled", queue="stopped"}',
    'rate(pgqueue_attempts_total{queue="draining", outcome="succeeded"}[1m]) > 0',
    'rate(pgqueue_attempts_total{queue="jobs", outcome="unknown"}[1m]) > 0',
    "pgqueue_row_lock_holder_info",
    "pgqueue_task_silent_seconds > 1",
    "pgqueue_slot_stalled_seconds",
    "count_over_time(queue:pgqueue_stalled_seconds:limit[1m]) > 3",
)


@pytest.fixture(scope="session")
def dashboard():
    """The committed JSON, which is what users import."""
    return json.loads(DASHBOARD.read_text())


@pytest.fixture(scope="session")
def panels(dashboard):
    return {panel["title"]: panel for panel in dashboard["panels"] if panel["type"] != "row"}


def hurried_rules():
    """Evaluated each second and with no delays, so that a scene of seconds raises alerts."""
    thresholds = {alert: {"for": 0} for alert in THRESHOLDS}
    thresholds["PgQueueStalled"] |= {"least": 1}
    thresholds["PgQueueOldestJobTooOld"] |= {"max_wait": 2}
    return re.sub(r"interval: \w+", "interval: 1s", as_rule_file(Alerts(thresholds=thresholds)))


def lose_a_slot(database):
    database.execute("SELECT pg_create_logical_replication_slot('forgotten', 'pgoutput')")
    for _ in range(4):
        database.execute("SELECT pg_logical_emit_message(false, '', ''); SELECT pg_switch_wal()")
    database.execute("CHECKPOINT")


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """A Prometheus with the rules, scraping an exporter. scene.sql says what goes on there."""
    rules = tmp_path_factory.mktemp("rules") / "rules.yml"
    rules.write_text(hurried_rules())
    with ExitStack() as stack:
        prometheus = stack.enter_context(Prometheus(rule_files=[rules], scrape_seconds=1))
        prometheus.started = int(time.time())
        server = stack.enter_context(Postgres({"autovacuum": "off", "max_slot_wal_keep_size": "32MB"}))
        database = server.create_database("shop")
        lose_a_slot(database)
        database.execute(
            "CREATE FUNCTION ago(span interval) RETURNS timestamptz LANGUAGE sql AS 'SELECT now() - span'"
        )
        for library in ("procrastinate", "quartz"):
            database.execute((HERE.parent / f"queues/libraries/tables/{library}.sql").read_text())
        database.execute((HERE / "scene.sql").read_text())
        database.execute("SELECT pg_create_logical_replication_slot('debezium', 'pgoutput')")

        lock = "SELECT FROM procrastinate_jobs WHERE queue_name = 'stopped' FOR UPDATE"
        stack.enter_context(database.connect(application_name="admin")).execute(f"BEGIN; {lock}")
        stack.enter_context(blocked(database, lock, "transactionid"))
        stack.enter_context(load(database, "SELECT work();", name="worker", rate=5, seconds=600))
        exporter = stack.enter_context(Exporter(database.dsn("monitor"), config=CONFIG, poll_interval="1s"))
        prometheus.watch("db.example:9187", exporter.port)
        # As of a whole second that has passed, so that a recording made now holds them too.
        for expr in SETTLED:
            wait_until(lambda expr=expr: prometheus.query(expr, time=int(time.time()) - 1), expr, pause=0.3)
        yield prometheus

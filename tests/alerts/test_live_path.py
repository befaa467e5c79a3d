import re

from lab.alertmanager import Alertmanager, Webhook
from lab.drills.notify import NotifyStall
from lab.drills.scene import Scene
from lab.exporter import Exporter
from lab.process import wait_until
from lab.prometheus import ALERTS, Prometheus


def test_a_stalled_commit_reaches_the_pager_with_its_holder(tmp_path):
    """PostgreSQL to webhook, with only the rules' clocks shortened. The drills keep the real ones."""
    rules = tmp_path / "notify.rules.yml"
    rules.write_text(
        re.sub(r"(for|interval): \d+[sm]$", r"\1: 1s", (ALERTS / rules.name).read_text(), flags=re.M)
    )
    with (
        Webhook() as webhook,
        Alertmanager(webhook) as alertmanager,
        Prometheus(alertmanager, rule_files=[rules], scrape_seconds=1) as prometheus,
        Scene("live", prometheus) as scene,
    ):
        drill = NotifyStall(scene)
        scene.start_server(drill.settings)
        drill.prepare()
        exporter = scene.enter_context(Exporter(scene.database.dsn("monitor")))
        drill.begin()
        exporter.wait_for(
            lambda metrics: metrics.get("notify_lock_holder_info") and metrics.get("notify_lock_waiters")
        )
        prometheus.watch("orders-db", exporter.port)
        page = wait_until(lambda: [d for d in webhook.deliveries if d.receiver == "page"], "the page", 120)[0]
    assert page.labels == {
        "alertname": "PgNotifyCommitStalled",
        "severity": "critical",
        "instance": "orders-db",
        "job": "pg-queue-exporter",
    }
    assert page.summary.endswith('behind "billing-api" (postgres in billing), which waits on SyncRep.')

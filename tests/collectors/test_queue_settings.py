"""The config's labels and queue names, against the queues that really exist."""

import json
import signal

import pytest
import yaml

from exporter.collectors.depth.report import MAX_WAIT, QUEUE_INFO
from lab.exporter import Exporter, collect, run

WARNING = "matches no job seen so far"


@pytest.fixture
def lanes(queue):
    queue.execute("ALTER TABLE jobs ADD queue text; INSERT INTO jobs (queue) VALUES ('reports'), ('mail')")
    return queue


def test_labels_are_on_the_info_series_alone(lanes):
    odd = 'a "b" \\ {{ c }}\né'
    overrides = [{"queue": "rep*", "max_wait": "1h", "labels": {"team": odd}}]
    entry = {"table": "jobs", "max_wait": 30, "labels": {"team": "pay"}, "overrides": overrides}
    metrics = collect(lanes.dsn("monitor"), {"queues": [entry]})
    labelled = {
        (s.name, s.labels.get("queue")): s.labels["team"] for s in metrics.samples if "team" in s.labels
    }
    assert labelled == {
        ("pgqueue_queue_info", "reports"): odd,
        ("pgqueue_queue_info", "mail"): "pay",
        ("pgqueue_table_labels_info", None): "pay",
    }
    assert [metrics.get("max_wait_seconds", queue=name) for name in ("reports", "mail")] == [3600, 30]


@pytest.mark.parametrize(("metric", "name"), [(MAX_WAIT, "team"), (QUEUE_INFO, "queue")])
def test_a_users_label_needs_a_metric_that_declares_them_and_a_free_name(metric, name):
    with pytest.raises(ValueError, match="cannot take the labels"):
        metric.of(1, "app", "public", "jobs", "mail", user_labels={name: "a"})


def test_a_misspelled_name_is_logged_once_and_an_emptied_queue_is_not(lanes):
    config = {"queues": [{"table": "jobs", "max_wait": {"report": "1h", "mail": 5}}]}
    with Exporter(lanes.dsn("monitor"), config=config) as exporter:
        exporter.after_polls()
        lanes.execute("DELETE FROM jobs WHERE queue = 'mail'")
        metrics = exporter.after_polls(2)
        assert [metrics.get("jobs", queue=name, state="ready") for name in ("mail", "report")] == [0, 0]
        exporter.config_file.write_text(
            yaml.safe_dump({"queues": [{"table": "jobs", "max_wait": {"mail": 6}}]})
        )
        exporter.popen.send_signal(signal.SIGHUP)
        exporter.wait_for(lambda m: m.get("max_wait_seconds", queue="mail") == 6)
        assert exporter.after_polls().series("jobs", queue="report") == []
        [line] = [line for line in exporter.log.splitlines() if WARNING in line]
    assert "queue=report nearest=reports" in line


def test_diagnose_notes_a_name_that_none_of_an_entrys_tables_has(lanes):
    lanes.execute(
        "CREATE TABLE jobs_eu (LIKE jobs INCLUDING ALL); INSERT INTO jobs_eu (queue) VALUES ('sms')"
    )
    overrides = [{"queue": name, "max_wait": "1h"} for name in ("sms", "rep*", "mial*")]
    config = {"queues": [{"table": "jobs*", "overrides": overrides}]}
    result = run("diagnose", "--dsn", lanes.dsn(), "--format", "json", "--watch", "1s", config=config)
    [finding] = [f for f in json.loads(result.stdout)["findings"] if f["name"] == "PgQueueNameUnmatched"]
    assert (finding["severity"], finding["evidence"]) == ("info", ['the nearest real name is "mail"'])
    assert '"mial*"' in finding["summary"]

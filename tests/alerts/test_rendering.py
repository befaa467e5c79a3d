"""The rules and the dashboard as the commands print them."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
import yaml

from exporter.alerting.quoting import quoted
from exporter.alerting.rules import as_rule_file
from exporter.alerting.thresholds import THRESHOLDS
from exporter.config.alerts import ALERTS_KEYS, Alerts
from lab import rendered
from lab.exporter import run
from lab.prometheus import PROMTOOLS, RULE_FILES, alert_rules, run_tool
from lab.recording import Recording, selector
from lab.replay import outcome

DOCS = rendered.ALERTS_PAGE.read_text()
DEFAULT_GROUPS = [group for path in RULE_FILES for group in yaml.safe_load(path.read_text())["groups"]]
AWKWARD = "a\"} or up{b='\\ {{ .x }} << y >> <% z %> %{HOME} $a: #é😀\u2028\n`"


def printed_rules(folder, **alerts):
    done = run("rules", config={"alerts": alerts}, forked=True)
    assert (done.returncode, done.stderr) == (0, "")
    (folder / "rules.yml").write_text(done.stdout)
    return folder / "rules.yml"


def test_the_committed_files_are_current():
    files = rendered.current_files()
    stale = [path.name for path, text in files.items() if path.read_text() != text]
    assert stale == [], "Run `.venv/bin/python -m lab.rendered` and commit the result."
    assert set(RULE_FILES) <= files.keys()


def test_with_no_config_the_commands_print_the_committed_defaults():
    assert yaml.safe_load(run("rules").stdout) == {"groups": DEFAULT_GROUPS}
    operator = yaml.safe_load(run("rules", "--format", "operator").stdout)
    assert (operator["kind"], operator["spec"]) == ("PrometheusRule", {"groups": DEFAULT_GROUPS})
    assert run("dashboard").stdout == rendered.DASHBOARD.read_text()


def test_the_daemon_does_not_load_jinja():
    code = "import sys, exporter.cli.commands; print('jinja2' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_the_table_lists_exactly_the_alerts():
    assert {rule["alert"] for rule in alert_rules()} == THRESHOLDS.keys()


@pytest.mark.parametrize("alert", THRESHOLDS)
def test_every_threshold_reaches_the_rules_and_the_docs(alert):
    figures = {key: 7001 + index for index, key in enumerate(THRESHOLDS[alert])}
    text = as_rule_file(Alerts(thresholds={alert: figures}))
    rows = "".join(line for line in DOCS.splitlines() if line.startswith(f"| `{alert}` |"))
    assert [key for key, figure in figures.items() if str(figure) not in text] == []
    assert [key for key in figures if key != "for" and f"(`{key}`)" not in rows] == []


def test_the_documented_example_is_applied_and_needs_no_secret(tmp_path):
    example = yaml.safe_load(re.search(r"```yaml\n(alerts:.*?)```", DOCS, re.DOTALL)[1])
    assert set(example["alerts"]) == set(ALERTS_KEYS)
    (tmp_path / "rules.yml").write_text(run("rules", config=example | {"dsn_file": "absent"}).stdout)
    for promtool in PROMTOOLS:
        assert "SUCCESS" in run_tool(promtool, "check", "rules", "--lint-fatal", tmp_path / "rules.yml")
    groups = yaml.safe_load((tmp_path / "rules.yml").read_text())["groups"]
    alerts = [rule for group in groups for rule in group["rules"] if "alert" in rule]
    assert {rule["alert"] for rule in alerts} == THRESHOLDS.keys() - {"PgQueueBloated"}
    assert {rule["labels"]["owner"] for rule in alerts} == {"dba"}
    slow = [rule for rule in alerts if rule["alert"] == "PgQueueClaimSlow"]
    assert [(rule["expr"].split()[-2], rule["for"]) for rule in slow] == [("0.2", "10m"), ("1", "10m")]
    assert slow[0]["annotations"]["runbook_url"] == "https://wiki.example.com/runbooks.md#pgqueueclaimslow"
    dashboard = json.loads(run("dashboard", config=example).stdout)
    assert 'up{job="queues", env=~"prod|staging"}' in dashboard["templating"]["list"][1]["query"]["query"]
    assert 'job=\\"pg-queue-exporter' not in json.dumps(dashboard)


def test_with_every_alert_disabled_the_rest_is_still_valid(tmp_path):
    rules = printed_rules(tmp_path, disable=list(THRESHOLDS))
    assert "SUCCESS" in run_tool("promtool", "check", "rules", rules)
    groups = yaml.safe_load(rules.read_text())["groups"]
    assert all(group["rules"] and all("record" in rule for rule in group["rules"]) for group in groups)


@pytest.mark.parametrize("promtool", PROMTOOLS)
def test_users_text_stays_text(tmp_path, promtool):
    url = "https://wiki/{{.x}}?a=%{HOME}&b=\"'\\{"
    literal = selector({"env": AWKWARD.replace("\n", "")})
    rules = printed_rules(tmp_path, selector=literal, runbook_url=url, labels={"on": AWKWARD, "no": "007"})
    env = AWKWARD.replace("\n", "")
    summary = f"Prometheus has no target that matches env={quoted(env)}, so no queue alert can fire."
    alert = {
        "exp_labels": {"severity": "critical", "env": env, "on": AWKWARD, "no": "007"},
        "exp_annotations": {
            "summary": summary,
            "description": "Start the exporter, or fix the scrape configuration.",
            "runbook_url": f"{url}#pgqueueexporterdown",
        },
    }
    check = {"eval_time": "2m", "alertname": "PgQueueExporterDown", "exp_alerts": [alert]}
    test = {"rule_files": [str(rules)], "tests": [{"interval": "1m", "alert_rule_test": [check]}]}
    (tmp_path / "test.yml").write_text(yaml.safe_dump(test))
    assert "SUCCESS" in run_tool(promtool, "test", "rules", tmp_path / "test.yml")


def test_a_selector_keeps_the_rules_to_its_own_targets(tmp_path):
    recording = Recording.load("ignored-warning")
    twins = [
        replace(s, labels=s.labels | {"job": job}) for s in recording.series for job in ("ours", "theirs")
    ]
    rules = printed_rules(tmp_path, selector='job="ours"')
    selected = outcome(tmp_path, replace(recording, series=twins), [rules], "promtool")
    assert selected.steps_firing["PgQueueHorizonPinned", "critical"]
    assert selected == outcome(tmp_path, recording, [printed_rules(tmp_path)], "promtool")


def test_server_labels_keep_servers_of_one_name_apart_under_added_labels(tmp_path):
    """Both have the old horizon, and only one has a table that suffers from it."""
    recording = Recording.load("forgotten-transaction")
    twins = [
        replace(s, labels=s.labels | {"env": env} | ({"team": "db"} if "relname" in s.labels else {}))
        for s in recording.series
        for env in (["prod"] if "relname" in s.labels else ["prod", "test"])
    ]
    rules = [printed_rules(tmp_path, server_labels=["env"])]
    alone, beside = (
        outcome(tmp_path, r, rules, "promtool") for r in (recording, replace(recording, series=twins))
    )
    pinned = ("PgQueueHorizonPinned", "warning")
    assert beside.steps_firing[pinned] == alone.steps_firing[pinned]

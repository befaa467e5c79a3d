"""Alerts carry the `labels` of their queue or table, and never depend on them to fire."""

import re
from pathlib import Path

import pytest
import yaml

from lab.prometheus import ALERTS, PROMTOOLS, run_tool
from lab.recording import selector

TABLE = {"instance": "a", "datname": "app", "schemaname": "public", "relname": "jobs"}
MAIL, SMS = TABLE | {"queue": "mail"}, TABLE | {"queue": "sms"}
TOO_OLD = 'ALERTS{alertname="PgQueueOldestJobTooOld", severity="warning"}'

each_promtool = pytest.mark.parametrize("promtool", PROMTOOLS)


def series(name, labels, values):
    return {"series": selector({"__name__": f"pgqueue_{name}", **labels}), "values": values}


def too_old(minute, *alerts):
    own = {"__name__": "ALERTS", "alertname": "PgQueueOldestJobTooOld", "severity": "warning"}
    expected = [{"labels": selector({**own, "alertstate": "firing", **each}), "value": 1} for each in alerts]
    return {"expr": TOO_OLD, "eval_time": f"{minute}m", "exp_samples": expected}


def passes(folder, promtool, cases, rule_files):
    file = {"rule_files": list(map(str, rule_files)), "evaluation_interval": "15s", "tests": cases}
    groups = [group["name"] for path in rule_files for group in yaml.safe_load(path.read_text())["groups"]]
    # The faults are there from the first instant, so the labels must be too.
    file["group_eval_order"] = sorted(groups, key=lambda name: not name.endswith(".labels"))
    (folder / "test.yml").write_text(yaml.safe_dump(file))
    return "SUCCESS" in run_tool(promtool, "test", "rules", folder / "test.yml")


@each_promtool
def test_labels_follow_the_queue_through_gaps_and_reloads(tmp_path, promtool):
    def case(inputs, *checks):
        ages = [series("oldest_ready_age_seconds", queue, "9000x30") for queue in (MAIL, SMS)]
        return {"interval": "1m", "input_series": ages + inputs, "promql_expr_test": list(checks)}

    pay, bi = MAIL | {"team": "pay"}, MAIL | {"team": "bi"}
    cases = [
        case([], too_old(10, MAIL, SMS)),
        case([series("queue_info", pay, "1x9 stale 1x5")], *(too_old(m, pay, SMS) for m in (9, 10, 11))),
        case(
            [series("queue_info", pay, "1x9 stale"), series("queue_info", bi, "_x10 1x20")],
            too_old(9, pay, SMS),
            too_old(20, bi, SMS),
        ),
        # With no mark that the old series has ended, both are there for five minutes.
        case([series("queue_info", pay, "1x9"), series("queue_info", bi, "_x10 1x20")], too_old(25, bi, SMS)),
        # A target's label changes, so for two minutes the queue has two ages.
        case(
            [
                series("queue_info", pay, "1x30"),
                series("oldest_ready_age_seconds", MAIL | {"pod": "old"}, "9000x9 stale"),
            ],
            too_old(11, pay, SMS),
        ),
    ]
    assert passes(tmp_path, promtool, cases, [ALERTS / "backlog.rules.yml"])


@pytest.mark.parametrize(
    "topic",
    [
        "backlog",
        "tables",
        "vacuum",
        "exporter",
        "ids",
        *(pytest.param(topic, marks=pytest.mark.slow) for topic in ("stalled", "stuck", "failures")),
    ],
)
def test_every_alert_of_a_queue_or_table_carries_its_labels_and_keeps_its_words(tmp_path, topic):
    """Runs the rules' own promtool tests again, with labels on whatever they expect an alert for."""
    text = (ALERTS / f"tests/{topic}.test.yml").read_text()
    # To PyYAML, 0x6 is a hexadecimal number.
    file = yaml.safe_load(re.sub(r"(?m)values: (0x\d+)$", r"values: '\1'", text))
    cases = file["tests"]
    labelled = set()
    for case in cases:
        infos, before = {}, len(labelled)
        case.pop("promql_expr_test", None)
        for check in case.get("alert_rule_test", ()):
            for alert in check["exp_alerts"]:
                labels = alert["exp_labels"]
                if "relname" in labels:
                    name = "queue_info" if "queue" in labels else "table_labels_info"
                    alert["exp_labels"] = labels = labels | {"owner": name}
                    own = {key: text for key, text in labels.items() if key not in ("severity", "part")}
                    info = series(name, own, "1x300")
                    infos[info["series"]] = info
                    labelled.add((check["alertname"], labels["severity"], labels.get("part")))
        case["input_series"] = [*case["input_series"], *infos.values()] if len(labelled) > before else None
    rule_files = {
        ALERTS / Path(name).name for name in (*file["rule_files"], "backlog.rules.yml", "tables.rules.yml")
    }
    assert labelled
    assert passes(tmp_path, "promtool", [case for case in cases if case["input_series"]], sorted(rule_files))

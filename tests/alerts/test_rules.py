import re

import pytest
import yaml

from lab import runbook
from lab.prometheus import ALERTS, PROMTOOLS, RULE_FILES, alert_rules, run_tool
from lab.tools import ROOT

PROMTOOL_TESTS = sorted((ALERTS / "tests").glob("*.test.yml"))
CASES = [case for path in PROMTOOL_TESTS for case in yaml.load(path.read_text(), yaml.CSafeLoader)["tests"]]
RULES = {f"{rule['alert']}-{rule['labels']['severity']}": rule for rule in alert_rules()}
DOCS = (ROOT / "docs" / "alerts.md").read_text()

each_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
each_promtool = pytest.mark.parametrize("promtool", PROMTOOLS)


def test_the_newer_promtool_is_version_3():
    assert run_tool("promtool-3", "--version").startswith("promtool, version 3.")


@each_promtool
def test_promtool_accepts_the_rules(promtool):
    checked = run_tool(promtool, "check", "rules", "--lint-fatal", *RULE_FILES)
    assert checked.count("SUCCESS") == len(RULE_FILES)


@pytest.mark.parametrize("promtool", ["promtool", pytest.param("promtool-3", marks=pytest.mark.slow)])
@pytest.mark.parametrize("path", PROMTOOL_TESTS, ids=lambda path: path.name)
def test_promtool_tests_pass(promtool, path):
    assert "SUCCESS" in run_tool(promtool, "test", "rules", path)


@each_rule
def test_is_shown_to_fire_to_resolve_and_to_stay_quiet(rule):
    def timeline(case):
        """F where this rule fires and q where it does not, in the order of the case's checks."""
        checks = (check for check in case.get("alert_rule_test", ()) if check["alertname"] == rule["alert"])
        severities = ({alert["exp_labels"]["severity"] for alert in check["exp_alerts"]} for check in checks)
        return "".join("F" if rule["labels"]["severity"] in firing else "q" for firing in severities)

    timelines = [timeline(case) for case in CASES]
    assert any("Fq" in line for line in timelines)
    assert any(line.startswith("q") for line in timelines)


@each_rule
def test_links_to_a_whole_runbook(rule):
    assert rule["annotations"]["runbook_url"] == f"docs/runbooks.md#{rule['alert'].lower()}"
    section = runbook.TEXT.split(f"\n## {rule['alert']}\n")[1].split("\n## ")[0]
    assert re.findall(r"^\*\*(\w+)\.\*\*", section, re.MULTILINE) == ["Meaning", "Confirm", "Remedy", "Risks"]
    assert "```sql" in section


@each_rule
def test_docs_have_its_row(rule):
    start = f"| `{rule['alert']}` | {rule['labels']['severity']} |"
    (row,) = (line for line in DOCS.splitlines() if line.startswith(start))
    assert row.split("|")[-2].split()[0] == rule.get("for", "0s")

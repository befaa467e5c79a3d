"""Whatever labels an installation adds, each drill fires the same alerts for as long, in the same words."""

import copy
import json
from dataclasses import replace

import pytest
import yaml

from lab.drills.catalog import DRILLS
from lab.prometheus import PROMTOOLS, RULE_FILES
from lab.recording import Recording
from lab.replay import outcome

# kind: the labels that it adds to a scraped series
ON_SERIES = {
    "target": lambda labels: {"cluster": "eu"},
    "all but up": lambda labels: {"source": "exporter"} if labels["__name__"] != "up" else {},
    "by database": lambda labels: {"product": "shop"} if "datname" in labels else {},
    "by table": lambda labels: {"tier": "gold"} if "relname" in labels else {},
    "by queue": lambda labels: {"team": "payments"} if "queue" in labels else {},
}
# kind: the labels that it adds to a rule
ON_RULES = {
    "every rule": lambda rule: {"tenant": "a"},
    "every rule, over a target's label": lambda rule: {"cluster": "ruler"},
    "alerts": lambda rule: {"team": "db", "route": rule["alert"]} if "alert" in rule else {},
}
KINDS = [*ON_SERIES, *ON_RULES]
# A culprit's lookup, an escalation, a table's kind and a queue's own labels.
ALWAYS = ("notify-stall", "ignored-warning", "stranded-tail", "workers-stopped")
GROUPS = [group for path in RULE_FILES for group in yaml.safe_load(path.read_text())["groups"]]


def replayed(folder, name, kinds, promtool):
    recording = Recording.load(name)
    groups = copy.deepcopy(GROUPS)
    for kind in ON_RULES.keys() & kinds:
        for rule in (rule for group in groups for rule in group["rules"]):
            rule["labels"] = rule.get("labels", {}) | ON_RULES[kind](rule)
    for kind in ON_SERIES.keys() & kinds:
        labelled = [replace(s, labels=s.labels | ON_SERIES[kind](s.labels)) for s in recording.series]
        recording = replace(recording, series=labelled)
    (folder / "rules.yml").write_text(json.dumps({"groups": groups}))
    return outcome(folder, recording, [folder / "rules.yml"], promtool)


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in ALWAYS else pytest.mark.slow) for name in DRILLS],
)
def test_all_kinds_at_once_change_nothing(tmp_path, name):
    plain = replayed(tmp_path, name, [], "promtool")
    for page in DRILLS[name].pages:
        assert plain.steps_firing[page.alert, page.severity]
        assert any(all(word in summary for word in page.names) for summary in plain.summaries)
    assert replayed(tmp_path, name, KINDS, "promtool") == plain


@pytest.mark.slow
@pytest.mark.parametrize("promtool", PROMTOOLS)
@pytest.mark.parametrize("name", DRILLS)
def test_each_kind_alone_changes_nothing(tmp_path, name, promtool):
    plain = replayed(tmp_path, name, [], promtool)
    assert {kind: replayed(tmp_path, name, [kind], promtool) for kind in KINDS} == dict.fromkeys(KINDS, plain)

"""The JSON is what its source and the alert rules make it."""

import itertools
import json
import re

import pytest
import yaml

from dashboards.dashboard import GRID_WIDTH, OUTPUT, render
from dashboards.figures import ALERTS, Figures

SEVERITY_OF = {"blue": "info", "orange": "warning", "red": "critical"}
RULES = [
    rule
    for path in ALERTS.glob("*.rules.yml")
    for group in yaml.safe_load(path.read_text())["groups"]
    for rule in group["rules"]
]


def lines(panel):
    steps = panel["fieldConfig"]["defaults"].get("thresholds", {"steps": []})["steps"]
    return {SEVERITY_OF[step["color"]]: step["value"] for step in steps[1:]}


def edited_rules(folder, pattern, replacement):
    for path in ALERTS.glob("*.rules.yml"):
        (folder / path.name).write_text(re.sub(pattern, replacement, path.read_text()))
    return Figures(folder)


def test_the_committed_json_is_current():
    current = OUTPUT.read_text() == render(Figures(ALERTS))
    assert current, "Run `.venv/bin/python -m dashboards` and commit the result."


def test_each_line_is_a_figure_of_the_rule_that_its_panel_names(panels):
    drawn = [(panel, *line) for panel in panels.values() for line in lines(panel).items()]
    assert len(drawn) > 15
    for panel, severity, value in drawn:
        alert = re.search(r"Lines?: .*?(Pg\w+)", panel["description"])[1]
        [expr] = (r["expr"] for r in RULES if r.get("alert") == alert and r["labels"]["severity"] == severity)
        # Comparing with a bare series is comparing with one times it.
        figures = {float(number or 1) for number in re.findall(r">=? ([\d.]*)", expr)}
        assert value in figures, (panel["title"], severity)


def test_a_changed_rule_moves_its_line(tmp_path, panels):
    figures = edited_rules(tmp_path, r"(table:pgqueue_claim_seconds:worst >) (\d)", r"\1 7\2")
    [moved] = (p for p in json.loads(render(figures))["panels"] if p["title"] == "Time to claim a job")
    before = lines(panels["Time to claim a job"])
    assert before.keys() == {"warning", "critical"}
    assert lines(moved) == {severity: 70 + value for severity, value in before.items()}


def test_a_rule_that_no_longer_has_the_figure_stops_the_generator(tmp_path):
    with pytest.raises(LookupError, match="PgQueueClaimSlow"):
        render(edited_rules(tmp_path, "claim_seconds:worst", "claim_seconds:renamed"))


def test_it_names_only_alerts_and_recorded_series_that_exist():
    named = set(re.findall(r"\bPg(?:Queue|Notify)\w+|\w+:pgqueue_\w+:\w+", OUTPUT.read_text()))
    assert named
    assert named <= {rule.get("alert") or rule["record"] for rule in RULES}


def test_every_panel_has_its_own_title_a_description_and_a_unit(dashboard, panels):
    assert len(panels) == sum(panel["type"] != "row" for panel in dashboard["panels"])
    for title, panel in panels.items():
        assert panel["description"], title
        assert panel["type"] == "table" or panel["fieldConfig"]["defaults"]["unit"], title


def test_every_query_uses_the_picked_data_source(dashboard, panels):
    picker, *variables = dashboard["templating"]["list"]
    targets = [target for panel in panels.values() for target in panel["targets"]]
    users = [*variables, *dashboard["annotations"]["list"], *panels.values(), *targets]
    assert {user["datasource"]["uid"] for user in users} == {f"${{{picker['name']}}}"}


def test_panels_fill_the_grid_without_overlapping(dashboard):
    cells = sorted(
        itertools.chain.from_iterable(
            itertools.product(range(at["y"], at["y"] + at["h"]), range(at["x"], at["x"] + at["w"]))
            for at in (panel["gridPos"] for panel in dashboard["panels"])
        )
    )
    assert cells == list(itertools.product(range(cells[-1][0] + 1), range(GRID_WIDTH)))

"""Every query of the dashboard, on real Prometheus over the drills' recordings."""

import re
from dataclasses import replace

import pytest

from lab.prometheus import backfilled
from lab.recording import Recording, Series

END = 1_700_000_100  # any past time
VARIABLES = {"server": "instance", "database": "datname", "table": "relname", "queue": "queue"}
AWKWARD = """o'neil "x" \\d+.*(a|b)[$^{1}/ é"""


def own_series(drill):
    """Without those of a standby scraped beside it."""
    return [series for series in drill.series if series.labels.get("instance") == drill.name]


def rewritten(recording, name, labels=dict, keep=bool):
    """A copy that poses as another server."""
    kept = (s for s in own_series(recording) if keep(s))
    series = [Series(labels(s.labels) | {"instance": name}, s.values) for s in kept]
    return replace(recording, name=name, series=series)


def awkward_names(labels):
    return labels | {
        key: f"{AWKWARD} {labels[key]}" for key in labels.keys() & {*VARIABLES.values(), "holder"}
    }


@pytest.fixture(scope="module")
def drills():
    recordings = Recording.load_all()
    assert recordings
    return recordings


@pytest.fixture(scope="module")
def pinned(drills):
    """A drill in which something holds the horizon beside a queue."""
    return next(
        d for d in drills if any(s.labels.get("alertname") == "PgQueueHorizonPinned" for s in d.series)
    )


@pytest.fixture(scope="module")
def grafana(drills, pinned, dashboard):
    copies = [
        rewritten(pinned, AWKWARD, labels=awkward_names),
        rewritten(pinned, "no-rules", keep=lambda series: re.fullmatch(r"up|pgqueue_\w+", series.name)),
        rewritten(pinned, "unscraped", keep=lambda series: ":" in series.name),
    ]
    with backfilled([*drills, *copies], END) as prometheus:
        yield Grafana(prometheus, dashboard, END - max(drill.seconds for drill in drills))


class Grafana:
    """Fills in variables as Grafana does, and asks Prometheus. An unchosen variable is All."""

    def __init__(self, prometheus, dashboard, start):
        self.prometheus, self.start = prometheus, start
        self.variables = {variable["name"]: variable for variable in dashboard["templating"]["list"]}

    def filled(self, expr, chosen):
        def as_regex(match):
            if match[1] not in chosen:
                return self.variables[match[1]]["allValue"]
            escaped = [re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", value) for value in chosen[match[1]]]
            return escaped[0] if len(escaped) == 1 else f"({'|'.join(escaped)})"

        return re.sub(r"\$\{(\w+):regex\}", as_regex, expr.replace("$__rate_interval", "1m"))

    def run(self, expr, **chosen):
        """At every step of the drills, so an instant query is tried at each moment too."""
        return self.prometheus.query_range(self.filled(expr, chosen), self.start, END)

    def options(self, name, **chosen):
        variable = self.variables[name]
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]["query"]).groups()
        scope = {"match[]": self.filled(selector, chosen), "start": self.start, "end": END}
        values = self.prometheus.api(f"label/{label}/values", **scope)
        return [value for value in values if re.search(variable["regex"].strip("/"), value)]

    def levels(self, tile, **chosen):
        """The tile's level at each time when it has data."""
        found = self.run(tile["targets"][0]["expr"], **chosen)
        shown = [(time, series["metric"]["level"]) for series in found for time, _ in series["values"]]
        assert len(shown) == len(dict(shown)), f"{tile['title']} shows two values at once"
        return dict(shown)


def queries(panels):
    return [(title, target) for title, panel in panels.items() for target in panel["targets"]]


def tiles(panels):
    return [panel for panel in panels.values() if panel["type"] == "stat"]


def worst_alerts(drill, counts):
    """The worst severity at each time, among the drill's alerts whose labels pass `counts`."""
    alerts = [s for s in own_series(drill) if s.name == "ALERTS" and counts(s.labels)]
    return {
        END - drill.seconds + step * drill.step: severity
        for severity in ("warning", "critical")
        for alert in alerts
        for step, value in enumerate(alert.values)
        if value and alert.labels["severity"] == severity
    }


def test_every_panel_query_returns_series_with_the_labels_that_it_shows(grafana, panels):
    unanswered = []
    for title, target in queries(panels):
        found = grafana.run(target["expr"])
        shown = set(re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")))
        for step in panels[title].get("transformations", [])[:1]:
            shown |= set(step["options"]["include"]["names"]) - {"Value"}
        if not found or shown - {label for series in found for label in series["metric"]}:
            unanswered.append((title, target["refId"]))
    assert unanswered == []


def test_no_two_lines_of_a_graph_share_a_legend(grafana, panels):
    for title, target in queries(panels):
        if panels[title]["type"] == "timeseries":
            labels = re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])
            legends = [tuple(map(series["metric"].get, labels)) for series in grafana.run(target["expr"])]
            assert len(legends) == len(set(legends)), title


def test_every_annotation_marks_its_own_severity(grafana, dashboard):
    marked = [grafana.run(annotation["expr"]) for annotation in dashboard["annotations"]["list"]]
    assert [{series["metric"]["severity"] for series in found} for found in marked] == [
        {"critical"},
        {"warning"},
    ]


def test_each_variable_lists_what_lies_within_the_ones_before_it(grafana, drills, pinned):
    assert {drill.name for drill in drills} <= set(grafana.options("server"))
    job = next(series.labels for series in pinned.series if series.name == "pgqueue_jobs")
    chosen = {}
    for name, label in VARIABLES.items():
        assert job[label] in grafana.options(name, **chosen)
        assert name == "server" or grafana.options(name, **chosen | {[*chosen][-1]: ["absent"]}) == []
        chosen[name] = [job[label]]


def test_choosing_a_server_hides_the_others(grafana, panels, pinned):
    for title, target in queries(panels):
        instances = {
            series["metric"].get("instance") for series in grafana.run(target["expr"], server=[pinned.name])
        }
        assert instances <= {pinned.name, None}, title


def test_names_with_quotes_and_regex_characters_select_just_what_plain_names_do(grafana, panels, pinned):
    plain, awkward = {"server": [pinned.name]}, {"server": [AWKWARD]}
    for name in ("database", "table", "queue"):
        plain[name] = [*grafana.options(name, **plain), "another"]
        awkward[name] = [*grafana.options(name, **awkward), "another"]
        assert awkward[name][0] == f"{AWKWARD} {plain[name][0]}"

    def moments(target, chosen):
        return sorted(
            time for series in grafana.run(target["expr"], **chosen) for time, _ in series["values"]
        )

    for title, target in queries(panels):
        assert moments(target, awkward) == moments(target, plain), title
    assert grafana.run(panels["Jobs waiting"]["targets"][0]["expr"], queue=[".*"]) == []


def test_choosing_a_queue_keeps_its_databases_alerts_in_view(grafana, panels, pinned):
    found = grafana.run(panels["Firing alerts"]["targets"][0]["expr"], table=["jobs"], queue=["jobs"])
    assert "PgQueueHorizonPinned" in {series["metric"]["alertname"] for series in found}


def test_the_alerts_tile_shows_the_worst_firing_alert_of_every_drill(grafana, panels, drills):
    for drill in drills:
        levels = grafana.levels(panels["Alerts"], server=[drill.name])
        expected = worst_alerts(drill, lambda labels: labels["alertstate"] == "firing")
        # The backfill has no staleness markers, so a series lasts one step longer than it did.
        lingering = {time + drill.step for time in expected}
        assert levels, drill.name
        assert all(levels.get(time) in {severity, "critical"} for time, severity in expected.items()), (
            drill.name
        )
        assert {time for time, level in levels.items() if level != "ok"} <= expected.keys() | lingering


def test_a_tile_is_never_green_while_one_of_its_alerts_is_active(grafana, panels, drills):
    seen = set()
    for tile in tiles(panels):
        names = re.findall(r"Pg\w+", tile["description"])
        for drill in drills if names else []:
            levels = grafana.levels(tile, server=[drill.name])
            active = worst_alerts(drill, lambda labels, names=names: labels["alertname"] in names)
            assert all(levels.get(time) != "ok" for time in active), (tile["title"], drill.name)
            assert active or set(levels.values()) <= {"ok"}, (tile["title"], drill.name)
            seen |= set(levels.values())
    assert seen == {"ok", "warning", "critical"}


def test_the_culprits_table_names_every_recorded_culprit(grafana, panels, drills):
    recorded = {
        (drill.name, series.labels["holder"])
        for drill in drills
        for series in own_series(drill)
        if re.fullmatch(r"pgqueue_\w+_(holder|suspect)_info", series.name) and "holder" in series.labels
    }
    found = grafana.run(panels["Culprits"]["targets"][0]["expr"])
    assert recorded
    assert recorded <= {(series["metric"]["instance"], series["metric"].get("holder")) for series in found}


def test_without_the_rules_no_tile_claims_health(grafana, panels):
    with_data = [tile["title"] for tile in tiles(panels) if grafana.levels(tile, server=["no-rules"])]
    assert with_data == ["Blind spots"]


def test_without_readings_every_panel_is_empty(grafana, panels):
    """The rules' own series outlast the readings by minutes. No panel may pass them off as current."""
    assert [
        title for title, target in queries(panels) if grafana.run(target["expr"], server=["unscraped"])
    ] == []


def test_an_unreachable_database_is_a_red_blind_spot(grafana, panels, drills):
    down = next(d for d in drills if any(s.name == "pgqueue_up" and 0 in s.values for s in d.series))
    assert set(grafana.levels(panels["Blind spots"], server=[down.name]).values()) >= {"ok", "critical"}


def test_prometheus_rejects_a_broken_query(grafana, panels):
    with pytest.raises(ValueError, match="parse error"):
        grafana.run(panels["Depth"]["targets"][0]["expr"].replace("topk(", "topk((", 1))

"""Replays what the exporter served during each drill against today's rules, on Prometheus 2 and 3."""

import re
from dataclasses import replace

import pytest

from lab.drills.catalog import DRILLS
from lab.exporter import collect
from lab.prometheus import PROMTOOLS, RULE_FILES, run_tool
from lab.recording import Recording
from lab.replay import write_promtool_test

FAULTS = [name for name, drill in DRILLS.items() if drill.pages]
EVER_FIRED = (
    'group by (alertname, severity) (max_over_time(ALERTS{alertstate="firing",severity!="info"}[1h]))'
)


def replay(tmp_path, recording, checks, promtool):
    """Each check is PromQL that must return something when the recording ends."""
    tests = [
        {"expr": f"group({check})", "eval_time": f"{recording.seconds}s", "exp_samples": [{"value": 1}]}
        for check in checks
    ]
    write_promtool_test(tmp_path / "replay.yml", recording, RULE_FILES, promql_expr_test=tests)
    return run_tool(promtool, "test", "rules", tmp_path / "replay.yml")


def firing(alert, severity):
    return f'ALERTS{{alertname="{alert}",severity="{severity}",alertstate="firing"}}'


def fired_once(page):
    """Firing, then not: one rise and one fall."""
    alert = firing(page.alert, page.severity)
    return f"changes((group({alert}) or vector(0))[1h:15s]) == 2"


@pytest.mark.parametrize("promtool", ["promtool", pytest.param("promtool-3", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", DRILLS)
def test_the_drills_alerts_fire_once_and_resolve_and_no_other_fires(tmp_path, name, promtool):
    drill = DRILLS[name]
    real = [*((page.alert, page.severity) for page in drill.pages), *drill.may_also_page]
    # These fire in Prometheus behind a page, and Alertmanager holds them back.
    hidden = [
        (alert, severity)
        for alert in (*drill.inhibits, *drill.may_inhibit)
        for severity in ("warning", "critical")
    ]
    others = "".join(
        f" unless on (alertname, severity) max_over_time({firing(*a)}[1h])" for a in real + hidden
    )
    checks = [f"absent({EVER_FIRED}{others})", *(fired_once(page) for page in drill.pages)]
    checks += [f"max_over_time({firing(alert, 'critical')}[1h])" for alert in drill.inhibits]
    assert "SUCCESS" in replay(tmp_path, Recording.load(name), checks, promtool)


@pytest.mark.slow
@pytest.mark.parametrize("promtool", PROMTOOLS)
@pytest.mark.parametrize("name", [name for name in FAULTS if DRILLS[name].in_database])
def test_a_minute_without_the_exporter_does_not_end_the_page(tmp_path, name, promtool):
    recording, page = Recording.load(name), DRILLS[name].pages[0]
    first = (recording.first_fired()[page.alert] - recording.start) // recording.step + 1

    def with_gap(series):
        gap = [0 if series.name == "up" else None] * (60 // recording.step)
        # The gap is inserted, not overwritten: some drills are cured within a minute of the page.
        return replace(series, values=series.values[:first] + gap + series.values[first - 1 :])

    interrupted = replace(recording, series=[with_gap(series) for series in recording.scraped()])
    back = first * recording.step + 60
    checks = [f"{firing(page.alert, page.severity)} @ {moment}" for moment in (back - recording.step, back)]
    assert "SUCCESS" in replay(tmp_path, interrupted, checks, promtool)


def test_every_metric_in_the_rules_was_served_by_the_real_exporter(queue):
    text = "".join(path.read_text() for path in RULE_FILES)
    used = set(re.findall(r"(?<![\w:#])pgqueue_\w+", text))
    assert used
    recorded = {series.name for recording in Recording.load_all() for series in recording.series}
    # No drill gives its queue labels.
    labelled = collect(queue.dsn("monitor"), {"queues": [{"table": "jobs", "labels": {"team": "billing"}}]})
    assert used - recorded - {sample.name for sample in labelled.samples} == set()

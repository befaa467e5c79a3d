"""Replays a recording through the rules with promtool, and reports what fired."""

import ast
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lab.prometheus import run_tool
from lab.recording import Recording, selector

_STEPS_FIRING = 'sum by (alertname, severity) (count_over_time(ALERTS{alertstate="firing"}[1h]))'
_SAMPLE = re.compile(r'\{alertname="(\w+)", severity="(\w+)"\} (\S+?),?(?:\s|$)')
_SUMMARY = re.compile(r'Annotations:\{.*summary=(".*")\}')


def write_promtool_test(path: Path, recording: Recording, rules: Iterable[Path], **checks: object) -> None:
    inputs = [
        {
            "series": selector(series.labels),
            "values": " ".join("stale" if value is None else f"{value:f}" for value in series.values),
        }
        for series in recording.starting_at(0).scraped()
    ]
    step = f"{recording.step}s"
    case = {"interval": step, "input_series": inputs, **checks}
    file = {"rule_files": [str(rule) for rule in rules], "evaluation_interval": step, "tests": [case]}
    path.write_text(json.dumps(file, ensure_ascii=False))  # JSON is YAML, and far quicker to write.


@dataclass(frozen=True)
class Outcome:
    steps_firing: dict[tuple[str, str], float]  # by alert and severity
    summaries: set[str]


def outcome(folder: Path, recording: Recording, rules: Iterable[Path], promtool: str) -> Outcome:
    """The summaries are those of every half minute, of the alerts that fired in the drill."""
    end = recording.seconds
    write_promtool_test(
        folder / "outcome.yml",
        recording,
        rules,
        promql_expr_test=[{"expr": _STEPS_FIRING, "eval_time": f"{end}s"}],
        alert_rule_test=[
            {"alertname": alert, "eval_time": f"{moment}s"}
            for alert, first in recording.first_fired().items()
            for moment in range(first - recording.start, end + 1, 30)
        ],
    )
    # The checks expect nothing, because promtool shows what it found only when they fail.
    try:
        report = run_tool(promtool, "test", "rules", folder / "outcome.yml")
    except RuntimeError as failure:
        report = str(failure)
        if "got:" not in report or " err: " in report:
            raise
    steps = {(alert, severity): float(count) for alert, severity, count in _SAMPLE.findall(report)}
    return Outcome(steps, {ast.literal_eval(string) for string in _SUMMARY.findall(report)})

"""Reads the dashboard's thresholds out of the alert rules, so that each figure is written once."""

import re
from pathlib import Path

import yaml

ALERTS = Path(__file__).resolve().parent.parent / "alerts"

BySeverity = dict[str, float]


class Figures:
    def __init__(self, folder: Path) -> None:
        files = (yaml.safe_load(path.read_text()) for path in sorted(folder.glob("*.rules.yml")))
        self._rules = [rule for file in files for group in file["groups"] for rule in group["rules"]]

    def limits(self, alert: str, series: str) -> BySeverity:
        """The N of `series > N` in the alert's rules."""
        return self._find(alert, rf"{series}\b[^<>\n]*>=? (\d[\d.]*)", f"{series} > N")

    def multiples(self, alert: str, series: str) -> BySeverity:
        """The N of `> N * series`, which is 1 in `> series`."""
        return self._find(alert, rf">=? (?:(\d[\d.]*) \* )?(?:\w+\()?{series}\b", f"> N * {series}")

    def _find(self, alert: str, pattern: str, shape: str) -> BySeverity:
        found = {
            rule["labels"]["severity"]: float(match[1] or 1)
            for rule in self._rules
            if rule.get("alert") == alert and (match := re.search(pattern, rule["expr"]))
        }
        if not found:
            raise LookupError(f"No rule of {alert} says `{shape}`. Update the panel that draws it.")
        return found

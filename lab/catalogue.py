"""Every metric that the exporter defines. Run it to rewrite the tables in docs/metrics.md."""

import importlib
import pkgutil
import re

import exporter
from exporter.collectors.metric import QUEUE, TABLE, Metric
from lab.tools import ROOT

PAGE = ROOT / "docs/metrics.md"

_TABLE = re.compile(r"(<!-- metrics: ([^>]+) -->\n).*?(<!-- /metrics -->)", re.DOTALL)


def defined_metrics() -> dict[str, list[Metric]]:
    """By module, without the leading `exporter.`."""
    found: dict[str, list[Metric]] = {}
    for module in pkgutil.walk_packages(exporter.__path__, "exporter."):
        if metrics := [
            v for v in vars(importlib.import_module(module.name)).values() if isinstance(v, Metric)
        ]:
            found[module.name.removeprefix("exporter.")] = metrics
    return found


def _row(metric: Metric) -> str:
    labels = ", ".join(f"`{label}`" for label in metric.labels)
    for shorthand, group in (("*queue*", QUEUE), ("*table*", TABLE)):
        labels = labels.replace(", ".join(f"`{label}`" for label in group), shorthand)
    if metric.has_user_labels:
        labels += ", the config's `labels`"
    return f"| `{metric.name}` | {labels} | {metric.help} |\n"


def current_page() -> str:
    metrics = defined_metrics()

    def table(section: re.Match[str]) -> str:
        rows = (_row(metric) for module in section[2].split() for metric in metrics[module])
        return "".join([section[1], "| Metric | Labels | Meaning |\n|---|---|---|\n", *rows, section[3]])

    return _TABLE.sub(table, PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(current_page())

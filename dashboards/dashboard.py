"""Puts the rows, variables and annotations together."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from dashboards import details, overview
from dashboards.figures import Figures
from dashboards.panels import COLOURS, DATASOURCE, Json
from dashboards.selection import variables

OUTPUT = Path(__file__).with_name("pg-queue-exporter.json")
GRID_WIDTH = 24


def _laid_out(rows: Mapping[str, list[Json]]) -> Iterator[Json]:
    """Left to right, wrapping like text. Each panel takes the height of the first on its line."""
    x = y = height = 0
    for title, panels in rows.items():
        heading = {"type": "row", "title": title, "collapsed": False, "panels": []}
        for panel in (heading | {"gridPos": {"w": GRID_WIDTH, "h": 1}}, *panels):
            width = panel["gridPos"]["w"]
            if not x or x + width > GRID_WIDTH:
                x, y, height = 0, y + height, panel["gridPos"]["h"]
            yield panel | {"gridPos": {"x": x, "y": y, "w": width, "h": height}}
            x += width


def _annotation(severity: str) -> Json:
    return {
        "name": f"{severity.capitalize()} alerts",
        "datasource": DATASOURCE,
        "enable": True,
        "iconColor": COLOURS[severity],
        "expr": overview.firing(severity),
        "step": "15s",
        # Users' names go in tags, which are plain text. The title and the text are HTML.
        "titleFormat": "{{alertname}}",
        "tagKeys": "instance,datname,relname,queue",
    }


def render(figures: Figures) -> str:
    rows = {
        "Is it well, and if not, who?": overview.panels(figures),
        "Vacuum and horizon": details.vacuum(figures),
        "Queues": details.queues(figures),
        "NOTIFY": details.notify(figures),
        "Outbox and staging": details.outbox_and_staging(figures),
        "Exporter": details.exporter(),
    }
    dashboard = {
        "uid": "pg-queue-exporter",
        "title": "PostgreSQL queues",
        "description": "Job queues and LISTEN/NOTIFY, from pg-queue-exporter. Needs its Prometheus rules.",
        "tags": ["postgresql", "pg-queue-exporter"],
        "schemaVersion": 38,  # Grafana 10.0's; later ones migrate it
        "editable": True,
        "graphTooltip": 1,  # one crosshair for all graphs
        "time": {"from": "now-1h", "to": "now"},
        "refresh": "30s",
        "templating": {"list": variables()},
        "annotations": {"list": [_annotation("critical"), _annotation("warning")]},
        "panels": [{"id": number} | panel for number, panel in enumerate(_laid_out(rows), 1)],
    }
    return json.dumps(dashboard, indent=2, ensure_ascii=False) + "\n"

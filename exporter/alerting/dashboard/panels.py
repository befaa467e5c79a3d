"""The three kinds of Grafana panel in use. Each shows missing data as missing."""

from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
COLOURS = {"ok": "green", "info": "blue", "warning": "orange", "critical": "red"}


def _panel(kind: str, title: str, description: str, size: tuple[int, int], queries: list[Json]) -> Json:
    return {
        "type": kind,
        "title": title,
        "description": description,
        "gridPos": {"w": size[0], "h": size[1]},
        "datasource": DATASOURCE,
        "targets": [
            {"refId": chr(ord("A") + index), "datasource": DATASOURCE, "editorMode": "code", **query}
            for index, query in enumerate(queries)
        ],
    }


def _override(matcher: str, field: str, properties: Json) -> Json:
    return {
        "matcher": {"id": matcher, "options": field},
        "properties": [{"id": name, "value": value} for name, value in properties.items()],
    }


def graph(
    title: str,
    description: str,
    unit: str,
    series: Mapping[str, str],
    thresholds: Mapping[str, float] | None = None,
    width: int = 8,
) -> Json:
    """`series` maps legends to queries. `thresholds` maps severities to the heights of dashed lines."""
    steps: list[Json] = [{"color": "transparent", "value": None}]
    for severity, value in sorted((thresholds or {}).items(), key=lambda item: item[1]):
        steps.append({"color": COLOURS[severity], "value": value})
    queries = [{"expr": expr, "legendFormat": legend, "range": True} for legend, expr in series.items()]
    return _panel("timeseries", title, description, (width, 8), queries) | {
        "fieldConfig": {
            "defaults": {
                "unit": unit,
                "min": 0,
                "color": {"mode": "palette-classic"},
                "thresholds": {"mode": "absolute", "steps": steps},
                "custom": {
                    "spanNulls": False,
                    "fillOpacity": 10,
                    "thresholdsStyle": {"mode": "dashed" if thresholds else "off"},
                    # Keeps the first line in view, so that a healthy reading looks small.
                    **({"axisSoftMax": steps[1]["value"] * 1.25} if thresholds else {}),
                },
            },
            "overrides": [],
        },
        "options": {
            # Not the last value: that of a series which has ended would pass for the present.
            "legend": {
                "showLegend": True,
                "displayMode": "table",
                "placement": "bottom",
                "calcs": ["max"],
                "sortBy": "Max",
                "sortDesc": True,
            },
            "tooltip": {"mode": "multi", "sort": "desc"},
        },
    }


def lines(limit: Mapping[str, float], **keys: str) -> dict[str, float]:
    """A graph's `thresholds`, from the key of each severity's line."""
    return {severity: limit[key] for severity, key in keys.items()}


def tile(
    title: str, description: str, unit: str, levels: Mapping[str, str], name: str = "", width: int = 3
) -> Json:
    """Shows the first of `levels` whose query returns anything, in that level's colour; else grey."""
    expr = "\nor on () ".join(
        f'label_replace({query}, "level", "{level}", "", "")' for level, query in levels.items()
    )
    # Instant, so that a reading which has stopped is not shown as the present.
    query = {"expr": expr, "legendFormat": "{{level}}" + (name and f" · {name}"), "instant": True}
    return _panel("stat", title, description, (width, 4), [query | {"range": False}]) | {
        "fieldConfig": {
            "defaults": {
                "unit": unit,
                "noValue": "No data",
                "color": {"mode": "fixed", "fixedColor": "#6e6e6e"},
                "mappings": [
                    {"type": "range", "options": {"from": 1e15, "to": None, "result": {"text": "never"}}}
                ],
            },
            "overrides": [
                _override(
                    "byRegexp", f"/^{level}/", {"color": {"mode": "fixed", "fixedColor": COLOURS[level]}}
                )
                for level in levels
            ],
        },
        "options": {
            "colorMode": "background",
            "graphMode": "none",
            "textMode": "value_and_name",
            "wideLayout": False,
            "reduceOptions": {"calcs": ["last"]},
        },
    }


def table(title: str, description: str, expr: str, columns: Mapping[str, str], width: int = 12) -> Json:
    """`columns` maps labels to headings. The sample, in seconds, is the label `Value`."""
    query = {"expr": expr, "format": "table", "instant": True, "range": False}
    severities = {name: {"color": colour} for name, colour in COLOURS.items()}
    styles: dict[str, Json] = {
        "Value": {
            "unit": "s",
            "mappings": [{"type": "special", "options": {"match": "nan", "result": {"text": "unknown"}}}],
        },
        "severity": {
            "mappings": [{"type": "value", "options": severities}],
            "custom.cellOptions": {"type": "color-text"},
        },
    }
    order = {label: index for index, label in enumerate(columns)}
    return _panel("table", title, description, (width, 6), [query]) | {
        "transformations": [
            {"id": "filterFieldsByName", "options": {"include": {"names": list(columns)}}},
            {"id": "organize", "options": {"indexByName": order, "renameByName": dict(columns)}},
        ],
        "fieldConfig": {
            "defaults": {"custom": {"minWidth": 80}},
            "overrides": [_override("byName", columns[key], styles[key]) for key in columns if key in styles],
        },
        "options": {"showHeader": True, "cellHeight": "sm"},
    }

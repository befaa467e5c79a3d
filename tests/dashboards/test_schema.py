"""The JSON against Grafana's own published types, of the oldest and newest supported versions."""

import json

import pytest

from lab.typescript import type_errors

# Grafana 13 no longer publishes the Prometheus query's type with the rest, so both use that of 10.
DECLARATIONS = """
import type * as G from "@grafana/schema";
import type * as graph from "PANELS/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";
import type * as stat from "PANELS/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as table from "PANELS/table/panelcfg/x/TablePanelCfg_types.gen";
import type { PrometheusDataQuery }
  from "grafana-10/dist/esm/raw/composable/prometheus/dataquery/x/PrometheusDataQuery_types.gen";

type PanelOf<Kind, Options, Custom> = Omit<G.Panel, "type" | "options" | "targets" | "fieldConfig"> & {
  type: Kind;
  options: Partial<Options>;
  targets: PrometheusDataQuery[];
  fieldConfig: {
    defaults: Omit<G.FieldConfig, "custom"> & { custom?: Partial<Custom> };
    overrides: G.FieldConfigSource["overrides"];
  };
};
type Panels = {
  row: G.RowPanel;
  timeseries: PanelOf<"timeseries", graph.Options, graph.FieldConfig>;
  stat: PanelOf<"stat", stat.Options, never>;
  table: PanelOf<"table", table.Options, table.FieldConfig>;
};

// Keys that Grafana reads but leaves out of these types.
type Variable = G.VariableModel & Partial<{
  regex: string; includeAll: boolean; allValue: string; refresh: number; sort: number }>;
type Annotation = G.AnnotationQuery & { expr: string; step: string; titleFormat: string; tagKeys: string };
"""

# The text to replace, what replaces it, and a word that tsc's complaint must hold.
MISTAKES = {
    "unknown_key": ('"graphTooltip"', '"graphToolTip"', "graphToolTip"),
    "unknown_option": ('"spanNulls"', '"spanNull"', "spanNull"),
    "bad_choice": ('"value_and_name"', '"name_and_value"', "name_and_value"),
    "wrong_type": ('"instant": true', '"instant": "yes"', "boolean"),
}


def typed_parts(dashboard):
    outline = {key: dashboard[key] for key in dashboard.keys() - {"panels", "templating", "annotations"}}
    return [
        ("G.Dashboard", outline),
        *(("Variable", variable) for variable in dashboard["templating"]["list"]),
        *(("Annotation", annotation) for annotation in dashboard["annotations"]["list"]),
        *((f'Panels["{panel["type"]}"]', panel) for panel in dashboard["panels"]),
    ]


@pytest.fixture(scope="module", params=["grafana-10", "grafana-13"])
def errors(request, dashboard):
    cases = {"committed": typed_parts(dashboard)}
    for name, (right, wrong, _) in MISTAKES.items():
        cases[name] = typed_parts(json.loads(json.dumps(dashboard).replace(right, wrong, 1)))
    declarations = DECLARATIONS.replace("PANELS", f"{request.param}/dist/esm/raw/composable")
    return type_errors(declarations, cases, aliases={"@grafana/schema": request.param})


def test_the_dashboard_has_grafanas_types(errors):
    assert errors["committed"] == ""


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_check_rejects_a_mistake(errors, mistake):
    assert MISTAKES[mistake][2] in errors[mistake]

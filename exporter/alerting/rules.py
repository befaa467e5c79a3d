"""Renders the alert rules from templates/, with the config's `alerts` applied."""

import re
import textwrap

import jinja2
import yaml

from exporter.alerting.quoting import promql_matchers, quoted, template_text
from exporter.alerting.thresholds import HORIZON_WINDOW, limits_of
from exporter.config.alerts import Alerts
from exporter.config.threshold import spell_duration, spell_number
from exporter.text import duration

_PROMETHEUS_RULE = """\
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: pg-queue-exporter
spec:
"""
# A list of labels is matched too, so that a label is never taken for a series.
_SERIES = re.compile(
    r"(?P<labels>\b(?:on|ignoring|without) \([^)]*\))|\b(?P<name>up|ALERTS|(?:\w+:)?pgqueue_[\w:]+)\b(?P<open>\{)?"
)


def environment(alerts: Alerts, loader: jinja2.BaseLoader) -> jinja2.Environment:
    """With delimiters of its own, because the rules hold Go templates."""
    jinja = jinja2.Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: spell_number(value) if isinstance(value, float) else value,
        loader=loader,
    )
    jinja.filters |= {
        "duration": spell_duration,
        "in_words": duration,
        "quoted": quoted,
        "template_text": template_text,
        "matchers": promql_matchers,
    }
    jinja.globals |= {"alerts": alerts, "limits": limits_of(alerts), "horizon_window": HORIZON_WINDOW}
    return jinja


def rule_files(alerts: Alerts) -> dict[str, str]:
    """One for each topic, by file name."""
    jinja = environment(alerts, jinja2.PackageLoader("exporter.alerting"))
    return {
        name.removesuffix(".j2"): _with_selector(jinja.get_template(name).render(), alerts).rstrip() + "\n"
        for name in jinja.list_templates(filter_func=lambda name: name.endswith(".rules.yml.j2"))
    }


def as_rule_file(alerts: Alerts) -> str:
    """Joined as text, which keeps the comments that explain the rules."""
    topics = (text.partition("groups:\n") for text in rule_files(alerts).values())
    return "groups:\n" + "\n".join(
        textwrap.indent(about, "  ") + groups for about, _, groups in topics if groups.strip()
    )


def as_prometheus_rule(alerts: Alerts) -> str:
    return _PROMETHEUS_RULE + textwrap.indent(as_rule_file(alerts), "  ")


def _with_selector(text: str, alerts: Alerts) -> str:
    """Narrows `up` to the exporter's targets, and with a configured selector every other series too."""
    matchers = promql_matchers(alerts.selector)

    def narrowed(series: re.Match[str]) -> str:
        if series["labels"] or not (alerts.selector or series["name"] == "up"):
            return series[0]
        return f"{series['name']}{{{matchers}{', ' if series['open'] else '}'}"

    scalars = [token for token in yaml.scan(text, yaml.SafeLoader) if isinstance(token, yaml.ScalarToken)]
    # Expressions are the only literal blocks in the templates, and hold no text of the user's.
    for expression in reversed([scalar for scalar in scalars if scalar.style == "|"]):
        start, end = expression.start_mark.index, expression.end_mark.index
        text = text[:start] + _SERIES.sub(narrowed, text[start:end]) + text[end:]
    return text

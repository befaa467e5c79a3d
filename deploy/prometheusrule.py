"""Writes kubernetes/prometheusrule.yaml from alerts/. Run `python -m deploy.prometheusrule`."""

import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OUTPUT = ROOT / "deploy/kubernetes/prometheusrule.yaml"

HEADER = """\
# Generated from alerts/*.rules.yml by `python -m deploy.prometheusrule`. Edit those, not this.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: pg-queue-exporter
spec:
  groups:
"""


def render() -> str:
    """Copies the groups as text, which keeps the comments that explain the figures."""
    texts = (path.read_text() for path in sorted(ROOT.glob("alerts/*.rules.yml")))
    return HEADER + "".join(textwrap.indent(f"\n{text}".partition("\ngroups:\n")[2], "  ") for text in texts)


if __name__ == "__main__":
    OUTPUT.write_text(render())

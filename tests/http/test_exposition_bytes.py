"""Our writer against the reference client's."""

import math
from types import SimpleNamespace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from prometheus_client.exposition import choose_encoder
from prometheus_client.metrics_core import Metric as Family

from exporter.collectors.metric import Distribution, Metric, MetricType
from exporter.http.exposition import Format, render

HELP = 'A "quoted" back\\slash\nand a second line.'
GAUGE = Metric("level", HELP, ("zone", "area"), has_user_labels=True)
COUNTER = Metric("done_total", HELP, type=MetricType.COUNTER)
WAITS = Metric("waits", HELP, ("zone",), MetricType.HISTOGRAM)


@pytest.mark.parametrize("accept", ["", "application/openmetrics-text; version=1.0.0"])
@settings(deadline=None)
@given(text=st.text(min_size=1), value=st.floats() | st.integers(0, 2**63) | st.booleans())
@example(text='a\\"\n{}', value=10**7)
@example(text="a", value=1234567.25)
@example(text="a", value=-math.inf)
@example(text="a", value=-0.0)
def test_the_bytes_are_those_of_prometheus_client(accept, text, value):
    ours = [
        GAUGE.of(value, text, "", user_labels={"team": text}),
        COUNTER.of(value),
        WAITS.of(Distribution.empty([1]).plus(0.5).plus(2), text),
    ]
    # Like Go's client, and unlike Python's, we write zero with no sign.
    value = value or 0
    gauge, counter, waits = (
        Family(f"pgqueue_{name}", HELP, kind)
        for name, kind in (("level", "gauge"), ("done", "counter"), ("waits", "histogram"))
    )
    gauge.add_sample("pgqueue_level", {"zone": text, "team": text}, value)
    counter.add_sample("pgqueue_done_total", {}, value)
    waits.add_sample("pgqueue_waits_bucket", {"zone": text, "le": "1.0"}, 1)
    waits.add_sample("pgqueue_waits_bucket", {"zone": text, "le": "+Inf"}, 2)
    waits.add_sample("pgqueue_waits_count", {"zone": text}, 2)
    waits.add_sample("pgqueue_waits_sum", {"zone": text}, 2.5)
    encode, content_type = choose_encoder(accept)
    form = Format.negotiate(accept)
    body = render(SimpleNamespace(samples=lambda: ours), True, form)
    assert form.content_type == content_type
    theirs = encode(SimpleNamespace(collect=lambda: [gauge, counter, waits]))
    assert body[body.index(b"# HELP pgqueue_level") :] == theirs

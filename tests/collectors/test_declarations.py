import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from exporter.collectors.collector import Scope
from exporter.collectors.metric import Distribution, Metric, MetricType
from exporter.collectors.registry import COLLECTORS
from exporter.http.exposition import Format, render
from exporter.poller import stages
from exporter.poller.reading import Reading
from exporter.poller.snapshot import Snapshot
from exporter.queues.recognition import QueueTable, Unreadable
from lab.catalogue import defined_metrics

WAIT = Metric("wait_seconds", "A wait.", ("queue",), MetricType.HISTOGRAM)


def test_the_list_is_in_the_order_of_a_poll_and_data_flows_forward():
    assert (
        *stages.SERVER_FIRST,
        *stages.EACH_DATABASE,
        *stages.EACH_TABLE,
        *stages.SERVER_LAST,
    ) == COLLECTORS
    assert len({collector.name for collector in COLLECTORS}) == len(COLLECTORS)
    for position, collector in enumerate(COLLECTORS):
        is_table = collector.scope is Scope.TABLE
        given = {c.gives for c in COLLECTORS[:position]}
        given |= {QueueTable, Unreadable} if is_table else set()
        assert {*collector.needs, *collector.uses} <= given, collector.name


def test_every_metric_belongs_to_one_collector():
    modules = defined_metrics()
    defined = [m.name for module in modules if module.startswith("collectors.") for m in modules[module]]
    assert sorted(metric.name for c in COLLECTORS for metric in c.metrics) == sorted(defined)


@pytest.mark.parametrize("labels", [(), ("a", "b")])
def test_a_sample_with_the_wrong_number_of_labels_is_an_error(labels):
    with pytest.raises(ValueError, match="takes 1 labels"):
        Metric("jobs", "Jobs.", ("queue",)).of(1, *labels)


def test_a_name_or_value_that_does_not_fit_the_type_is_an_error():
    with pytest.raises(ValueError, match="_total"):
        Metric("jobs_total", "A gauge.")
    with pytest.raises(ValueError, match="is a histogram"):
        WAIT.of(1, "mail")


def test_a_histogram_is_exposed_with_cumulative_buckets():
    class Waits:
        def samples(self):
            yield WAIT.of(Distribution.empty([10, 0.1]).plus(0.1).plus(3, times=2).plus(60), "mail")

    snapshot = Snapshot([Reading("waits", (), Waits())], [], 1, None)
    text = render(snapshot, True, Format.negotiate("application/openmetrics-text")).decode()
    [family] = (f for f in text_string_to_metric_families(text) if f.name == WAIT.name)
    assert family.type == "histogram"
    assert [(s.name.rpartition("_")[2], s.labels.get("le"), s.value) for s in family.samples] == [
        ("bucket", "0.1", 1),
        ("bucket", "10.0", 3),
        ("bucket", "+Inf", 4),
        ("count", None, 4),
        ("sum", None, 66.1),
    ]

"""Samples as Prometheus text or OpenMetrics."""

import gzip
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from prometheus_client.exposition import choose_encoder, gzip_accepted
from prometheus_client.metrics_core import Metric as Family
from prometheus_client.samples import Sample as Line

from exporter import __version__
from exporter.collectors.metric import Distribution, Metric, Sample
from exporter.poller.snapshot import Snapshot
from exporter.text import valid_unicode

BUILD_INFO = Metric("build_info", "The exporter's version.", ("version",))
RELOAD_SUCCESSFUL = Metric(
    "config_last_reload_successful", "0 if the last SIGHUP found a bad config, so that the old one is in use."
)

_OPENMETRICS = "application/openmetrics-text"


class Format(NamedTuple):
    content_type: str
    is_gzipped: bool

    @classmethod
    def negotiate(cls, accept: str = "", accept_encoding: str = "") -> "Format":
        # Our names need no escaping scheme, so a client cannot ask for endless variants to be rendered.
        offered = f"{_OPENMETRICS}; version=1.0.0" if _OPENMETRICS in accept else ""
        return cls(choose_encoder(offered)[1], gzip_accepted(accept_encoding))


class _Families:
    def __init__(self, samples: Iterable[Sample]) -> None:
        # Keyed by labels: one repeated series would make Prometheus drop the whole scrape.
        self._series: dict[Metric, dict[tuple[str, ...], Sample]] = {}
        for sample in samples:
            if sample.value is not None:
                self._series.setdefault(sample.metric, {})[tuple(map(valid_unicode, sample.labels))] = sample

    def collect(self) -> Iterator[Family]:
        for metric, series in self._series.items():
            name = metric.name
            family = Family(name.removesuffix("_total"), metric.help, metric.type)
            for texts, (_, _, value, user_labels) in series.items():
                labels = {key: text for key, text in zip(metric.labels, texts, strict=True) if text}
                labels.update(user_labels)
                if isinstance(value, Distribution):
                    family.samples += _histogram_lines(name, labels, value)
                elif value is not None:
                    family.samples.append(Line(name, labels, value))
            yield family


def _histogram_lines(name: str, labels: dict[str, str], value: Distribution) -> Iterator[Line]:
    for bound, count in zip((*map(float, value.bounds), "+Inf"), accumulate(value.counts), strict=True):
        yield Line(f"{name}_bucket", labels | {"le": str(bound)}, count)
    yield Line(f"{name}_count", labels, sum(value.counts))
    yield Line(f"{name}_sum", labels, value.sum)


def render(snapshot: Snapshot | None, reload_succeeded: bool, form: Format) -> bytes:
    def samples() -> Iterator[Sample]:
        yield BUILD_INFO.of(1, __version__)
        yield RELOAD_SUCCESSFUL.of(reload_succeeded)
        yield from snapshot.samples() if snapshot else ()

    body = choose_encoder(form.content_type)[0](_Families(samples()))
    return gzip.compress(body, compresslevel=3) if form.is_gzipped else body

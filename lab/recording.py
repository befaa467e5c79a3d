"""What Prometheus stored during one drill, kept as gzipped JSON in lab/drills/recordings/.

Run it to list the recordings that another exporter made than the one in this checkout.
"""

import gzip
import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import exporter

RECORDINGS = Path(__file__).resolve().parent / "drills" / "recordings"


def exporter_identity(package: Path = Path(exporter.__file__).parent) -> str:
    """The version, and a digest of the code that decides what a scrape holds."""
    sources = sorted(p for part in ("collectors", "poller", "queues") for p in (package / part).rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    return f"{exporter.__version__}+{digest.hexdigest()[:12]}"


def selector(labels: Mapping[str, str]) -> str:
    """`name{label="text",...}`, escaped as both PromQL and OpenMetrics read it."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
    pairs = (f'{name}="{text.translate(escapes)}"' for name, text in labels.items() if name != "__name__")
    return f"{labels.get('__name__', '')}{{{','.join(pairs)}}}"


@dataclass(frozen=True)
class Series:
    labels: dict[str, str]
    values: list[float | None]  # one for each step; None where the series was absent

    @property
    def name(self) -> str:
        return self.labels["__name__"]


@dataclass(frozen=True)
class Recording:
    """The scraped series, those of the recording rules, and ALERTS. `instance` is the drill's name."""

    name: str
    start: int
    step: int
    series: list[Series]
    made_by: str = "an unknown exporter"

    @classmethod
    def load(cls, name: str) -> Self:
        fields = json.loads(gzip.decompress((RECORDINGS / f"{name}.json.gz").read_bytes()))
        return cls(**fields | {"series": [Series(**series) for series in fields["series"]]})

    @classmethod
    def load_all(cls) -> list[Self]:
        return [cls.load(path.name.removesuffix(".json.gz")) for path in sorted(RECORDINGS.glob("*.json.gz"))]

    def save(self) -> None:
        RECORDINGS.mkdir(exist_ok=True)
        text = json.dumps(asdict(self), separators=(",", ":"))
        (RECORDINGS / f"{self.name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))

    @property
    def seconds(self) -> int:
        return (len(self.series[0].values) - 1) * self.step

    @property
    def end(self) -> int:
        return self.start + self.seconds

    def scraped(self) -> list[Series]:
        return [series for series in self.series if series.name == "up" or series.name.startswith("pgqueue_")]

    def first_fired(self) -> dict[str, int]:
        """When each alert first fired in Prometheus, whether or not it was delivered."""
        firing = (
            (self.start + series.values.index(1) * self.step, series.labels["alertname"])
            for series in self.series
            if series.labels.get("alertstate") == "firing"
        )
        return {alert: time for time, alert in sorted(firing, reverse=True)}

    def starting_at(self, start: int) -> Self:
        """The same events at another time. Values that are themselves times move too."""

        def moved(series: Series) -> Series:
            if not series.name.endswith("_timestamp_seconds"):
                return series
            return replace(series, values=[v and v + start - self.start for v in series.values])

        return replace(self, start=start, series=[moved(series) for series in self.series])

    def openmetrics_lines(self) -> Iterator[str]:
        for series in self.series:
            name = selector(series.labels)
            for index, value in enumerate(series.values):
                if value is not None:
                    yield f"{name} {value} {self.start + index * self.step}\n"


if __name__ == "__main__":
    for stale in (
        recording for recording in Recording.load_all() if recording.made_by != exporter_identity()
    ):
        print(f"{stale.name}: made by {stale.made_by}, not {exporter_identity()}")

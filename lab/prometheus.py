"""A real Prometheus on a free loopback port.

Live, with the project's rules (lab/alertmanager.py has the Alertmanager and its webhook):

    with Prometheus(alertmanager) as prometheus:
        prometheus.watch("billing", exporter.port)

Over drill recordings, which all end at `end`; `instance` is each drill's name:

    with backfilled(Recording.load_all(), end) as prometheus:
        prometheus.query_range("pgqueue_jobs", end - 1500, end)
"""

import json
import subprocess
import tempfile
import threading
import urllib.error
import urllib.parse
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from lab.exporter import http_get
from lab.process import Process, free_port
from lab.recording import Recording, Series, exporter_identity, selector
from lab.tools import DEBIAN_ROOT, ROOT, program, program_environment, prometheus_3

ALERTS = ROOT / "alerts"
RULE_FILES = sorted(ALERTS.glob("*.rules.yml"))
JOB = "pg-queue-exporter"
SCRAPE_SECONDS = 15
PROMTOOLS = ("promtool", "promtool-3")


def alert_rules() -> list[dict[str, Any]]:
    files = (yaml.load(path.read_text(), yaml.CSafeLoader) for path in RULE_FILES)
    groups = (group for file in files for group in file["groups"])
    return [rule for group in groups for rule in group["rules"] if "alert" in rule]


def run_tool(name: str, *arguments: str | Path) -> str:
    """Runs one of PROMTOOLS or amtool, and raises with its output if it fails."""
    path = prometheus_3() / "promtool" if name == "promtool-3" else program(name)
    done = subprocess.run([path, *arguments], env=program_environment(path), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{name} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def prometheus_command() -> list[str | Path]:
    path = program("prometheus")
    assets = f"--web.local-assets={DEBIAN_ROOT}/usr/share/prometheus/web/"
    return [path, assets] if path.is_relative_to(DEBIAN_ROOT) else [path]


class Server(Process):
    """Prometheus or Alertmanager, with a folder that goes when it does."""

    def __init__(self) -> None:
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        self._folder = tempfile.TemporaryDirectory(prefix="pgqueue-lab-")
        self.folder = Path(self._folder.name)

    def _start(self, name: str, command: Sequence[str | Path], config: object, *flags: str) -> None:
        file = self.folder / "config.yml"
        file.write_text(yaml.safe_dump(config))
        super().__init__([*command, f"--config.file={file}", f"--web.listen-address={self.address}", *flags])
        self.wait_ready(self._is_ready, name)

    def _is_ready(self) -> bool:
        with suppress(OSError):
            return bool(http_get(f"{self.url}/-/ready"))
        return False

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._folder.cleanup()


class Prometheus(Server):
    def __init__(
        self,
        alertmanager: Server | None = None,
        *flags: str,
        rule_files: Iterable[Path] = RULE_FILES,
        scrape_seconds: int = SCRAPE_SECONDS,
        data: Path | None = None,
    ) -> None:
        super().__init__()
        self._targets: dict[str, int] = {}
        self._targets_lock = threading.Lock()
        self._write_targets()
        config: dict[str, object] = {
            "global": {"scrape_interval": f"{scrape_seconds}s"},
            "rule_files": [str(path) for path in rule_files],
            "scrape_configs": [{"job_name": JOB, "file_sd_configs": [{"files": ["targets.json"]}]}],
        }
        if alertmanager:
            config["alerting"] = {
                "alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]
            }
        storage = f"--storage.tsdb.path={data or self.folder / 'data'}"
        self._start("Prometheus", prometheus_command(), config, storage, *flags)

    def watch(self, instance: str, port: int) -> None:
        """Scrapes the exporter on `port`, from a few seconds on."""
        with self._targets_lock:
            self._targets[instance] = port
            self._write_targets()

    def forget(self, instance: str) -> None:
        with self._targets_lock:
            del self._targets[instance]
            self._write_targets()

    def _write_targets(self) -> None:
        groups = [
            {"targets": [f"127.0.0.1:{p}"], "labels": {"instance": i}} for i, p in self._targets.items()
        ]
        draft = self.folder / "targets.draft"
        draft.write_text(json.dumps(groups))
        draft.replace(self.folder / "targets.json")

    def api(self, path: str, **parameters: object) -> Any:
        """The `data` of /api/v1/`path`. A refused query raises ValueError with Prometheus's reason."""
        query = urllib.parse.urlencode(parameters)
        try:
            return json.loads(http_get(f"{self.url}/api/v1/{path}?{query}"))["data"]
        except urllib.error.HTTPError as error:
            raise ValueError(f"{parameters}: {error.read().decode()}") from None

    def query(self, expression: str, **parameters: object) -> list[dict[str, Any]]:
        """Each result has `metric` and `value`. Pass `time=` for the past."""
        return list(self.api("query", query=expression, **parameters)["result"])

    def query_range(
        self, expression: str, start: float, end: float, step: int = SCRAPE_SECONDS
    ) -> list[dict[str, Any]]:
        """Each result has `metric` and `values`."""
        return list(self.api("query_range", query=expression, start=start, end=end, step=step)["result"])

    def record(self, name: str, instances: Iterable[str], start: int, end: int) -> Recording:
        times = range(start, end + 1, SCRAPE_SECONDS)
        series = []
        for instance in instances:
            of_instance = selector({"instance": instance}).removesuffix("}")
            for found in self.query_range(of_instance + ',__name__=~".*pgqueue_.*|up|ALERTS"}', start, end):
                values = {time: round(float(value), 6) for time, value in found["values"]}
                series.append(Series(found["metric"], [values.get(time) for time in times]))
        return Recording(name, start, SCRAPE_SECONDS, series, exporter_identity())


@contextmanager
def backfilled(recordings: Iterable[Recording], end: int) -> Iterator[Prometheus]:
    """Holds the recordings, each moved in time to finish at `end`. It scrapes and evaluates nothing."""
    with tempfile.TemporaryDirectory(prefix="pgqueue-lab-") as folder:
        samples, data = Path(folder) / "samples.txt", Path(folder) / "data"
        with samples.open("w") as file:
            for recording in recordings:
                file.writelines(recording.starting_at(end - recording.seconds).openmetrics_lines())
            file.write("# EOF\n")
        run_tool("promtool", "tsdb", "create-blocks-from", "openmetrics", samples, data)
        # Blocks have no staleness markers. A short lookback keeps a vanished series from lingering.
        lookback = f"--query.lookback-delta={SCRAPE_SECONDS * 1000 - 1}ms"
        with Prometheus(None, lookback, rule_files=(), data=data) as prometheus:
            yield prometheus

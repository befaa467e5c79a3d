"""Drives the installed pg-queue-exporter command and reads what it serves."""

import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from lab.forked import fork
from lab.process import Process, free_port, port_is_open, wait_until
from lab.tools import program_environment

COMMAND = Path(sys.executable).with_name("pg-queue-exporter")

Config = Mapping[str, object]
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def http_get(url: str) -> str:
    with _direct.open(url, timeout=30) as response:
        return str(response.read().decode())


class Metrics:
    """One scrape. Names are given without `pgqueue_`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples = [s for family in text_string_to_metric_families(text) for s in family.samples]

    def series(self, name: str, **labels: str) -> list[Sample]:
        return [s for s in self.samples if s.name == f"pgqueue_{name}" and labels.items() <= s.labels.items()]

    def get(self, name: str, **labels: str) -> float | None:
        """The value of the one matching series, or None where it is absent."""
        found = self.series(name, **labels)
        if len(found) > 1:
            raise LookupError(f"{name} {labels} matches {len(found)} series")
        return found[0].value if found else None

    def failing(self) -> set[str]:
        return {s.labels["collector"] for s in self.series("collector_success") if not s.value}

    def __repr__(self) -> str:
        return "\n".join(line for line in self.text.splitlines() if not line.startswith("#"))


def run(
    *arguments: str | Path,
    config: Config | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 120,
    forked: bool = False,
) -> subprocess.CompletedProcess[str]:
    """Runs a one-shot command, with `config` written to a file for it. `forked` skips the start-up."""
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as file:
        if config is not None:
            yaml.safe_dump(dict(config), file)
            file.flush()
            arguments = (*arguments, "--config.file", file.name)
        environment = program_environment(COMMAND) | dict(env or {})
        command = [str(part) for part in (COMMAND, *arguments)]
        if forked:
            return fork(command, environment, timeout)
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=timeout)


def collect(dsn: str, config: Config | None = None) -> Metrics:
    return Metrics(run("collect", "--dsn", dsn, config=config, forked=True).stdout)


class Exporter(Process):
    """The daemon. `poll_interval=None` leaves the product's default."""

    def __init__(
        self,
        dsn: str | None,
        *arguments: str | Path,
        config: Config | None = None,
        poll_interval: str | None = "200ms",
        env: Mapping[str, str] | None = None,
        port: int | None = None,
        command: Path = COMMAND,
    ) -> None:
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._folder = tempfile.TemporaryDirectory(prefix="pgqueue-lab-")
        self.config_file = Path(self._folder.name) / "config.yml"
        flags: list[str | Path] = ["--web.listen-address", f"127.0.0.1:{self.port}", *arguments]
        if dsn:
            flags += ["--dsn", dsn]
        if poll_interval:
            flags += ["--poll-interval", poll_interval]
        if config is not None:
            self.config_file.write_text(yaml.safe_dump(dict(config)))
            flags += ["--config.file", self.config_file]
        super().__init__([command, *flags], env=env)
        self.wait_ready(lambda: port_is_open(self.port), "the exporter")

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._folder.cleanup()

    def scrape(self, path: str = "/metrics") -> Metrics:
        return Metrics(http_get(self.url + path))

    def wait_for(
        self, check: Callable[[Metrics], object], path: str = "/metrics", timeout: float = 60
    ) -> Metrics:
        """The first scrape that passes `check`. Those before the first poll ends lack readings, and do not count."""

        def passing() -> Metrics | None:
            metrics = self.scrape(path)
            return metrics if metrics.get("polls_total") != 0 and check(metrics) else None

        try:
            return wait_until(passing, "the metrics", timeout, pause=0.1)
        except TimeoutError as error:
            raise TimeoutError(f"{error}\n{self.scrape(path)!r}\n{self.log}") from None

    def after_polls(self, count: int = 1, path: str = "/metrics") -> Metrics:
        """A scrape after `count` whole polls that began after this call."""
        begun = (self.scrape(path).get("polls_total") or 0) + 1
        return self.wait_for(lambda metrics: (metrics.get("polls_total") or 0) >= begun + count, path)

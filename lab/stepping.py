"""The poller in this process, one poll at a time, so that a test decides what happens between two polls."""

import asyncio
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

import yaml

from exporter.checks.findings import Diagnosis, Finding
from exporter.checks.verdict import diagnose
from exporter.checks.watch import Watch
from exporter.config.alerts import Alerts
from exporter.config.load import Sources, load
from exporter.config.model import Server
from exporter.http.exposition import Format, render
from exporter.poller.server import ServerPoller
from exporter.poller.snapshot import Snapshot
from exporter.queues.libraries import LIBRARIES
from lab.exporter import Config, Metrics
from lab.postgres import Database
from lab.process import wait_until


def metrics_of(snapshot: Snapshot) -> Metrics:
    return Metrics(render(snapshot, True, Format.negotiate("text/plain")).decode())


def _configured(dsn: str, config: Config | None) -> Server:
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as file:
        yaml.safe_dump(dict(config or {}), file)
        file.flush()
        server = load(Sources([library.name for library in LIBRARIES], Path(file.name), dsn)).server
    assert server
    return server


class SteppedExporter:
    def __init__(self, database: Database, config: Config | None = None, user: str = "monitor") -> None:
        self.database = database
        self.snapshots: list[Snapshot] = []
        self.loop = asyncio.Runner()
        self.poller = ServerPoller(_configured(database.dsn(user), config))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.loop.run(self.poller.stop())
        self.loop.close()

    @property
    def snapshot(self) -> Snapshot:
        return self.snapshots[-1]

    def reload(self, dsn: str, config: Config | None = None) -> None:
        self.loop.run(self.poller.stop())
        self.poller = ServerPoller(_configured(dsn, config), memory=self.poller.memory)

    def poll(self, after: str = "", user: str = "postgres") -> Metrics:
        """`after` runs first, and has reached the server's statistics by the time of the poll."""
        if after:
            self.database.execute(after, user)
            if self.database.server.version < 15:
                time.sleep(0.6)
        self.snapshots.append(self.loop.run(self.poller.poll_once()))
        return metrics_of(self.snapshot)

    def poll_until(self, check: Callable[[Metrics], object]) -> Metrics:
        return wait_until(
            lambda: metrics if check(metrics := self.poll()) else None, "the metrics", pause=0.1
        )

    def diagnosis(self, **thresholds: Mapping[str, float]) -> Diagnosis:
        """Of all the polls so far."""
        return diagnose(Watch(self.snapshots), Alerts(thresholds=thresholds))

    def findings(self, name: str, **limits: float) -> list[Finding]:
        return [finding for finding in self.diagnosis(**{name: limits}).findings if finding.name == name]

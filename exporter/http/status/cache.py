"""Judges each snapshot at most once, and only when someone asks."""

import asyncio
from concurrent.futures import Executor

from exporter.config.alerts import Alerts
from exporter.http.status.judgement import Judgement, judge
from exporter.poller.snapshot import Snapshot
from exporter.poller.target import Target


class JudgementCache:
    """For one target."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._subject: tuple[tuple[Snapshot, ...], Alerts] | None = None
        self._judgement: asyncio.Future[Judgement] | None = None

    def get(self, target: Target, alerts: Alerts) -> asyncio.Future[Judgement]:
        history = target.history
        if not self._judgement or self._subject != (history[-1:], alerts):
            self._subject = (history[-1:], alerts)
            loop = asyncio.get_running_loop()
            self._judgement = loop.run_in_executor(self._executor, judge, history, target.last_seen, alerts)
        return asyncio.shield(self._judgement)

"""A server as scrapers see it: its poller, kept across reloads, and its latest snapshots."""

import time
from collections.abc import Callable

from exporter.config.model import Server
from exporter.poller.failure_log import FailureLog
from exporter.poller.last_seen import LastSeen
from exporter.poller.server import ServerPoller
from exporter.poller.snapshot import Snapshot


class Target:
    """The name of the main server, served at /metrics, is empty."""

    def __init__(self, name: str, server: Server, on_poll: Callable[[str], None]) -> None:
        self.name = name
        self.last_seen = LastSeen()
        self._on_poll = on_poll
        self._failure_log = FailureLog(name)
        self._snapshot: Snapshot | None = None
        self._address = server.connection.address()
        self._poller = ServerPoller(server, self._receive)
        self._poller.start()

    def _receive(self, snapshot: Snapshot) -> None:
        earlier, self._snapshot = self._snapshot, snapshot
        self._poller.memory.history.add(snapshot)
        self.last_seen = self.last_seen.after(snapshot)
        self._failure_log.update(snapshot)
        if not earlier or earlier.polls != snapshot.polls:
            self._on_poll(self.name)

    @property
    def snapshot(self) -> Snapshot | None:
        """None until the first poll. Should the poller ever stall, its figures go rather than freeze."""
        self._expire_if_stalled()
        return self._snapshot

    @property
    def history(self) -> tuple[Snapshot, ...]:
        self._expire_if_stalled()
        return self._poller.memory.history.snapshots

    def _expire_if_stalled(self) -> None:
        if self._snapshot and time.monotonic() - self._snapshot.published_at > self._poller.max_age:
            self._poller.publish()

    async def reconfigure(self, server: Server) -> None:
        address = server.connection.address()
        if (server, address) != (self._poller.server, self._address):
            await self._poller.stop()
            memory = self._poller.memory if address == self._address else None
            self.last_seen = self.last_seen if memory else LastSeen()
            self._address, self._poller = address, ServerPoller(server, self._receive, memory)
            self._poller.start()

    async def stop(self) -> None:
        await self._poller.stop()

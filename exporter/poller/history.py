"""The last few snapshots, for questions about time."""

from collections import deque

from exporter.collectors.backends import Backends
from exporter.poller.snapshot import Snapshot

MOST_SNAPSHOTS = 30
MOST_ROWS = 5000
"""Readings and sessions in all snapshots together, so that a large server keeps fewer. Two always stay."""


class History:
    def __init__(self) -> None:
        self._snapshots: deque[Snapshot] = deque(maxlen=MOST_SNAPSHOTS)

    @property
    def snapshots(self) -> tuple[Snapshot, ...]:
        """One for each poll, oldest first."""
        return tuple(self._snapshots)

    def add(self, snapshot: Snapshot) -> None:
        if self._snapshots and self._snapshots[-1].polls == snapshot.polls:
            self._snapshots.pop()
        self._snapshots.append(snapshot)
        rows = len(snapshot.readings) + sum(len(seen.all) for seen in snapshot.reports(Backends))
        while len(self._snapshots) > max(2, MOST_ROWS // max(1, rows)):
            self._snapshots.popleft()

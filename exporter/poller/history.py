"""Recent snapshots, for questions about time."""

from exporter.collectors.backends import Backends
from exporter.poller.snapshot import Snapshot

MOST_POLLS = 40
MOST_ROWS = 5000
"""Readings and sessions in all snapshots together. A large server keeps fewer, spread over the same time."""
FEWEST_SNAPSHOTS = 3


class History:
    def __init__(self) -> None:
        self.snapshots: tuple[Snapshot, ...] = ()
        """At most one for each poll, oldest first."""

    def add(self, snapshot: Snapshot) -> None:
        kept = [old for old in self.snapshots if snapshot.polls - MOST_POLLS < old.polls < snapshot.polls]
        kept.append(snapshot)
        rows = len(snapshot.readings) + sum(len(seen.all) for seen in snapshot.reports(Backends))
        while len(kept) > max(FEWEST_SNAPSHOTS, MOST_ROWS // max(1, rows)):
            # The one whose neighbours are closest is missed least. The last two give the present rates.
            del kept[min(range(1, len(kept) - 2), key=lambda i: kept[i + 1].polls - kept[i - 1].polls)]
        self.snapshots = tuple(kept)

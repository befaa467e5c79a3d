"""From one target's recent snapshots to all that is said about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exporter.checks.findings import Diagnosis
from exporter.checks.unread import unread
from exporter.checks.verdict import diagnose, without_query_text
from exporter.checks.watch import Watch
from exporter.collectors.server import ServerFacts
from exporter.config.alerts import Alerts
from exporter.http.status.queues import WORST_FIRST, QueueStatus, queue_statuses
from exporter.poller.last_seen import LastSeen
from exporter.poller.snapshot import Snapshot


class Outage(NamedTuple):
    database: str | None
    """None for the whole server."""
    since: float


@dataclass(frozen=True)
class Judgement:
    diagnosis: Diagnosis
    queues: Sequence[QueueStatus] = ()
    outages: Sequence[Outage] = ()
    server: str | None = None
    """Its version and role."""
    read_at: float | None = None


def judge(history: Sequence[Snapshot], last_seen: LastSeen, alerts: Alerts) -> Judgement:
    if not history:
        return Judgement(Diagnosis("unknown", 0, 0, [], [unread("the server")], [], [], []))
    last = history[-1]
    diagnosis = without_query_text(diagnose(Watch(history), alerts))
    queues = sorted(
        queue_statuses(history, last_seen, diagnosis.findings),
        key=lambda queue: (WORST_FIRST.index(queue.status), queue.table, queue.name or ""),
    )
    outages = [Outage(next(iter(place), None), since) for place, since in last_seen.down_since.items()]
    return Judgement(diagnosis, queues, outages, _server(last), last.published_at)


def _server(snapshot: Snapshot) -> str | None:
    if not (facts := snapshot.report(ServerFacts)):
        return None
    return f"PostgreSQL {facts.version // 10000} {'standby' if facts.in_recovery else 'primary'}"

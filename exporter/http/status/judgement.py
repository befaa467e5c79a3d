"""From one target's recent snapshots to all that is said about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from exporter.checks.findings import BlindSpot, Diagnosis
from exporter.checks.verdict import diagnose, without_query_text
from exporter.checks.watch import Watch
from exporter.collectors.server import ServerFacts
from exporter.collectors.watched_tables import WatchedTables
from exporter.config.alerts import Alerts
from exporter.http.status.queues import NOT_COUNTED_YET, WORST_FIRST, QueueStatus, queue_statuses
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
        return Judgement(Diagnosis("unknown", 0, 0, [], [_unread("the server")], [], [], []))
    last = history[-1]
    diagnosis = without_query_text(diagnose(Watch(history), alerts))
    queues = sorted(
        queue_statuses(history, last_seen, diagnosis.findings),
        key=lambda queue: (WORST_FIRST.index(queue.status), queue.table, queue.name or ""),
    )
    if unread := [_unread(what) for what in _not_read_yet(last, queues)]:
        status = "unknown" if diagnosis.status == "healthy" else diagnosis.status
        diagnosis = replace(diagnosis, status=status, blind_spots=[*diagnosis.blind_spots, *unread])
    outages = [Outage(next(iter(place), None), since) for place, since in last_seen.down_since.items()]
    return Judgement(diagnosis, queues, outages, _server(last), last.published_at)


def _server(snapshot: Snapshot) -> str | None:
    if not (facts := snapshot.report(ServerFacts)):
        return None
    return f"PostgreSQL {facts.version // 10000} {'standby' if facts.in_recovery else 'primary'}"


def _not_read_yet(snapshot: Snapshot, queues: Sequence[QueueStatus]) -> Iterator[str]:
    """The daemon publishes while slow readings are under way, and what is unread is not known to be well."""
    if not snapshot.is_up:
        yield from [] if snapshot.failures else ["the server"]
        return
    failed = {reading.place for reading, _ in snapshot.failures}
    searched = {search.datname for search in snapshot.reports(WatchedTables)}
    databases = [name for name in snapshot.databases if name not in searched and (name,) not in failed]
    yield from (f"database {name}" for name in databases)
    tables = dict.fromkeys(queue.table for queue in queues if queue.problem == NOT_COUNTED_YET)
    yield from (f"depth {'.'.join(table)}" for table in tables if table.datname not in databases)


def _unread(what: str) -> BlindSpot:
    return BlindSpot(what, "pending", "it has not been read in full yet", "Wait for the next poll.")

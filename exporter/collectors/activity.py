"""Sessions by wait event, the longest transaction, and busy autovacuum workers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from exporter.collectors.backends import Backend, Backends
from exporter.collectors.collector import Collector, Context, Scope
from exporter.collectors.metric import Metric, Sample
from exporter.collectors.server import ServerFacts, existing_databases

SESSIONS = Metric(
    "sessions", "Client sessions, without the exporter's own.", ("datname", "state", "wait_event_type")
)
LONGEST = Metric(
    "longest_transaction_seconds", "Age of the oldest open client transaction, VACUUM aside.", ("datname",)
)
WORKERS = Metric("autovacuum_workers", "Autovacuum workers busy now, in all databases.")


@dataclass(frozen=True)
class Activity:
    backends: Sequence[Backend]
    databases: Sequence[str]
    in_recovery: bool

    def longest_transactions(self) -> dict[str, Backend]:
        open_ones = (b for b in self.backends if b.is_client and b.transaction_seconds and not b.is_vacuuming)
        oldest_last = sorted(open_ones, key=lambda backend: backend.transaction_seconds or 0)
        return {b.datname: b for b in oldest_last if b.datname and b.datname in self.databases}

    def autovacuum_workers(self) -> list[Backend]:
        return [backend for backend in self.backends if backend.type == "autovacuum worker"]

    def samples(self) -> Iterator[Sample]:
        sessions = Counter({(datname, "active", "none"): 0 for datname in self.databases})
        for backend in self.backends:
            if backend.is_client and backend.datname and backend.datname in self.databases:
                sessions[backend.datname, backend.state or "none", backend.wait_event_type or "none"] += 1
        for labels, count in sessions.items():
            yield SESSIONS.of(count, *labels)
        longest = {name: b.transaction_seconds or 0 for name, b in self.longest_transactions().items()}
        for datname in self.databases:
            yield LONGEST.of(max(0, longest.get(datname, 0)), datname)
        if not self.in_recovery:
            yield WORKERS.of(len(self.autovacuum_workers()))


async def _read(context: Context) -> Activity:
    facts = context.one(ServerFacts)
    facts.require_all_sessions()
    return Activity(context.one(Backends).all, existing_databases(context), facts.in_recovery)


COLLECTOR = Collector(
    "activity",
    Scope.SERVER,
    _read,
    gives=Activity,
    metrics=(SESSIONS, LONGEST, WORKERS),
    needs=(ServerFacts, Backends),
)

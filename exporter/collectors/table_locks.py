"""Sessions that wait for a lock on a watched table, its partitions or its indexes, and who blocks them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exporter.collectors.backends import Backend
from exporter.collectors.metric import TABLE, Metric, Sample, TableId
from exporter.collectors.server import ServerFacts
from exporter.db.quoting import oid_array
from exporter.db.session import Session

WAITERS = Metric("table_lock_waiters", "Sessions waiting for a lock on the table, maintenance aside.", TABLE)
LONGEST_WAIT = Metric("table_lock_wait_longest_seconds", "The longest of those waits.", TABLE)
HOLDER = Metric(
    "table_lock_holder_info",
    "The session at the root of a wait of a second or more, or one that has locked the table against reads.",
    (*TABLE, "holder", "usename"),
)

PREPARED_PID = 0

# VACUUM, ANALYZE and concurrent index builds wait for ShareUpdateExclusiveLock, which stops no queue work.
# pg_blocking_pids() takes every lock partition, so it is asked about the longest few waits only.
_LOCKS = """
SELECT pid, database, relation, granted, mode, seconds,
       CASE WHEN row_number() OVER (PARTITION BY database, relation ORDER BY seconds DESC NULLS LAST) <= 3
            AND seconds >= 1 THEN array_to_string(pg_blocking_pids(pid), ' ') END
FROM (
  SELECT coalesce(l.pid, 0) AS pid, l.database, l.relation, l.granted, l.mode,
         CASE WHEN NOT l.granted THEN {seconds} END AS seconds
  FROM pg_locks l WHERE l.locktype = 'relation' AND l.mode <> 'ShareUpdateExclusiveLock'
    AND (NOT l.granted OR l.mode = 'AccessExclusiveLock' AND l.relation = ANY({unreadable}))
) locks"""


def seconds_waited(version: int) -> str:
    """For a pg_locks row `l`. Version 13 does not time waits, so the statement's age stands in."""
    start = "l.waitstart" if version >= 140000 else "(SELECT query_start FROM pg_stat_get_activity(l.pid))"
    return f"date_part('epoch', clock_timestamp() - {start})"


class Lock(NamedTuple):
    pid: int
    database_oid: int
    relation_oid: int
    granted: bool
    mode: str
    seconds: float | None
    blocking_pids: str | None


@dataclass(frozen=True)
class Blockage:
    waits: Sequence[Lock] = ()
    chain: Sequence[Backend] = ()
    """Who blocks the longest wait, each blocked by the next."""
    ends_in_prepared: bool = False

    @property
    def longest_wait(self) -> float:
        return max([0, *(wait.seconds or 0 for wait in self.waits)])


@dataclass(frozen=True)
class TableLocks:
    by_table: Mapping[TableId, Blockage]

    def samples(self) -> Iterator[Sample]:
        for table, blockage in self.by_table.items():
            yield WAITERS.of(len(blockage.waits), *table)
            yield LONGEST_WAIT.of(blockage.longest_wait, *table)
            if blockage.ends_in_prepared:
                yield HOLDER.of(1, *table, "(prepared transaction)")
            elif blockage.chain:
                yield HOLDER.of(1, *table, blockage.chain[-1].name, blockage.chain[-1].usename or "")


@dataclass(frozen=True)
class ServerLocks:
    """They become samples database by database, in TableLocks."""

    locks: Sequence[Lock] = ()
    backends: Sequence[Backend] = ()

    def samples(self) -> Iterator[Sample]:
        return iter(())

    def on_tables(self, database_oid: int, relations: Mapping[TableId, Collection[int]]) -> TableLocks:
        local = [lock for lock in self.locks if lock.database_oid == database_oid]
        by_table = {table: [x for x in local if x.relation_oid in oids] for table, oids in relations.items()}
        return TableLocks({table: self._blockage(locks) for table, locks in by_table.items()})

    def _blockage(self, locks: Sequence[Lock]) -> Blockage:
        if not locks:
            return Blockage()
        waits = [lock for lock in locks if not lock.granted]
        blockers = {
            x.pid: [int(pid) for pid in x.blocking_pids.split()] for x in self.locks if x.blocking_pids
        }
        pids = [max(waits, key=lambda wait: wait.seconds or 0).pid] if waits else []
        while pids and (onward := [pid for pid in blockers.get(pids[-1], ()) if pid not in pids]):
            pids.append(onward[0])
        pids = pids[1:] or [lock.pid for lock in locks if lock.granted][:1]
        backends = {backend.pid: backend for backend in self.backends}
        return Blockage(waits, [backends[pid] for pid in pids if pid in backends], PREPARED_PID in pids)


async def read_locks(
    session: Session, facts: ServerFacts, backends: Sequence[Backend], unreadable: Collection[int]
) -> ServerLocks:
    """`unreadable` are the relations on which our own reading met a lock."""
    somebody_waits = any(b.wait_event == "relation" and not b.is_ours for b in backends)
    # pg_locks costs as much as there are locks, so it is read only with cause.
    if facts.sees_all_sessions and not somebody_waits and not unreadable:
        return ServerLocks()
    ours = {backend.pid for backend in backends if backend.is_ours}
    query = _LOCKS.format(seconds=seconds_waited(facts.version), unreadable=oid_array(unreadable))
    return ServerLocks([lock for lock in await session.read(query, Lock) if lock.pid not in ours], backends)

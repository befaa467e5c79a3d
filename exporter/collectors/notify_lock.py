"""The server-wide lock that every notifying transaction takes at COMMIT."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exporter.collectors.backends import Backend, Backends
from exporter.collectors.collector import Collector, Context, Scope
from exporter.collectors.metric import NO_NAME, Metric, Sample
from exporter.collectors.server import ServerFacts
from exporter.collectors.table_locks import seconds_waited
from exporter.db.session import Session

WAITERS = Metric("notify_lock_waiters", "Commits waiting for the NOTIFY lock, in all databases.")
LONGEST_WAIT = Metric("notify_lock_wait_longest_seconds", "The longest of those waits.")
HOLDER = Metric(
    "notify_lock_holder_info",
    "Who has held the NOTIFY lock for a second or more, and what it waits on.",
    ("holder", "holder_datname", "usename", "wait_event"),
)

# pg_locks and pg_stat_activity are not read at one instant, so only a lasting holder can be named.
NAMED_AFTER_SECONDS = 1

_OBJECT_LOCKS = """
SELECT l.pid, l.virtualtransaction, l.granted, is_notify, CASE WHEN NOT l.granted THEN {seconds} END
FROM pg_locks l, LATERAL (
  SELECT l.database = 0 AND l.classid = 'pg_catalog.pg_database'::regclass AND l.objid = 0 AND l.objsubid = 0
) notify(is_notify)
WHERE l.locktype = 'object' AND (is_notify OR NOT l.granted)"""


class ObjectLock(NamedTuple):
    pid: int
    transaction: str
    granted: bool
    is_notify: bool
    seconds: float | None


@dataclass(frozen=True)
class NotifyLock:
    waiters: Sequence[ObjectLock] = ()
    is_held: bool = False
    holder: Backend | None = None
    holder_wait_event: str = NO_NAME
    held_seconds: float = 0

    @property
    def longest_wait(self) -> float:
        return max([0, *(waiter.seconds or 0 for waiter in self.waiters)])

    def samples(self) -> Iterator[Sample]:
        yield WAITERS.of(len(self.waiters))
        yield LONGEST_WAIT.of(self.longest_wait)
        if who := self.holder:
            yield HOLDER.of(1, who.name, who.datname or "", who.usename or "", self.holder_wait_event)


class NotifyLockTracker:
    """Knows since when the present holder has been seen."""

    def __init__(self) -> None:
        self._holder: tuple[int, str] | None = None
        self._first_seen = 0.0

    async def look(self, session: Session, version: int) -> list[ObjectLock]:
        locks = await session.read(_OBJECT_LOCKS.format(seconds=seconds_waited(version)), ObjectLock)
        holder = next(((lock.pid, lock.transaction) for lock in locks if lock.granted), None)
        if holder != self._holder:
            self._holder, self._first_seen = holder, time.monotonic()
        return locks

    async def read(self, session: Session, facts: ServerFacts, backends: Sequence[Backend]) -> NotifyLock:
        if facts.sees_all_sessions and not any(map(_may_be_involved, backends)):
            return NotifyLock()
        locks = await self.look(session, facts.version)
        waiters = [lock for lock in locks if lock.is_notify and not lock.granted]
        held_seconds = time.monotonic() - self._first_seen
        holder = next((b for b in backends if self._holder and b.pid == self._holder[0]), None)
        if not holder or held_seconds < NAMED_AFTER_SECONDS:
            return NotifyLock(waiters, is_held=holder is not None)
        wait_event = holder.wait_event or (NO_NAME if facts.sees_all_sessions else "(hidden)")
        return NotifyLock(waiters, True, holder, wait_event, held_seconds)


def _may_be_involved(backend: Backend) -> bool:
    return backend.wait_event in ("object", "SyncRep")


async def _read(context: Context) -> NotifyLock:
    tracker = context.remembered(NotifyLockTracker)
    return await tracker.read(context.session, context.one(ServerFacts), context.one(Backends).all)


COLLECTOR = Collector(
    "notify_lock",
    Scope.SERVER,
    _read,
    gives=NotifyLock,
    metrics=(WAITERS, LONGEST_WAIT, HOLDER),
    needs=(ServerFacts, Backends),
    primary_only=True,
)

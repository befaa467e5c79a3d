"""The readings that cover a whole server. They touch no user table, so no lock can delay them."""

from collections.abc import Collection, Sequence
from functools import partial

from exporter.collectors.activity import Activity
from exporter.collectors.backends import read_backends
from exporter.collectors.horizon import read_horizons
from exporter.collectors.notify_lock import NotifyLockCollector
from exporter.collectors.notify_queue import NotifyQueueCollector
from exporter.collectors.notify_sampler import NotifySampler
from exporter.collectors.server import ServerFacts
from exporter.collectors.table_locks import ServerLocks, read_locks
from exporter.collectors.xid_clock import XidClock
from exporter.db.session import Session
from exporter.poller.board import Board

_PRIMARY_ONLY = ("horizon", "locks", "notify_lock", "notify_queue", "notify_sampler", "statements")


class ServerWidePoller:
    def __init__(self, session: Session, board: Board) -> None:
        self._session = session
        self._board = board
        self._clock = XidClock()
        self._notify_lock = NotifyLockCollector()
        self._notify_queue = NotifyQueueCollector()
        self._sampler = NotifySampler(self._notify_lock, self._clock)

    async def poll(
        self, facts: ServerFacts, databases: Sequence[str], locked_oids: Collection[int]
    ) -> ServerLocks | None:
        session, board = self._session, self._board
        existing = [name for name in databases if name in facts.database_oids]
        seen = await board.attempt("backends", partial(read_backends, session))
        if not seen:
            board.clear("activity", *_PRIMARY_ONLY)
            return None
        backends = seen.all

        async def activity() -> Activity:
            facts.require_all_sessions()
            return Activity(backends, existing, facts.in_recovery)

        await board.attempt("activity", activity)
        if facts.in_recovery:
            board.clear(*_PRIMARY_ONLY)
            return None
        await board.attempt(
            "horizon", partial(read_horizons, session, facts.version, backends, existing, self._clock)
        )
        await board.attempt("notify_lock", partial(self._notify_lock.read, session, facts, backends))
        await board.attempt("notify_queue", partial(self._notify_queue.read, session, backends))
        await self.sample(facts)
        return await board.attempt("locks", partial(read_locks, session, facts, backends, locked_oids))

    async def sample(self, facts: ServerFacts) -> None:
        if not facts.in_recovery:
            await self._board.attempt("notify_sampler", partial(self._sampler.sample, self._session, facts))

"""Shares one server's connection caps between its databases."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from exporter.config.model import Server
from exporter.db.errors import ReadingError
from exporter.db.session import Session


class Pool:
    """One connection is kept for server-wide readings, so that no table can hold those up."""

    def __init__(self, server: Server) -> None:
        self.server_session = Session(server, None)
        self._server = server
        self._capacity = server.tuning.max_connections - 1
        self._slots = asyncio.Semaphore(self._capacity)
        self._database_slots: dict[str, asyncio.Semaphore] = {}
        # A session that is shared stands here once for each user.
        self._busy: list[Session] = []
        # Closed sessions stay too: they remember their back-off.
        self._idle: list[Session] = []

    @asynccontextmanager
    async def session(self, database: str) -> AsyncIterator[Session]:
        per_database = asyncio.Semaphore(self._server.tuning.max_connections_per_database - 1)
        async with self._database_slots.setdefault(database, per_database), self._slots:
            session = self._take(database)
            try:
                if not session.is_open:
                    await self._make_room()
                    if held := await self._held_instead(session):
                        self._busy.remove(session)
                        self._idle.append(session)
                        session = held
                yield session
            finally:
                await self._give_back(session)

    async def _held_instead(self, closed: Session) -> Session | None:
        """Where the server refuses one more connection, a reading shares the one that we have."""
        if not self._open_to(closed.database):
            return None
        try:
            await closed.read("SELECT 1", int)
        except ReadingError:
            if held := self._open_to(closed.database):
                if held in self._idle:
                    self._idle.remove(held)
                self._busy.append(held)
                return held
        return None

    def _open_to(self, database: str | None) -> Session | None:
        return next((s for s in (*self._idle, *self._busy) if s.database == database and s.is_open), None)

    async def _give_back(self, session: Session) -> None:
        # An idle connection blocks DROP DATABASE, which nobody expects of a database they never listed.
        if self._server.all_databases and self._busy.count(session) == 1:
            await session.close()
        self._busy.remove(session)
        if session not in self._busy:
            self._idle.append(session)

    def _take(self, database: str) -> Session:
        own = [session for session in self._idle if session.database == database]
        session = max(reversed(own), key=lambda s: s.is_open) if own else Session(self._server, database)
        if own:
            self._idle.remove(session)
        self._busy.append(session)
        return session

    async def _make_room(self) -> None:
        open_idle = [session for session in self._idle if session.is_open]
        if len(open_idle) + len(self._busy) > self._capacity:
            await open_idle[-1].close()

    async def keep_only(self, databases: Collection[str]) -> None:
        unwanted = [session for session in self._idle if session.database not in databases]
        self._idle = [session for session in self._idle if session.database in databases]
        wanted = {*databases, *(session.database for session in self._busy)}
        self._database_slots = {name: s for name, s in self._database_slots.items() if name in wanted}
        for session in unwanted:
            await session.close()

    def abort(self) -> None:
        for session in (self.server_session, *self._busy):
            session.abort()

    async def close(self) -> None:
        await asyncio.gather(*(session.close() for session in (self.server_session, *self._idle)))

"""Chooses the connection for one table's readings, so that its trouble delays no other table."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack

from exporter.config.model import Server
from exporter.db.errors import ReadingError, Reason
from exporter.db.link import Rows
from exporter.db.session import Session

SLOW_SECONDS = 0.25


class Lane(Session):
    """A session that borrows its connection.

    It starts on the one that a database's tables take turns on, where it waits for no lock. Once it meets a
    lock or proves slow, it steps aside to a second one, where troubled tables hold up only each other.
    """

    def __init__(
        self,
        server: Server,
        shared: Session,
        connect_aside: Callable[[], AbstractAsyncContextManager[Session]],
        is_known_slow: bool,
    ) -> None:
        super().__init__(server, shared.database)
        self.stepped_aside: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._shared = shared
        self._connect_aside = connect_aside
        self._is_known_slow = is_known_slow
        self._aside: Session | None = None
        self._borrowed = AsyncExitStack()

    async def transact(self, statements: str, settings: Mapping[str, str], payer: Session) -> Rows:
        refused_at = None
        if not self.stepped_aside.done():
            if not self._is_known_slow and self.cost < SLOW_SECONDS:
                try:
                    return await self._shared.transact(statements, {**settings, "lock_timeout": "1"}, payer)
                except ReadingError as error:
                    if error.reason is not Reason.LOCK_TIMEOUT:
                        raise
                    refused_at = time.monotonic()
            self.stepped_aside.set_result(None)
        if not self._aside:
            self._aside = await self._borrowed.enter_async_context(self._connect_aside())
        if refused_at:
            # Time in the queue counts as waiting, so many locked tables take one timeout, not one each.
            left = int(settings["lock_timeout"]) - (time.monotonic() - refused_at) * 1000
            settings = {**settings, "lock_timeout": f"{max(1, left):.0f}"}
        return await self._aside.transact(statements, settings, payer)

    async def close(self) -> None:
        await self._borrowed.aclose()

"""Readings: each one short read-only transaction, on a connection that reopens itself."""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from exporter.config.errors import ConfigError
from exporter.config.model import Server
from exporter.db.errors import ReadingError, Reason
from exporter.db.link import Link, Rows

Row = TypeVar("Row")

STOPPING = "the exporter is stopping"

_FIRST_BACKOFF = 0.25
_SERVER_SECONDS = "SELECT date_part('epoch', clock_timestamp() - statement_timestamp())"


class Session:
    """`database=None` is the DSN's own. `cost` adds up the server's time over all readings."""

    def __init__(self, server: Server, database: str | None) -> None:
        self.database = database
        self.cost = 0.0
        self._server = server
        self._link: Link | None = None
        self._one_at_a_time = asyncio.Lock()
        self._backoff = 0.0
        self._retry_at = 0.0
        self._outage: ReadingError | None = None
        self._aborted = False
        tuning = server.tuning
        self._settings = {
            "search_path": "pg_catalog, pg_temp",
            "lock_timeout": f"{tuning.lock_timeout * 1000:.0f}",
            "statement_timeout": f"{tuning.statement_timeout * 1000:.0f}",
            "idle_in_transaction_session_timeout": f"{tuning.statement_timeout * 1000:.0f}",
            "jit": "off",
        }

    async def read(self, query: str, row: Callable[..., Row], wait_for_locks: bool = True) -> list[Row]:
        """For catalogs and statistics."""
        settings = self._settings if wait_for_locks else self._settings | {"lock_timeout": "1"}
        return [row(*values) for values in await self.transact(query, settings, self)]

    async def read_table(self, query: str, row: Callable[..., Row], prefer_index: bool = False) -> list[Row]:
        """For users' tables and SQL: whatever it sets or notifies is undone."""
        settings = self._settings | {
            "row_security": "off",
            "max_parallel_workers_per_gather": "0",
            "constraint_exclusion": "off",
        }
        if prefer_index:
            settings["enable_seqscan"] = "off"
        # A plain ROLLBACK would raise the database's rollback rate, which others alert on.
        undone = f"SAVEPOINT reading; {query}; ROLLBACK TO reading"
        return [row(*values) for values in await self.transact(undone, settings, self)]

    async def transact(self, statements: str, settings: Mapping[str, str], payer: "Session") -> Rows:
        """The server's time is added to the cost of `payer`."""
        # One message: the server never waits for us inside the transaction, and a pooler sees it whole.
        local = ", ".join(
            f"pg_catalog.set_config('{name}', '{value}', true)" for name, value in settings.items()
        )
        begin = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY"
        script = f"{begin}; SELECT {local}; {statements}; {_SERVER_SECONDS}; COMMIT"
        async with self._one_at_a_time:
            was_open = self._link is not None
            try:
                return await self._run(script, payer)
            except ReadingError as error:
                # An idle connection may have been closed under us, which is no outage.
                if not (was_open and error.reason is Reason.CONNECTION):
                    raise
                self._retry_at = 0
            return await self._run(script, payer)

    async def _run(self, script: str, payer: "Session") -> Rows:
        if self._outage and (self._aborted or time.monotonic() < self._retry_at):
            raise self._outage.with_fix()
        deadline = self._server.tuning.client_deadline
        started = time.monotonic()
        try:
            if not self._link:
                self._link = await Link.open(self._parameters(), deadline)
                started = time.monotonic()
            _, rows, [[server_seconds]] = await self._link.run(script, deadline)
        except ReadingError as error:
            if self._aborted:
                raise ReadingError(Reason.CONNECTION, STOPPING) from None
            if error.is_outage:
                await self._back_off(error)
            elif error.reason is not Reason.LOCK_TIMEOUT:
                payer.cost += time.monotonic() - started
            raise
        self._backoff = 0
        # The server's figure leaves out the network; ours bounds it when a clock jumps.
        payer.cost += max(0, min(server_seconds, time.monotonic() - started))
        return rows

    def _parameters(self) -> dict[str, str]:
        try:
            parameters = self._server.connection.parameters()
        except ConfigError as error:
            raise ReadingError(Reason.CONNECTION, str(error)) from None
        return parameters if self.database is None else parameters | {"dbname": self.database}

    async def _back_off(self, outage: ReadingError) -> None:
        self._backoff = min(max(2 * self._backoff, _FIRST_BACKOFF), self._server.tuning.max_reconnect_backoff)
        self._retry_at = time.monotonic() + self._backoff
        self._outage = outage.with_fix()
        await self.close()

    @property
    def is_open(self) -> bool:
        return self._link is not None

    def abort(self) -> None:
        """Fails the reading under way and all later ones."""
        self._aborted = True
        self._outage = ReadingError(Reason.CONNECTION, STOPPING)
        if self._link:
            self._link.abort()

    async def close(self) -> None:
        link, self._link = self._link, None
        if link:
            await link.close()

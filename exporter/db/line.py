"""Short read-only transactions, on a connection that reopens itself."""

import asyncio
import time
from typing import NamedTuple, Protocol

from exporter.config.errors import ConfigError
from exporter.config.model import Server
from exporter.db.errors import ReadingError, Reason
from exporter.db.link import Link, Rows
from exporter.db.plans import Plans

STOPPING = "the exporter is stopping"

_FIRST_BACKOFF = 0.25
# It runs under our search path, like all that follows the settings.
_ACCOUNT = "SELECT date_part('epoch', clock_timestamp() - statement_timestamp()), pg_backend_pid()"


class Transaction(NamedTuple):
    statements: str
    settings: str
    """Calls of set_config."""
    lock_timeout: float
    may_keep_plan: bool = False

    def script(self, plans: Plans) -> str:
        """One message: the server never waits for us inside the transaction, and a pooler sees it whole."""
        milliseconds = max(1, round(self.lock_timeout * 1000))
        settings = f"SELECT {self.settings}, pg_catalog.set_config('lock_timeout', '{milliseconds}', true)"
        body = plans.script([(settings, True), (self.statements, self.may_keep_plan), (_ACCOUNT, True)])
        return f"BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; {body}; COMMIT"

    def waiting(self, seconds: float) -> "Transaction":
        return Transaction(self.statements, self.settings, seconds, self.may_keep_plan)


class Payer(Protocol):
    cost: float


class Line:
    """`database=None` is the DSN's own."""

    def __init__(self, server: Server, database: str | None) -> None:
        self.database = database
        self._server = server
        self._link: Link | None = None
        self._one_at_a_time = asyncio.Lock()
        self._backoff = 0.0
        self._retry_at = 0.0
        self._outage: ReadingError | None = None
        self._aborted = False

    async def transact(self, transaction: Transaction, payer: Payer) -> Rows:
        """The server's time is added to the cost of `payer`."""
        async with self._one_at_a_time:
            was_open = self._link is not None
            try:
                return await self._run(transaction, payer)
            except ReadingError as error:
                # An idle connection may have been closed under us, which is no outage.
                if not (was_open and error.reason is Reason.CONNECTION):
                    raise
                self._retry_at = 0
            return await self._run(transaction, payer)

    async def _run(self, transaction: Transaction, payer: Payer) -> Rows:
        if self._outage and (self._aborted or time.monotonic() < self._retry_at):
            raise self._outage.with_fix()
        deadline = self._server.tuning.client_deadline
        started = time.monotonic()
        try:
            if not self._link:
                self._link = await Link.open(self._parameters(), deadline)
                started = time.monotonic()
            link = self._link
            rows, [[server_seconds, pid]] = await link.run(transaction.script(link.plans), deadline, skip=1)
            link.plans.succeeded(pid)
        except ReadingError as error:
            if self._aborted:
                raise ReadingError(Reason.CONNECTION, STOPPING) from None
            if self._link and self._link.plans.failed(error):
                return await self._run(transaction, payer)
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

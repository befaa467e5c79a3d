"""Readings: each one short read-only transaction, within the configured timeouts."""

from collections.abc import Callable
from functools import lru_cache
from typing import Protocol, TypeVar

from exporter.config.model import Server
from exporter.db import row_security
from exporter.db.errors import ReadingError, Reason
from exporter.db.line import Line, Payer, Transaction
from exporter.db.link import Rows

Row = TypeVar("Row")


class Carrier(Protocol):
    """A connection, or something that chooses one."""

    async def transact(self, transaction: Transaction, payer: Payer) -> Rows: ...

    async def close(self) -> None: ...


@lru_cache
def _settings(statement_timeout: float, for_tables: bool = False, prefer_index: bool = False) -> str:
    settings = {
        "search_path": "pg_catalog, pg_temp",
        "statement_timeout": f"{statement_timeout * 1000:.0f}",
        "idle_in_transaction_session_timeout": f"{statement_timeout * 1000:.0f}",
        "jit": "off",
    }
    if for_tables:
        settings.update(row_security="off", max_parallel_workers_per_gather="0", constraint_exclusion="off")
    if prefer_index:
        settings.update(enable_seqscan="off")
    return ", ".join(f"pg_catalog.set_config('{name}', '{value}', true)" for name, value in settings.items())


class Session:
    """`database=None` is the DSN's own. `cost` adds up the server's time over all readings."""

    def __init__(self, server: Server, database: str | None, carrier: Carrier | None = None) -> None:
        """With no carrier it has a connection of its own."""
        self.database = database
        self.cost = 0.0
        self.carrier = carrier or Line(server, database)
        self._tuning = server.tuning

    async def read(self, query: str, row: Callable[..., Row], wait_for_locks: bool = True) -> list[Row]:
        """One SELECT, of catalogs and statistics."""
        settings = _settings(self._tuning.statement_timeout)
        lock_timeout = self._tuning.lock_timeout if wait_for_locks else 0
        transaction = Transaction(query, settings, lock_timeout, may_keep_plan=True)
        return [row(*values) for values in await self.carrier.transact(transaction, self)]

    async def read_table(self, query: str, row: Callable[..., Row], prefer_index: bool = False) -> list[Row]:
        """For users' tables and SQL: whatever it sets or notifies is undone.

        It is planned anew each time, since a queue's size and its due times change under a kept plan.
        """
        if not row_security.reads_an_open_table(query):
            try:
                return await self._read_table(query, row, prefer_index)
            except ReadingError as error:
                is_hidden = error.reason is Reason.ROW_SECURITY
                if not (
                    is_hidden and await self.read(row_security.open_tables(query), row_security.note_open)
                ):
                    raise
        return await self._read_table(row_security.with_proof(query), row, prefer_index)

    async def _read_table(self, query: str, row: Callable[..., Row], prefer_index: bool) -> list[Row]:
        settings = _settings(self._tuning.statement_timeout, True, prefer_index)
        # A plain ROLLBACK would raise the database's rollback rate, which others alert on.
        undone = f"SAVEPOINT reading; {query}; ROLLBACK TO reading"
        transaction = Transaction(undone, settings, self._tuning.lock_timeout)
        return [row(*values) for values in await self.carrier.transact(transaction, self)]

    async def close(self) -> None:
        await self.carrier.close()

"""One open connection, and the only module that talks to the driver."""

import asyncio
import os
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self

import psycopg
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

from exporter.db.errors import ReadingError, Reason, translate
from exporter.db.plans import Plans
from exporter.db.quoting import literal

APPLICATION_NAME = "pg-queue-exporter"

Rows = list[list[Any]]

_FAILED = ExecStatus.FATAL_ERROR

# By type oid: bool, the integers and oid, the floats and numeric. All else is text.
_PARSERS: dict[int, Callable[[bytes], Any]] = {
    16: b"t".__eq__,
    **dict.fromkeys((20, 21, 23, 26), int),
    **dict.fromkeys((700, 701, 1700), float),
}


class Link:
    """It drives libpq itself: the driver's cursors and waits cost twice the CPU of a short reading."""

    def __init__(self, connection: psycopg.AsyncConnection[Any]) -> None:
        self._connection = connection
        # Timeouts and cancel requests cannot free a call to a frozen backend; shutting its socket can.
        self._socket = socket.socket(fileno=os.dup(connection.fileno()))
        self._aborted = False
        self._codec = "utf-8"
        self.version = connection.info.server_version
        self.plans = Plans(connection.info.backend_pid)
        self._results: list[PGresult] = []
        self._answer: asyncio.Future[None] | None = None
        self._watchdog: asyncio.TimerHandle | None = None
        self._give_up_at: float | None = None
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._socket, self._receive)

    @classmethod
    async def open(cls, parameters: Mapping[str, str], deadline: float) -> Self:
        options: dict[str, Any] = {**parameters, "application_name": APPLICATION_NAME}
        try:
            async with asyncio.timeout(deadline):
                link = cls(
                    await psycopg.AsyncConnection.connect(autocommit=True, prepare_threshold=None, **options)
                )
        except TimeoutError:
            raise ReadingError(Reason.DEADLINE, f"no connection within {deadline:g} s") from None
        except (psycopg.Error, OSError, UnicodeError) as error:
            message = " ".join(str(error).split()) if not isinstance(error, UnicodeError) else "invalid name"
            raise ReadingError(Reason.CONNECTION, message) from None
        try:
            await link._use_server_encoding(deadline)
        except ReadingError as error:
            await link.close()
            raise ReadingError(Reason.CONNECTION, error.message) from None
        return link

    async def _use_server_encoding(self, deadline: float) -> None:
        """Unconverted, odd bytes in a name or in another database's query cannot fail a reading."""
        status = self._connection.pgconn.parameter_status
        encoding = status(b"server_encoding") or b"UTF8"
        if status(b"client_encoding") != encoding:
            await self.run(f"SET client_encoding = {literal(encoding.decode())}", deadline)
        if encoding != b"SQL_ASCII":
            self._codec = self._connection.info.encoding

    async def run(self, script: str, deadline: float, skip: int = 0) -> list[Rows]:
        """Sends statements in one round trip. Returns the rows of those that have any, but for the first `skip`."""
        try:
            encoded = script.encode(self._codec, "surrogateescape")
        except UnicodeError:
            raise ReadingError(Reason.INVALID_SQL, f"a name cannot be written in {self._codec}") from None
        self._give_up_at = self._loop.time() + deadline
        if not self._watchdog or self._watchdog.when() > self._give_up_at:
            self._check_deadline()
        try:
            results = await self._execute(encoded)
            return [self._rows(result) for result in results[skip:]]
        except psycopg.Error as error:
            if self._aborted:
                raise ReadingError(Reason.DEADLINE, f"no answer within {deadline:g} s") from None
            if self._connection.closed:
                raise ReadingError(Reason.CONNECTION, translate(error).message) from None
            raise translate(error) from None
        finally:
            self._give_up_at = None

    def _check_deadline(self) -> None:
        """One timer serves many readings, which costs less than setting and cancelling one for each."""
        if self._watchdog:
            self._watchdog.cancel()
        self._watchdog = None
        if self._give_up_at and self._loop.time() < self._give_up_at:
            self._watchdog = self._loop.call_at(self._give_up_at, self._check_deadline)
        elif self._give_up_at:
            self.abort()

    async def _execute(self, script: bytes) -> list[PGresult]:
        pgconn = self._connection.pgconn
        results = await self._exchange(script)
        for result in results:
            if result.status == _FAILED:
                if pgconn.transaction_status == TransactionStatus.INERROR:
                    await self._exchange(b"ROLLBACK")
                raise psycopg.errors.error_from_result(result, self._codec)
        return [result for result in results if result.nfields]

    async def _exchange(self, script: bytes) -> list[PGresult]:
        pgconn = self._connection.pgconn
        pgconn.send_query(script)
        self._answer = self._loop.create_future()
        try:
            if pgconn.flush():
                self._loop.add_writer(self._socket, self._send_more)
            await self._answer
            return self._results
        except asyncio.CancelledError:
            self.abort()
            raise
        finally:
            self._answer, self._results = None, []

    def _send_more(self) -> None:
        # A broken connection also wakes the reader, which reports it.
        with suppress(psycopg.Error):
            if self._connection.pgconn.flush():
                return
        self._loop.remove_writer(self._socket)

    def _receive(self) -> None:
        pgconn = self._connection.pgconn
        answer = self._answer if self._answer and not self._answer.done() else None
        try:
            pgconn.consume_input()
            while answer and not pgconn.is_busy():
                if (result := pgconn.get_result()) is None:
                    answer.set_result(None)
                    return
                self._results.append(result)
        except psycopg.Error as error:
            self._loop.remove_reader(self._socket)
            if answer:
                # The server's last words say more than "closed unexpectedly".
                if any(result.status == _FAILED for result in self._results):
                    answer.set_result(None)
                else:
                    answer.set_exception(error)

    def _rows(self, result: PGresult) -> Rows:
        parsers = [_PARSERS.get(result.ftype(column), self._decode) for column in range(result.nfields)]
        return [
            [
                None if (raw := result.get_value(row, column)) is None else parse(raw)
                for column, parse in enumerate(parsers)
            ]
            for row in range(result.ntuples)
        ]

    def _decode(self, raw: bytes) -> str:
        return raw.decode(self._codec, "surrogateescape")

    def abort(self) -> None:
        self._aborted = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._stop_waiting()

    def _stop_waiting(self) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_exception(psycopg.OperationalError("the connection is closed"))

    async def close(self) -> None:
        """Waits briefly for the backend to go, so that its successor never takes us past the cap."""
        self._loop.remove_reader(self._socket)
        self._loop.remove_writer(self._socket)
        if self._watchdog:
            self._watchdog.cancel()
        self._stop_waiting()
        await self._connection.close()
        self._socket.setblocking(False)
        with self._socket, suppress(OSError):
            async with asyncio.timeout(0.5):
                while await self._loop.sock_recv(self._socket, 4096):
                    pass

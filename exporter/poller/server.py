"""Polls one server on a schedule and publishes snapshots of it."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from exporter.collectors.notify_sampler import SAMPLES_PER_POLL
from exporter.collectors.server import ServerFacts, read_server, watched_databases
from exporter.collectors.statements import Statements, StatementsCollector
from exporter.config.model import Server
from exporter.db.errors import ReadingError
from exporter.db.pool import Pool
from exporter.logs import log
from exporter.poller.board import Board
from exporter.poller.database import DatabasePoller
from exporter.poller.server_wide import ServerWidePoller
from exporter.poller.snapshot import SERVER, Snapshot

_SLOW_LANES = 2


class ServerPoller:
    def __init__(self, server: Server, on_snapshot: Callable[[Snapshot], None] = lambda _: None) -> None:
        self.server = server
        self.snapshot: Snapshot | None = None
        tuning = server.tuning
        # Room for a table whose every reading runs into its timeout.
        self.max_age = 3 * tuning.poll_interval + 4 * tuning.client_deadline
        self._on_snapshot = on_snapshot
        self._pool = Pool(server)
        self._board = Board()
        self._server_wide = ServerWidePoller(self._pool.server_session, self._board)
        self._statements = StatementsCollector()
        self._slow_lanes = asyncio.Semaphore(_SLOW_LANES)
        self._facts: ServerFacts | None = None
        self._databases: dict[str, DatabasePoller] = {}
        self._database_polls: dict[str, asyncio.Task[None]] = {}
        self._round: asyncio.Task[None] | None = None
        self._schedule: asyncio.Task[None] | None = None
        self._polls = 0
        self._poll_seconds: float | None = None

    def start(self) -> None:
        self._schedule = asyncio.create_task(self._run())

    async def stop(self) -> None:
        self._on_snapshot = lambda _: None
        self._pool.abort()
        # Readings under way must see their sockets close: cancelled sooner, the driver waits on the server.
        await asyncio.sleep(0.02)
        tasks = [task for task in (self._schedule, self._round, *self._table_tasks()) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._pool.close()

    async def poll_once(self) -> Snapshot:
        """Waits for every reading, the slow ones too."""
        await self._begin_round()
        if self._round:
            await self._round
        await asyncio.gather(*self._table_tasks())
        return self._publish()

    async def sample(self) -> None:
        """One look at the NOTIFY lock."""
        try:
            if self._facts:
                await self._server_wide.sample(self._facts)
        except ReadingError as outage:
            self._go_down(outage)

    def _table_tasks(self) -> list[asyncio.Task[None]]:
        slow = (task for database in self._databases.values() for task in database.slow_polls.values())
        return [*self._database_polls.values(), *slow]

    async def _run(self) -> None:
        interval = self.server.tuning.poll_interval
        while True:
            started = time.monotonic()
            try:
                await self._begin_round()
                await self._sample_between_polls(started, interval)
            except Exception:
                log.exception("poll crashed")
            await asyncio.sleep(started + interval - time.monotonic())

    async def _sample_between_polls(self, started: float, interval: float) -> None:
        for index in range(1, SAMPLES_PER_POLL):
            wait = started + interval * index / SAMPLES_PER_POLL - time.monotonic()
            if wait > 0:
                await asyncio.sleep(wait)
                await self.sample()
            # Databases that are still being read must not hold back the server-wide readings.
            is_published = self.snapshot is not None and self.snapshot.published_at >= started
            if not is_published and (self.snapshot or index == SAMPLES_PER_POLL - 1):
                self._publish()

    async def _begin_round(self) -> None:
        started = time.monotonic()
        try:
            facts = await read_server(self._pool.server_session)
            self._board.post(SERVER, facts, duration=time.monotonic() - started)
            names = watched_databases(self.server, facts)
            locked_oids = {oid for database in self._databases.values() for oid in database.locked_oids()}
            locks = await self._server_wide.poll(facts, names, locked_oids)
        except ReadingError as error:
            self._polls += 1
            self._go_down(error)
            return
        self._facts = facts
        self._databases = {
            name: self._databases.get(name) or DatabasePoller(name, self.server, self._pool, self._slow_lanes)
            for name in names
        }
        await self._pool.keep_only(self._databases)
        self._database_polls = {name: task for name, task in self._database_polls.items() if not task.done()}
        for name, database in self._databases.items():
            if name not in self._database_polls:
                self._database_polls[name] = asyncio.create_task(database.poll(facts, locks))
        if not self._round or self._round.done():
            self._round = asyncio.create_task(self._finish_round(facts, started))

    async def _finish_round(self, facts: ServerFacts, started: float) -> None:
        await asyncio.gather(*self._database_polls.values())
        if not facts.in_recovery:
            await self._read_statements(facts)
        self._polls += 1
        self._poll_seconds = round(time.monotonic() - started, 6)
        self._publish()

    async def _read_statements(self, facts: ServerFacts) -> None:
        """The extension shows all databases from any one in which it is created."""
        databases = {
            facts.database_oids[n]: d for n, d in self._databases.items() if n in facts.database_oids
        }
        schemas = ((d.name, d.catalog.statements_schema) for d in databases.values() if d.catalog)
        host, schema = next(((name, schema) for name, schema in schemas if schema), (None, None))
        if not host or not schema:
            self._board.clear("statements")
            return

        async def read(host: str, schema: str) -> Statements | None:
            facts.require_all_sessions()
            claimed = [claim for oid, database in databases.items() for claim in database.claimed(oid)]
            names = {oid: database.name for oid, database in databases.items()}
            async with self._pool.session(host) as session:
                return await self._statements.read(session, schema, names, claimed)

        try:
            await self._board.attempt("statements", partial(read, host, schema))
        except ReadingError as outage:
            self._board.post("statements", error=outage)

    def _go_down(self, error: ReadingError) -> None:
        self._facts = self._poll_seconds = None
        self._board.clear()
        self._board.post(SERVER, error=error)
        for database in self._databases.values():
            database.clear()
        self._publish()

    def _publish(self) -> Snapshot:
        readings = list(self._board.readings.values())
        if self._facts:
            readings += (reading for database in self._databases.values() for reading in database.readings())
        else:
            readings = [reading for reading in readings if reading.collector == SERVER]
        names = list(self._databases or self.server.databases)
        self.snapshot = Snapshot(readings, names, self._polls, self._poll_seconds).without_expired(
            self.max_age
        )
        self._on_snapshot(self.snapshot)
        return self.snapshot

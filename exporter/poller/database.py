"""Polls one database: finds its queues, reads their statistics, then each table in turn."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from functools import partial

from exporter.collectors.catalog_state import CatalogState, read_catalog_state
from exporter.collectors.discovery import Discovery, table_id
from exporter.collectors.metric import TableId
from exporter.collectors.notify_triggers import read_notify_triggers
from exporter.collectors.pacing import Pacer
from exporter.collectors.server import ServerFacts, entries_for
from exporter.collectors.statements import Claimed
from exporter.collectors.table_locks import ServerLocks
from exporter.collectors.table_size import LeafSizes, read_leaf_sizes
from exporter.collectors.table_stats import TableStats, TableStatsCollector
from exporter.config.model import Server
from exporter.db.errors import ReadingError, Reason
from exporter.db.pool import Pool
from exporter.db.session import Session
from exporter.poller.board import Board, Reading
from exporter.poller.snapshot import DATABASE
from exporter.poller.table import TablePoller
from exporter.queues.finder import Found, find_queues

_SEARCH_BUDGET = 0.02


class DatabasePoller:
    """Slow and locked tables move to a second connection, where they hold up only each other."""

    def __init__(self, name: str, server: Server, pool: Pool, slow_lanes: asyncio.Semaphore) -> None:
        self.name = name
        self.catalog: CatalogState | None = None
        self.slow_polls: dict[TablePoller, asyncio.Task[None]] = {}
        self._server = server
        self._pool = pool
        self._slow_lanes = slow_lanes
        self._own_slow_lane = asyncio.Lock()
        self._board = Board((name,))
        self._discovery = Discovery(name, Found((), ()))
        self._searches = Pacer()
        self._searched: tuple[CatalogState | None, bool] | None = None
        self._next_search = 0.0
        self._stats_collector = TableStatsCollector(name)
        self._stats: Mapping[int, TableStats] = {}
        self._tables: dict[TableId, TablePoller] = {}
        self._unreadable: dict[TableId, Board] = {}

    def readings(self) -> Iterator[Reading]:
        yield from self._board.readings.values()
        if self.catalog:
            for board in self._unreadable.values():
                yield from board.readings.values()
            for table in self._tables.values():
                yield from table.readings()

    def clear(self) -> None:
        self.catalog = self._searched = None
        self._board.clear()
        for table in self._tables.values():
            table.clear()

    def locked_oids(self) -> Iterator[int]:
        for poller in self._tables.values():
            for table in poller.queue.layout.watched_tables if poller.met_a_lock else ():
                yield from self._stats[table.oid].lockable_oids if table.oid in self._stats else ()

    def claimed(self, database_oid: int) -> Iterator[Claimed]:
        for table in self._tables.values():
            layout = table.queue.layout
            if layout.claim:
                counted = (self._stats.get(tally.table.oid) for tally in layout.tallies)
                tables = {(r.schema, r.name) for stats in counted if stats for r in stats.family}
                names = {(layout.table.schema, name) for name in layout.claim.names} or tables
                yield Claimed(table.table, database_oid, layout.claim.pattern, frozenset(names))

    async def poll(self, facts: ServerFacts, locks: ServerLocks | None) -> None:
        try:
            async with self._pool.session(self.name) as session:
                await self._poll(session, facts, locks)
        except ReadingError as error:
            self.clear()
            self._board.post(DATABASE, error=error)

    async def _poll(self, session: Session, facts: ServerFacts, locks: ServerLocks | None) -> None:
        self.catalog = await read_catalog_state(session)
        self._board.post(DATABASE, self.catalog)
        if self._should_search(facts):
            await self._search(session, facts)
        if not await self._read_stats(session, facts):
            await self._search(session, facts)
            await self._read_stats(session, facts)
        for confirmed in ("discovery", "notify_triggers"):
            self._board.amend(confirmed)
        for found in self._discovery.found.unreadable:
            table = TableId(self.name, found.schema, found.name)
            self._unreadable.setdefault(table, Board(table)).post("queue", error=found.error)
        self._board.clear("table_locks")
        if locks and self._stats and self.name in facts.database_oids:
            relations = {stats.table: stats.lockable_oids for stats in self._stats.values()}
            self._board.post("table_locks", locks.on_tables(facts.database_oids[self.name], relations))
        await self._poll_tables(session, facts)

    async def _poll_tables(self, session: Session, facts: ServerFacts) -> None:
        sizes = await self._sizes_at_once(session, facts)
        for poller in self._tables.values():
            if not self._is_readable(poller, facts):
                poller.clear()
            elif poller in self.slow_polls:
                continue
            elif poller.is_slow or not await poller.poll(
                session, facts, self._stats, sizes, may_be_slow=False
            ):
                self.slow_polls[poller] = asyncio.create_task(self._poll_slowly(poller, facts))

    async def _sizes_at_once(self, session: Session, facts: ServerFacts) -> LeafSizes:
        """Saves a round trip per table. At any trouble, each table reads its own and takes the blame alone."""
        quick = (p for p in self._tables.values() if not p.is_slow and self._is_readable(p, facts))
        oids = (table.oid for poller in quick for table in poller.queue.layout.watched_tables)
        tables = [self._stats[oid] for oid in oids if oid in self._stats]
        try:
            return await read_leaf_sizes(session, tables, wait_for_locks=False) if len(tables) > 1 else {}
        except ReadingError as error:
            if error.is_outage:
                raise
            return {}

    def _should_search(self, facts: ServerFacts) -> bool:
        is_affordable = self._searches.is_due(_SEARCH_BUDGET)
        if not self._searched or time.monotonic() >= self._next_search:
            return True
        # Adding or dropping a column shows only in readings that fail.
        errors = (reading.error for reading in self.readings() if reading.error)
        may_be_outdated = any(e.reason in (Reason.MISSING, Reason.UNKNOWN_LAYOUT) for e in errors)
        return is_affordable and (may_be_outdated or self._searched != (self.catalog, facts.in_recovery))

    async def _search(self, session: Session, facts: ServerFacts) -> None:
        tuning = self._server.tuning

        async def discover() -> Discovery:
            entries = entries_for(self._server, facts, self.name)
            return Discovery(self.name, await find_queues(session, entries, tuning.discover))

        with self._searches.measuring(session):
            discovery = await self._board.attempt("discovery", discover)
            self._board.clear("notify_triggers")
            if discovery:
                self._adopt(discovery)
            if not facts.in_recovery:
                watched = [table_id(self.name, table) for table in self._discovery.tables]
                read = partial(read_notify_triggers, session, facts.version, self.name, watched)
                await self._board.attempt("notify_triggers", read)
        self._searched = (self.catalog, facts.in_recovery) if discovery else None
        self._next_search = time.monotonic() + tuning.discovery_interval

    def _adopt(self, discovery: Discovery) -> None:
        tables = {}
        for queue in discovery.found.queues:
            table = table_id(self.name, queue.layout.table)
            known = self._tables.get(table)
            is_unchanged = known is not None and known.queue == queue
            tables[table] = (
                known if known and is_unchanged else TablePoller(self.name, queue, self._server.tuning, known)
            )
        unreadable = {TableId(self.name, found.schema, found.name) for found in discovery.found.unreadable}
        self._unreadable = {table: board for table, board in self._unreadable.items() if table in unreadable}
        self._discovery, self._tables = discovery, tables

    async def _read_stats(self, session: Session, facts: ServerFacts) -> bool:
        """False if a table has gone."""
        tables = self._discovery.tables
        stats = await self._board.attempt(
            "table_stats", partial(self._stats_collector.read, session, facts, tables)
        )
        self._stats = stats.by_oid if stats else {}
        return not stats or len(stats.by_oid) == len(tables)

    def _is_readable(self, poller: TablePoller, facts: ServerFacts) -> bool:
        if not facts.in_recovery:
            return True
        watched = (self._stats.get(table.oid) for table in poller.queue.layout.watched_tables)
        is_unlogged = any(relation.is_unlogged for stats in watched if stats for relation in stats.family)
        return self._server.tuning.count_on_standby and not is_unlogged

    async def _poll_slowly(self, poller: TablePoller, facts: ServerFacts) -> None:
        try:
            async with self._own_slow_lane, self._slow_lanes, self._pool.session(self.name) as session:
                await poller.poll(session, facts, self._stats, {}, may_be_slow=True)
        except ReadingError as outage:
            poller.fail(outage)
        finally:
            del self.slow_polls[poller]

"""The readings of one queue that touch its tables, and so can meet a lock or take long."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from exporter.collectors.claim_probe import read_claim_probe
from exporter.collectors.depth.collector import DepthCollector
from exporter.collectors.discovery import table_id
from exporter.collectors.pacing import Pacer, fair_share
from exporter.collectors.server import ServerFacts
from exporter.collectors.table_size import LeafSizes, TableSize, TableSizeCollector
from exporter.collectors.table_stats import TableStats
from exporter.config.model import Tuning
from exporter.db.errors import ReadingError, Reason
from exporter.db.session import Session
from exporter.poller.board import Board, Reading
from exporter.queues.finder import Queue
from exporter.queues.grants import grants, row_security_grant

SLOW_SECONDS = 0.25


class TablePoller:
    def __init__(self, datname: str, queue: Queue, tuning: Tuning, predecessor: "TablePoller | None") -> None:
        self.queue = queue
        self.table = table_id(datname, queue.layout.table)
        self.is_slow = False
        self._tuning = tuning
        self._boards = {t.oid: Board(table_id(datname, t)) for t in queue.layout.watched_tables}
        self._board = self._boards[queue.layout.table.oid]
        self._sizes = {oid: TableSizeCollector() for oid in self._boards}
        earlier = predecessor._depth if predecessor else None
        self._depth: DepthCollector = DepthCollector(self.table, queue, tuning.max_queue_names, earlier)
        self._probe_pacer = Pacer()
        self._settled: set[Pacer] = set()

    def readings(self) -> Iterator[Reading]:
        for board in self._boards.values():
            yield from board.readings.values()

    @property
    def met_a_lock(self) -> bool:
        return self._lock_error("depth", "claim_probe") is not None

    def clear(self) -> None:
        for board in self._boards.values():
            board.clear()
        self._read_afresh_next_time()

    def fail(self, outage: ReadingError) -> None:
        self.clear()
        self._board.post("depth", error=outage)

    async def poll(
        self,
        session: Session,
        facts: ServerFacts,
        stats: Mapping[int, TableStats],
        leaf_sizes: LeafSizes,
        may_be_slow: bool,
    ) -> bool:
        """False if it proved slow where it may not be. The next call then does the readings left over."""
        pacers = [*self._depth.pacers, self._probe_pacer]
        share = fair_share(self._tuning.table_budget, pacers)
        cost_limit = math.inf if may_be_slow else session.cost + SLOW_SECONDS

        def is_due(pacer: Pacer) -> bool:
            if session.cost >= cost_limit or pacer in self._settled:
                return False
            self._settled.add(pacer)
            return pacer.is_due(share)

        sizes = await self._read_sizes(session, facts, stats, leaf_sizes)
        if lock := self._lock_error():
            self._board.post("depth", error=lock)
        else:
            await self._read_depth(session, sizes, is_due)
        if probe := self.queue.layout.probe:
            if lock := self._lock_error("depth"):
                self._board.post("claim_probe", error=lock)
            elif is_due(self._probe_pacer):
                await self._read_probe(session, probe)
            self._board.amend("claim_probe")
        if self.met_a_lock:
            self._read_afresh_next_time()
        self._explain_privileges(facts.role)
        self.is_slow = (
            self.met_a_lock
            or session.cost >= cost_limit
            or sum(pacer.last_cost for pacer in pacers) > SLOW_SECONDS
        )
        if session.cost >= cost_limit:
            return False
        self._settled.clear()
        return True

    async def _read_sizes(
        self, session: Session, facts: ServerFacts, stats: Mapping[int, TableStats], leaf_sizes: LeafSizes
    ) -> dict[int, TableSize]:
        sizes = {}
        lock = None
        for oid, board in self._boards.items():
            if lock:
                board.post("table_size", error=lock)
            elif oid not in stats:
                board.clear("table_size")
            else:
                read = partial(self._sizes[oid].read, session, stats[oid], facts.block_size, leaf_sizes)
                if size := await board.attempt("table_size", read):
                    sizes[oid] = size
                lock = _if_lock(board.error("table_size"))
        return sizes

    async def _read_depth(
        self, session: Session, sizes: Mapping[int, TableSize], is_due: Callable[[Pacer], bool]
    ) -> None:
        if depth := await self._board.attempt("depth", partial(self._depth.read, session, sizes, is_due)):
            if error := self._depth.error:
                self._board.post("depth", depth, error, self._board.readings["depth"].duration)
            if any(queue.jobs for queue in depth.by_name.values()):
                self._board.amend("depth", taken_at=self._depth.taken_at)

    async def _read_probe(self, session: Session, probe: str) -> None:
        read = partial(read_claim_probe, session, self.table, probe, self._tuning.statement_timeout)
        with self._probe_pacer.measuring(session):
            await self._board.attempt("claim_probe", read)
        self._board.amend("claim_probe", taken_at=time.monotonic())

    def _read_afresh_next_time(self) -> None:
        """After a lock or an outage, a reading that was spaced out could be of any age."""
        self._depth.forget_counts()
        self._probe_pacer.make_due()
        self._settled.clear()

    def _lock_error(self, *collectors: str) -> ReadingError | None:
        """One lock timeout per poll is enough: the remaining readings would only wait for it again."""
        errors = [board.error("table_size") for board in self._boards.values()]
        return next(filter(None, map(_if_lock, [*errors, *map(self._board.error, collectors)])), None)

    def _explain_privileges(self, role: str) -> None:
        for collector in ("depth", "claim_probe"):
            error = self._board.error(collector)
            if error and error.reason is Reason.PERMISSION:
                self._board.amend(collector, error=error.with_fix(" ".join(grants(self.queue.layout, role))))
            elif error and error.reason is Reason.ROW_SECURITY:
                self._board.amend(collector, error=error.with_fix(row_security_grant(role)))


def _if_lock(error: ReadingError | None) -> ReadingError | None:
    return error if error and error.reason is Reason.LOCK_TIMEOUT else None

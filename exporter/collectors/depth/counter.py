"""Counts one tally: exactly, or with its flooded queues sampled and the others still exact."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from exporter.collectors.depth import queries
from exporter.collectors.depth.index_check import is_indexed
from exporter.collectors.depth.queries import Group
from exporter.collectors.pacing import Pacer
from exporter.collectors.table_size import TableSize
from exporter.db.errors import ReadingError, Reason
from exporter.db.session import Session
from exporter.queues.layout import Tally

# An estimate this high is above 200,000 even if it is 10% too high.
FLOOD = 230_000
# Rows come in whole pages. Finding a queue on 1,400 of them gives a standard error of 2.7%.
_PAGES_AIMED_AT = 1800
_PAGES_NEEDED = 1400
_PILOT_PAGES = 200
LARGE_TABLE_PAGES = 700
_DENSE_ROWS_PER_PAGE = 10
_BEST_SECONDS_PER_ROW = 40e-9
_READS_PER_REVIEW = 30
_HOLD_SECONDS = 900


@dataclass(frozen=True)
class Count:
    groups: Sequence[Group]
    taken_at: float
    wanted: Collection[str]
    estimated: Collection[str | None] = ()
    has_small_queues: bool = True
    is_held_over: bool = False

    @property
    def total(self) -> float:
        return sum(group.jobs for group in self.groups)


class TallyCounter:
    def __init__(self, tally: Tally, most_names: int) -> None:
        self.tally = tally
        self.pacer = Pacer()
        self.count: Count | None = None
        self.error: ReadingError | None = None
        self.is_indexed: bool | None = None
        self._most_names = most_names
        self._reads = 0
        self._exact_cost: float | None = None
        self._split_cost = 0.0
        self._costs_at_total = 0.0

    async def read(self, session: Session, size: TableSize | None, wanted: Collection[str]) -> None:
        """Raises only what also stops the table's other readings."""
        self.error = None
        try:
            with self.pacer.measuring(session):
                self.count = await self._count(session, size, wanted)
        except ReadingError as error:
            self.error = error.with_fix()
            # Too slow to count is itself a sign of an incident: the worst time to blank the depth.
            held = self.count if error.reason is Reason.STATEMENT_TIMEOUT else None
            is_recent = held and time.monotonic() - held.taken_at < _HOLD_SECONDS
            self.count = replace(held, is_held_over=True) if held and is_recent else None
            if error.is_outage or error.reason is Reason.LOCK_TIMEOUT:
                raise

    async def _count(self, session: Session, size: TableSize | None, wanted: Collection[str]) -> Count:
        if not size or size.pages < LARGE_TABLE_PAGES:
            self.is_indexed = None
            return await self._exact(session, wanted, prefer_index=False)
        await self._review(session)
        # Left alone, the planner scans a drained table for as long as its statistics say it is full.
        is_dense = self.count is not None and self.count.total > size.pages * _DENSE_ROWS_PER_PAGE
        before = session.cost
        if self._sampling_may_pay() and (count := await self._split(session, size, wanted)):
            self._split_cost, self._costs_at_total = session.cost - before, count.total
            return count
        before = session.cost
        try:
            return await self._exact(session, wanted, bool(self.is_indexed) and not is_dense)
        finally:
            self._exact_cost = session.cost - before

    async def _review(self, session: Session) -> None:
        if self._reads % _READS_PER_REVIEW == 0 or self.is_indexed is None:
            self.is_indexed = await is_indexed(session, self.tally)
            self._split_cost = 0
        if self.count and not self._costs_at_total / 2 <= self.count.total <= self._costs_at_total * 2:
            self._split_cost, self._exact_cost, self._costs_at_total = 0, None, self.count.total
        self._reads += 1

    def _sampling_may_pay(self) -> bool:
        """It does not where waiting jobs are few among finished ones, or no index skips the flood."""
        if self.count is None or self.count.is_held_over:
            return True
        exact_cost = self._exact_cost or self.count.total * _BEST_SECONDS_PER_ROW
        return bool(self._last_floods()) and self._split_cost < exact_cost

    def _last_floods(self) -> list[float]:
        groups = self.count.groups if self.count and not self.count.is_held_over else ()
        return [group.jobs for group in groups if group.jobs >= FLOOD and not group.is_remainder]

    async def _exact(
        self, session: Session, wanted: Collection[str], prefer_index: bool, condition: str = ""
    ) -> Count:
        query = queries.exact(self.tally, wanted, self._most_names, condition)
        return Count(await session.read_table(query, Group, prefer_index), time.monotonic(), wanted)

    async def _split(self, session: Session, size: TableSize, wanted: Collection[str]) -> Count | None:
        floods = await self._sample_floods(session, size)
        if not floods:
            return None
        names = [flood.queue for flood in floods]
        others: Sequence[Group] | None = None if self.tally.queue else ()
        try:
            for index, flood in enumerate(floods if self.tally.since else ()):
                [age] = await session.read_table(queries.oldest(self.tally, flood.queue), lambda age: age)
                floods[index] = flood._replace(oldest_age=age)
            if self.tally.queue:
                condition = queries.other_than(self.tally, names)
                others = (await self._exact(session, wanted, bool(self.is_indexed), condition)).groups
        except ReadingError as error:
            if error.reason is not Reason.STATEMENT_TIMEOUT:
                raise
            self.error = error.with_fix()
        return Count([*floods, *(others or ())], time.monotonic(), wanted, names, others is not None)

    async def _sample_floods(self, session: Session, size: TableSize) -> list[Group]:
        """The share of pages to read comes from the last count, or from a pilot whose error one retry mends."""
        expected = self._last_floods()
        if not expected:
            pilot = await self._sample(session, _PILOT_PAGES / size.pages)
            expected = [group.jobs for group in pilot if group.jobs >= FLOOD / 2]
        rows_aimed_at = _PAGES_AIMED_AT * size.most_rows_per_page
        floods: list[Group] = []
        for _ in range(2 if expected else 0):
            share = rows_aimed_at / (rows_aimed_at + min(expected))
            floods = [group for group in await self._sample(session, share) if group.jobs >= FLOOD]
            expected = [flood.jobs for flood in floods]
            rows_needed = _PAGES_NEEDED * size.most_rows_per_page * (1 - share)
            floods = [flood for flood in floods if flood.jobs * share >= rows_needed]
            if len(floods) == len(expected):
                break
        return floods

    async def _sample(self, session: Session, share: float) -> list[Group]:
        groups = await session.read_table(queries.sampled(self.tally, share), Group)
        # A name that was cut short could not be excluded from the exact count.
        whole = (group for group in groups if len(group.queue or "") < queries.MAX_NAME_LENGTH)
        return [group._replace(jobs=round(group.jobs / share)) for group in whole]

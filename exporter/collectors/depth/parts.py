"""Counts a tally's flooded queues apart from its others, which then need not wait for them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from exporter.collectors.depth import queries
from exporter.collectors.depth.counter import Count, NameFilter, TallyCounter
from exporter.collectors.depth.index_check import skips_by_index, skips_partitions
from exporter.collectors.depth.sampling import FLOOD
from exporter.db.errors import ReadingError, Reason
from exporter.db.session import Session
from exporter.queues.layout import Tally

TRIVIAL_SECONDS = 0.005

Floods = frozenset[str | None]


def flooded_names(counters: Sequence[TallyCounter], previous: Floods) -> Floods:
    """In any state, since a flood of ready jobs also lies in the way of counting the scheduled ones.

    A name stays until it has halved, so that a backlog near the line does not regroup at every poll.
    """
    groups = [g for c in counters if c.count and c.tally.queue for g in c.count.groups if not g.is_remainder]
    found = frozenset(
        group.queue
        for group in groups
        if group.jobs >= (FLOOD / 2 if group.queue in previous else FLOOD) and queries.is_whole(group.queue)
    )
    return found if all(counter.count for counter in counters) else found | previous


class TallyParts:
    """One counter for the whole tally, or one for the other queues and one for the floods."""

    def __init__(self, tally: Tally, most_names: int) -> None:
        self.counters = [TallyCounter(tally, most_names)]
        self._tally = tally
        self._most_names = most_names
        self._floods: Floods = frozenset()
        self._planned_for: object = None

    async def set_apart(self, session: Session, floods: Floods, plans_as_of: object) -> None:
        """Only where an index or a partition skips them: elsewhere, two counts would be two scans."""
        if not self._tally.queue or floods == self._floods or self._planned_for == (floods, plans_as_of):
            return
        if not self._floods and self.counters[0].pacer.last_cost <= TRIVIAL_SECONDS:
            return
        self._planned_for = floods, plans_as_of
        try:
            name_filters = await self._name_filters(session, floods) if floods else None
        except ReadingError as error:
            if error.is_outage or error.reason is Reason.LOCK_TIMEOUT:
                raise
            # The counts report a lasting fault themselves, and need no order among the names.
            name_filters = None
        if name_filters or self._floods:
            self._regroup(name_filters or [NameFilter()])
        self._floods = floods if name_filters else frozenset()

    async def _name_filters(
        self, session: Session, floods: Collection[str | None]
    ) -> list[NameFilter] | None:
        tally = self._tally
        column = tally.queue_key.column if tally.queue_key else str(tally.queue)
        found = await session.read_table(queries.keys_in_order(tally, floods), lambda name, key: (name, key))
        names, keys = frozenset(name for name, _ in found), [key for _, key in found]
        if not found:
            return None
        others = queries.other_than(column, keys)
        # Turning scans off is the second choice: the penalty on a lookup table's scan hides all other costs.
        trusts_planner = await skips_by_index(session, tally, column, others, prefer_index=False)
        if not (
            trusts_planner
            or await skips_partitions(session, tally, others)
            or (self.counters[-1].is_indexed and await skips_by_index(session, tally, column, others, True))
        ):
            return None
        return [
            NameFilter(others, excluded=names, trusts_planner=trusts_planner),
            NameFilter(queries.one_of(column, keys), only=names, trusts_planner=trusts_planner),
        ]

    def _regroup(self, name_filters: Sequence[NameFilter]) -> None:
        earlier = self.counters
        self.counters = [
            TallyCounter(self._tally, self._most_names, name_filter) for name_filter in name_filters
        ]
        # The floods are as costly as they were.
        self.counters[-1].pacer = earlier[-1].pacer
        counts = [counter.count for counter in earlier if counter.count]
        for counter in self.counters:
            counter.pacer.make_due()
            counter.error = next((each.error for each in earlier if each.error), None)
            counter.is_indexed = earlier[-1].is_indexed
            if len(counts) == len(earlier):
                counter.count = _within(counter.name_filter, counts)


def _within(name_filter: NameFilter, counts: Sequence[Count]) -> Count:
    """What sizes a new counter's first sample, and stands in if that times out."""
    groups = [
        group
        for count in counts
        for group in count.groups
        if (name_filter.only is None if group.is_remainder else name_filter.covers(group.queue))
    ]
    return replace(
        min(counts, key=lambda count: count.taken_at),
        groups=groups,
        estimated=[name for count in counts for name in count.estimated if name_filter.covers(name)],
        has_small_queues=all(count.has_small_queues for count in counts),
    )

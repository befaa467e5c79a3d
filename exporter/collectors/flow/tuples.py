"""Jobs in and out from the statistics' tuple counters, for a table whose finished rows are deleted."""

from collections.abc import Sequence
from typing import NamedTuple

from exporter.collectors.flow.counts import Counts, Key
from exporter.collectors.table_stats import Relation, TableStats
from exporter.queues.history import Event
from exporter.queues.layout import Layout, State

ONLY_QUEUE = Key("", "")


class _Leaf(NamedTuple):
    oid: int
    inserted: int
    """This and the next two include what was rolled back."""
    updated: int
    deleted: int
    committed: int
    """Of those three together. An analyze resets it."""
    live: int
    """Committed inserts less committed deletes, but never below 0. A vacuum or an analyze overwrites it."""
    vacuums: int
    analyzes: int

    @classmethod
    def of(cls, r: Relation) -> "_Leaf":
        vacuums = r.autovacuums + r.manual_vacuums
        return cls(r.oid, r.inserted, r.updated, r.deleted, r.committed, r.live, vacuums, r.analyzes)


def _within(value: float, most: int) -> int:
    return max(0, min(round(value), most))


class TupleFlow:
    def __init__(self) -> None:
        self._leaves: dict[int, _Leaf] | None = None
        self._undone_shares = (0.0, 0.0)

    def known_outcomes(
        self, outcomes: tuple[Event, ...], layout: Layout, counts_retries: bool
    ) -> tuple[Event, ...]:
        """`counts_retries` says that the rows give the failures. The counters show only those that roll back."""
        leaves = (self._leaves or {}).values()
        is_updated = any(leaf.updated for leaf in leaves)
        if is_updated and not any(leaf.deleted for leaf in leaves):
            # Finished rows are probably only marked.
            return ()
        left_by_failures = (
            tally for tally in layout.tallies if tally.state in (State.RETRYING, State.FAILED)
        )
        if not counts_retries and any(
            is_updated or tally.table != layout.table for tally in left_by_failures
        ):
            # Failed jobs are marked or moved. A count of 0 would keep the alert from going by what they leave.
            return tuple(outcome for outcome in outcomes if outcome is not Event.RETRIED)
        return outcomes

    def read(self, stats: TableStats) -> Counts:
        found, leaves = Counts(), list(map(_Leaf.of, stats.leaves))
        before, self._leaves = self._leaves, {leaf.oid: leaf for leaf in leaves}
        if before is None or before == self._leaves:
            return found
        changes = []
        for leaf in leaves:
            earlier = before.get(leaf.oid, _Leaf(leaf.oid, 0, 0, 0, 0, 0, 0, 0))
            change = _Leaf(*(now - then for now, then in zip(leaf, earlier, strict=True)))
            was_reset = min(change.inserted, change.updated, change.deleted) < 0
            changes.append(leaf if was_reset else change)
        inserted, deleted, undone_deletes = self._committed(changes)
        events = {Event.ENQUEUED: inserted, Event.UNKNOWN: deleted, Event.RETRIED: undone_deletes}
        found.figures.update({(ONLY_QUEUE, event): count for event, count in events.items() if count})
        if deleted:
            found.note_success(ONLY_QUEUE, stats.family[0].read_at)
        return found

    def _committed(self, changes: Sequence[_Leaf]) -> tuple[int, int, int]:
        """Inserts and deletes, and the deletes that were rolled back."""
        change = _Leaf(*(sum(leaf[field] for leaf in changes) for field in range(len(_Leaf._fields))))
        written = (change.inserted, change.deleted)
        undone = change.inserted + change.updated + change.deleted - change.committed
        if change.analyzes or (change.vacuums and undone):
            # What tells them apart is gone, so the last shares that were seen stand in.
            inserts, deletes = (share * n for share, n in zip(self._undone_shares, written, strict=True))
        else:
            more_deletes = change.live - change.inserted + change.deleted
            of_both = max(0, undone - abs(more_deletes) - change.updated) / 2
            inserts, deletes = (_within(sign * more_deletes, undone) + of_both for sign in (-1, 1))
        undone_inserts, undone_deletes = _within(inserts, change.inserted), _within(deletes, change.deleted)
        self._undone_shares = (
            undone_inserts / change.inserted if change.inserted else self._undone_shares[0],
            undone_deletes / change.deleted if change.deleted else self._undone_shares[1],
        )
        return change.inserted - undone_inserts, change.deleted - undone_deletes, undone_deletes

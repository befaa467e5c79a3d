"""Which parts of a history can be read, and so which figures are known. The rest become omissions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from exporter.collectors.collector import Omission
from exporter.collectors.flow.index_check import Leaf, Part, cheapest, create_index, read_leaves
from exporter.db.session import Session
from exporter.queues.grants import missing_grants, row_security_grant, schema_grant
from exporter.queues.history import OUTCOMES, Event, History, Serial, Successes, Trail, Unfinished
from exporter.queues.layout import Layout

IN_AND_OUT = "jobs in and out"

_MESSAGES = {
    "permission": "the role may not read what it needs",
    "no_index": "no index leads to the rows, and the table is too large to scan at each poll",
}


@dataclass(frozen=True, slots=True)
class Shown:
    """The figures that are known."""

    enqueued: bool = False
    outcomes: tuple[Event, ...] = ()
    tasks: bool = False
    wait: bool = False
    run: bool = False


@dataclass(frozen=True, slots=True)
class Scope:
    trails: tuple[Trail, ...] = ()
    unfinished: tuple[Unfinished, ...] = ()
    counts_tuples: bool = False
    shown: Shown = Shown()
    omissions: tuple[Omission, ...] = ()

    @property
    def parts(self) -> tuple[Trail | Unfinished, ...]:
        return (*self.trails, *self.unfinished)


def _what(part: Trail | Unfinished) -> str:
    if isinstance(part, Unfinished):
        return "retries of jobs that have not ended"
    if part.has_arrivals:
        return IN_AND_OUT if part.outcomes else "jobs in"
    return "jobs out and their failures" if part.outcomes - {Event.CANCELLED} else "some jobs out"


class _Access:
    def __init__(self, session: Session, layout: Layout, role: str, leaves: Sequence[Leaf]) -> None:
        self._session, self._layout, self._role, self._leaves = session, layout, role, leaves
        self._fixes: dict[tuple[str, Literal["permission", "no_index"]], list[str]] = defaultdict(list)

    async def to(self, part: Part) -> Part | None:
        """In the form in which it is cheapest to read."""
        read = {table.oid for table in self._layout.all_tables if f"{table.sql} " in part.statement}
        own = [leaf for leaf in self._leaves if leaf.root in read]
        fixes = [schema_grant(leaf.schema, self._role) for leaf in own if not leaf.may_use_schema]
        fixes += missing_grants(part.statement, self._layout, self._role)
        fixes += [row_security_grant(self._role) for leaf in own if leaf.hides_rows]
        if fixes:
            self._fixes[_what(part), "permission"] += fixes
            return None
        if isinstance(part, Trail) and isinstance(part.position, Serial):
            part = replace(part, lead=None)
        best, too_large = await cheapest(self._session, part, self._leaves)
        if too_large:
            self._fixes[_what(part), "no_index"] += create_index(part, too_large)
            return None
        return best

    @property
    def omissions(self) -> tuple[Omission, ...]:
        return tuple(
            Omission(what, reason, _MESSAGES[reason], " ".join(dict.fromkeys(fixes)))
            for (what, reason), fixes in self._fixes.items()
        )


async def find_scope(session: Session, layout: Layout, history: History, role: str) -> Scope:
    leaves = await read_leaves(session, list(dict.fromkeys((layout.table, *history.tables))))
    is_deleted = history.successes is Successes.DELETED
    if is_deleted and not all(leaf.has_statistics for leaf in leaves):
        fix = "Turn track_counts on, which autovacuum needs too."
        return Scope(omissions=(Omission(IN_AND_OUT, "not_recorded", "the server counts no tuples", fix),))
    access = _Access(session, layout, role, leaves)
    found = [(trail, await access.to(trail)) for trail in history.trails]
    lacking = [trail for trail, readable in found if not readable]

    # A count that lacks one of its trails would be too low, and a share of failures would be false.
    has_arrivals = not is_deleted and not any(trail.has_arrivals for trail in lacking)
    has_endings = not any(trail.outcomes - {Event.CANCELLED} for trail in lacking)
    trails = [
        trail
        for _, trail in found
        if trail
        and ((has_arrivals and trail.has_arrivals) or (has_endings and trail.outcomes) or not trail.events)
    ]
    parts = [await access.to(part) for part in history.unfinished]
    unfinished = [part for part in parts if part] if has_endings and all(parts) else []

    outcomes = {outcome for trail in trails for outcome in trail.outcomes}
    outcomes -= {outcome for trail in lacking for outcome in trail.outcomes}
    outcomes |= {Event.RETRIED} if unfinished or is_deleted or any(t.retries for t in trails) else set()
    outcomes |= {Event.UNKNOWN} if is_deleted else set()
    shown = Shown(
        enqueued=is_deleted or (has_arrivals and any(trail.has_arrivals for trail in trails)),
        outcomes=tuple(outcome for outcome in OUTCOMES if outcome in outcomes and has_endings),
        # A deleted row has no task, so every task would seem only to fail.
        tasks=has_endings and not is_deleted and any(trail.task for trail in trails),
        wait=any(trail.due_at and trail.started_at for trail in trails),
        run=any(trail.started_at for trail in trails),
    )
    return Scope(tuple(trails), tuple(unfinished), is_deleted, shown, access.omissions)

"""Each queue's figures and status. A queue that cannot be read stays listed, with no figures."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, get_args

from exporter.checks.findings import Finding, Status, sql_name
from exporter.checks.movement import Rates, rates
from exporter.checks.queue_view import has_counts, jobs_in, queue_views
from exporter.checks.watch import Watch
from exporter.collectors.collector import Place
from exporter.collectors.depth.report import Depth
from exporter.collectors.metric import TableId
from exporter.collectors.server import ServerFacts
from exporter.db.errors import Reason
from exporter.poller.last_seen import LastSeen
from exporter.poller.reading import Reading
from exporter.poller.snapshot import DATABASE, SERVER, Snapshot
from exporter.queues.layout import WAITING, State

WORST_FIRST: tuple[Status, ...] = get_args(Status)
NOT_COUNTED_YET = "not_counted_yet"

_CLOCK_SLACK = 0.05


class Point(NamedTuple):
    """A figure that was unknown at that time is None."""

    at: float
    waiting: float | None = None
    oldest_wait: float | None = None


@dataclass(frozen=True, slots=True)
class QueueStatus:
    table: TableId
    name: str | None
    """None where the table has never been counted."""
    kind: str | None
    status: Status
    findings: Sequence[str]
    problem: str | None
    """Why it is not seen in full: locked, unreadable, unreachable, standby or not_counted_yet."""
    recent: Sequence[Point]
    """One for each snapshot, the latest last."""
    jobs: Mapping[State, float] = field(default_factory=dict)
    estimated: Sequence[State] = ()
    counted_at: float | None = None
    is_held_over: bool = False
    rates: Rates = field(default_factory=Rates)
    stalled_seconds: float | None = None


def queue_statuses(
    history: Sequence[Snapshot], last_seen: LastSeen, findings: Sequence[Finding]
) -> Iterator[QueueStatus]:
    last = history[-1]
    facts = last.report(ServerFacts)
    uncounted = "standby" if facts and facts.in_recovery else NOT_COUNTED_YET
    problems = _problems(last)
    depths = [(s.published_at, {depth.table: depth for depth in s.reports(Depth)}) for s in history]
    readings = {r.place: r for r in last.readings if isinstance(r.report, Depth)}
    by_table: dict[tuple[str | None, str | None], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.severity != "info":
            by_table[finding.database, finding.table].append(finding)
    views = {(view.table.table, view.name): view for view in queue_views(Watch(history))}
    for table, known in last_seen.tables.items():
        depth = depths[-1][1].get(table)
        sides = (
            [TableId(table.datname, t.schema, t.name) for t in depth.queue.layout.side_tables]
            if depth
            else []
        )
        places: list[Place] = [(), (table.datname,), table, *sides]
        problem = next((problems[p] for p in places if p in problems), None if depth else uncounted)
        of_table = [f for t in (table, *sides) for f in by_table.get((t.datname, sql_name(t)), ())]
        for name in known.queues or [None]:
            own = [finding for finding in of_table if finding.queue in (None, name)]
            recent = [_point(when, tables.get(table), name) for when, tables in depths]
            own_problem = problem or (NOT_COUNTED_YET if recent[-1].waiting is None else None)
            levels = {*(finding.severity for finding in own), "unknown" if own_problem else "healthy"}
            status = next(status for status in WORST_FIRST if status in levels)
            names = list(dict.fromkeys(finding.name for finding in own))
            queue = QueueStatus(table, name, known.kind, status, names, own_problem, recent)
            if view := views.get((table, name or "")):
                due = view.stall.due
                queue = replace(queue, rates=rates(view), stalled_seconds=due.seconds if due else None)
            yield _with_counts(queue, readings[table], depth) if depth else queue


def _problems(snapshot: Snapshot) -> dict[Place, str]:
    problems: dict[Place, str] = {}
    for reading, error in snapshot.failures:
        if not isinstance(reading.place, TableId):
            if reading.collector in (SERVER, DATABASE):
                problems[reading.place] = "unreachable"
        elif error.reason is Reason.LOCK_TIMEOUT:
            problems[reading.place] = "locked"
        else:
            problems.setdefault(reading.place, "unreachable" if error.is_outage else "unreadable")
    return problems


def _point(when: float, depth: Depth | None, name: str | None) -> Point:
    if not depth or name is None or name not in depth.by_name:
        return Point(when)
    queue = depth.by_name[name]
    return Point(when, jobs_in(queue), queue.oldest_age(WAITING)) if has_counts(depth, queue) else Point(when)


def _with_counts(queue: QueueStatus, reading: Reading, depth: Depth) -> QueueStatus:
    counts = None if queue.name is None else depth.by_name.get(queue.name)
    if not counts or not counts.jobs or reading.taken_at is None:
        return queue
    reading_began = reading.confirmed_at - reading.duration
    return replace(
        queue,
        jobs={state: counts.jobs[state] for state in State if state in counts.jobs},
        estimated=[state for state in State if state in counts.estimated and state in counts.jobs],
        counted_at=reading.taken_at,
        is_held_over=depth.freshness.is_held_over or reading.taken_at < reading_began - _CLOCK_SLACK,
    )

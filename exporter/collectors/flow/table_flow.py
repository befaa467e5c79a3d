"""One table's flow from poll to poll: when to read, and whether what was read can be believed."""

import time
from collections.abc import Mapping
from dataclasses import replace

from exporter.collectors.collector import Context, Omission, Result
from exporter.collectors.flow.counts import Counts
from exporter.collectors.flow.index_check import SMALL_BYTES, TINY_BYTES
from exporter.collectors.flow.ledger import Ledger
from exporter.collectors.flow.look_back import last_successes
from exporter.collectors.flow.reader import Reader
from exporter.collectors.flow.report import ExpectedRun, Flow
from exporter.collectors.flow.scope import IN_AND_OUT, Scope, Shown, find_scope
from exporter.collectors.flow.silence import Watched, expected_runs
from exporter.collectors.flow.tuples import TupleFlow
from exporter.collectors.flow.vanishing import Vanishing
from exporter.collectors.pacing import Pacer
from exporter.collectors.server import ServerFacts
from exporter.collectors.table_size import TableSize
from exporter.collectors.table_stats import DatabaseStats, TableStats
from exporter.db.errors import ReadingError, Reason
from exporter.queues.history import Event, History, Successes
from exporter.queues.recognition import QueueTable

# In polls.
_SCOPE_LASTS, _SCOPE_LASTS_WITH_OMISSIONS = 60, 6
_IDLE_AFTER, _IDLE_READ_EVERY = 30, 6
_HIDDEN_WHEN_BEHIND_FOR, _SKIPPED_WHEN_BEHIND_FOR = 12, 60
_PRUNED_UNSEEN_AFTER = 60
"""Seconds between two readings. No library keeps a success for less."""

_BEHIND = Omission(
    IN_AND_OUT,
    "not_recorded",
    "there are more new rows than table_budget allows to read",
    "If this lasts for longer than it takes to catch up after an outage, raise table_budget.",
)
_DELETED = Omission(
    IN_AND_OUT,
    "not_recorded",
    "jobs are deleted as they succeed, so only the failures could be counted",
    "Let the workers keep finished jobs, and prune those later.",
)
_NO_SUCCESSES = Omission(
    "missed runs",
    "not_recorded",
    "expect_every is set, but the table does not show when that task or queue succeeds",
    "Keep finished jobs and declare their columns, or name a queue in place of a task.",
)


def countable_history(queue: QueueTable, in_recovery: bool) -> History | None:
    """Tuple counters cannot tell queues apart, and on a standby they stand still."""
    history = queue.layout.history
    if history and history.successes is Successes.DELETED:
        return None if in_recovery or any(tally.queue for tally in queue.layout.tallies) else history
    return history


def _statistics(context: Context) -> Mapping[int, TableStats]:
    database = context.maybe(DatabaseStats)
    return database.by_oid if database and not database.in_recovery else {}


class TableFlow:
    def __init__(self) -> None:
        self._trails_pace, self._retries_pace = Pacer(goes_first=True), Pacer()
        self._ledger, self._reader, self._tuples = Ledger(), Reader(), TupleFlow()
        self._settings: object = None
        self._expectations: object = None
        self._scope, self._scope_for, self._scope_age = Scope(), object(), 0
        self._churn: object = None
        self._idle_polls = self._polls_behind = self._timeouts = 0
        self._read_at: float | None = None
        self._watched: Watched | None = None
        self._deleted: int | None = None
        self._vanishing = Vanishing()

    @property
    def pacers(self) -> list[Pacer]:
        return [self._trails_pace, self._retries_pace]

    async def read(self, context: Context) -> Result:
        queue = context.one(QueueTable)
        history = countable_history(queue, context.one(ServerFacts).in_recovery)
        if (settings := (queue, context.server.tuning.max_queue_names)) != self._settings:
            has_names = any(tally.queue for tally in queue.layout.tallies)
            self._ledger.configure(queue.entry, None if has_names else context.table.relname)
            self._settings, expectations = settings, (queue.entry.expected_runs, settings[1])
            if expectations != self._expectations:
                # Until now its successes may have gone under `(other)`.
                self._watched, self._expectations = None, expectations
        await self._renew_scope(context, history)
        found = Counts()
        try:
            if history:
                await self._read_into(found, context, history)
        finally:
            # Cursors have moved past these, whatever failed afterwards.
            self._ledger.add(found, context.server.tuning.max_queue_names, self._scope.shown.tasks)
        return self._result(context)

    async def _renew_scope(self, context: Context, history: History | None) -> None:
        queue = context.one(QueueTable)
        shapes = [
            (size.heap > TINY_BYTES, size.heap > SMALL_BYTES, [r.index_oids for r in size.stats.family])
            for size in context.every(TableSize)
        ]
        subject = (queue.layout, history is None, shapes)
        self._scope_age += 1
        lasts = _SCOPE_LASTS_WITH_OMISSIONS if self._scope.omissions else _SCOPE_LASTS
        if subject == self._scope_for and self._scope_age < lasts:
            return
        role = context.one(ServerFacts).role
        scope = await find_scope(context.session, queue.layout, history, role) if history else Scope()
        if scope.shown.outcomes != self._scope.shown.outcomes:
            self._watched = None
        self._scope, self._scope_for, self._scope_age = scope, subject, 0
        self._reader.follow(scope.trails, scope.unfinished)

    async def _read_into(self, found: Counts, context: Context, history: History) -> None:
        session, scope, trails, retries = context.session, self._scope, self._trails_pace, self._retries_pace
        by_oid = _statistics(context)
        stats = by_oid.get(context.one(QueueTable).layout.table.oid)
        if scope.counts_tuples and stats:
            found.add(self._tuples.read(stats))
            self._watch_until(stats.family[0].read_at)
        self._polls_behind = self._polls_behind + 1 if self._reader.is_behind else 0
        if self._is_idle([by_oid.get(part.table.oid) for part in scope.parts]):
            self._read_at = self._read_at and time.monotonic()
            return
        if scope.trails and trails in context.due:
            with trails.measuring(session):
                new = await self._read_trails(context)
            if scope.counts_tuples:
                new.take(Event.ENQUEUED)
            else:
                self._mind_deletes(new, stats, history)
            found.add(new)
            if context.one(QueueTable).entry.expected_runs and not scope.counts_tuples:
                await self._look_back(context, history, stats)
        if scope.unfinished and retries in context.due and not self._reader.is_behind:
            with retries.measuring(session):
                found.add(await self._reader.read_retries(session, self._ledger.known))

    def _is_idle(self, tables: list[TableStats | None]) -> bool:
        """Tables that nobody writes to are read less often."""
        churn = [stats and stats.totals for stats in tables]
        is_still = all(tables) and churn == self._churn and not self._reader.is_behind
        self._churn, self._idle_polls = churn, self._idle_polls + 1 if is_still else 0
        return self._idle_polls > _IDLE_AFTER and self._idle_polls % _IDLE_READ_EVERY > 0

    async def _read_trails(self, context: Context) -> Counts:
        if self._polls_behind >= _SKIPPED_WHEN_BEHIND_FOR or self._timeouts > 1:
            self._reader.skip_to_the_present()
            self._watched, self._timeouts = None, 0
        lag = min(max(1, context.server.tuning.poll_interval / 2), 5)
        try:
            found = await self._reader.read(context.session, lag, self._ledger.known)
        except ReadingError as error:
            self._timeouts += error.reason is Reason.STATEMENT_TIMEOUT
            raise
        self._timeouts = 0
        return found

    def _mind_deletes(self, found: Counts, stats: TableStats | None, history: History) -> None:
        """A success that was deleted before it was read must not pass for silence."""
        now, deleted = time.monotonic(), stats.totals.deleted if stats else None
        gone = 0 if deleted is None or self._deleted is None else deleted - self._deleted
        is_late = now - (self._read_at or now) > _PRUNED_UNSEEN_AFTER
        if history.successes is Successes.KEPT_BY_DEFAULT:
            self._vanishing.note(found, gone)
        if (is_late and (gone or deleted is None)) or (gone and self._vanishing.is_possible):
            self._watched = None
        self._read_at, self._deleted = now, deleted
        if self._reader.read_until and not self._reader.is_behind:
            self._watch_until(self._reader.read_until)

    def _watch_until(self, until: float) -> None:
        self._watched = self._watched._replace(until=until) if self._watched else Watched(until, until)

    async def _look_back(self, context: Context, history: History, stats: TableStats | None) -> None:
        if not (watched := self._watched) or watched.earlier is not None:
            return
        # Once only, even if it fails.
        self._watched = watched._replace(earlier={})
        earlier = await last_successes(context.session, self._scope.trails, self._ledger.known)
        if history.successes is not Successes.KEPT and not (stats and stats.totals.deleted == 0):
            # Successes may have been deleted at once since the last one that was kept.
            newest = max(earlier.values(), default=0)
            earlier = earlier if watched.since - newest < _PRUNED_UNSEEN_AFTER else {}
        self._watched = watched._replace(earlier=earlier)

    def _result(self, context: Context) -> Result:
        queue, shown, omissions = context.one(QueueTable), self._scope.shown, self._scope.omissions
        # Their own collector has failed, and says why. Counters that stood still would read as no work.
        lacks_tuples = self._scope.counts_tuples and queue.layout.table.oid not in _statistics(context)
        if self._vanishing.is_likely:
            shown, omissions = Shown(), (*omissions, _DELETED)
        elif self._polls_behind >= _HIDDEN_WHEN_BEHIND_FOR:
            shown, omissions = Shown(), (*omissions, _BEHIND)
        elif lacks_tuples:
            shown = Shown()
        elif self._scope.counts_tuples:
            outcomes = self._tuples.known_outcomes(shown.outcomes, queue.layout, bool(self._scope.unfinished))
            shown = replace(shown, outcomes=outcomes)
        entry = queue.entry
        expected: tuple[ExpectedRun, ...] = ()
        if entry.expected_runs:
            shows_successes = Event.SUCCEEDED in shown.outcomes or (
                self._scope.counts_tuples and shown.outcomes
            )
            watched = self._watched if shows_successes else None
            expected = tuple(expected_runs(entry, self._ledger, watched, shown.tasks))
            needs_tasks = any(each.task for each in entry.expected_runs)
            if (
                not omissions
                and not lacks_tuples
                and (not shows_successes or (needs_tasks and not shown.tasks))
            ):
                omissions = (_NO_SUCCESSES,)
        events = (Event.ENQUEUED, *shown.outcomes) if shown.enqueued else shown.outcomes
        by_name, names = self._ledger.by_name(shown), self._ledger.names
        flow = Flow(context.table, by_name, names, expected, self._reader.is_behind, events)
        return Result(flow, taken_at=self._read_at, omissions=omissions)

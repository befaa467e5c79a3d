"""The running totals of one table, under a bounded number of names."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from exporter.collectors.flow.counts import Counts, Figure, Key
from exporter.collectors.flow.report import BUCKETS, FAILURES, OTHER, QueueFlow, TaskFlow
from exporter.collectors.flow.roster import Name, Record, Roster
from exporter.collectors.flow.scope import Shown
from exporter.collectors.metric import NO_NAME, Distribution
from exporter.config.model import QueueEntry
from exporter.queues.history import OUTCOMES, Event
from exporter.text import valid_unicode

POLLS_AT_ZERO = 4
"""For how long a new series reads 0. At the default poll interval, any scrape interval up to 40 s sees that."""


def label(name: str) -> str:
    return valid_unicode(name or NO_NAME)


@dataclass(slots=True)
class _Totals:
    born_in_poll: int
    figures: Counter[Figure] = field(default_factory=Counter)
    last_success: float | None = None

    def durations(self, name: str) -> Distribution:
        counts = tuple(self.figures[name, bucket] for bucket in range(len(BUCKETS) + 1))
        return Distribution(BUCKETS, counts, self.figures[name] / 1000)


class Ledger:
    """Names are kept as the table spells them."""

    def __init__(self) -> None:
        self.has_all_pinned = True
        """No name that the config asks for has had to go under `(other)`."""
        self._polls = 0
        self._queue_roster = Roster[str]()
        self._task_roster = Roster[Key]()
        self._queues: dict[str, _Totals] = {}
        self._tasks: dict[Key, _Totals] = {}
        self._entry = QueueEntry(None, "")
        self._only_queue: str | None = None
        self._published: Mapping[str, QueueFlow] = {}
        self._published_for: Shown | None = None

    def configure(self, entry: QueueEntry, only_queue: str | None) -> None:
        """`only_queue` is the name of a table's one queue, where its rows carry none."""
        if only_queue != self._only_queue:
            self._queue_roster, self._task_roster, self._queues, self._tasks = Roster(), Roster(), {}, {}
        self.has_all_pinned = True
        self._entry, self._only_queue, self._published_for = entry, only_queue, None
        if only_queue and not self._queues:
            self._queue_roster.kept[only_queue] = Record(time.monotonic())
            self._queues[only_queue] = _Totals(self._polls)
        self._task_roster.pin(self._is_pinned_task)
        with_pinned_tasks = {key.queue for key, record in self._task_roster.kept.items() if record.is_pinned}
        self._queue_roster.pin(lambda name: name in with_pinned_tasks or self._is_pinned_queue(name))

    def _is_pinned_queue(self, name: str) -> bool:
        return any(pattern.matches(label(name)) for pattern in self._entry.queue_names)

    def _is_pinned_task(self, key: Key) -> bool:
        return self._entry.expect_every(label(key.queue), label(key.task)) is not None

    @property
    def names(self) -> tuple[str, ...]:
        return () if self._only_queue else tuple(self._queue_roster.kept)

    @property
    def known(self) -> list[Key]:
        """The names that a reading must not sum up."""
        expected = [str(each.task) for each in self._entry.expected_runs if each.task]
        keys = [*self._task_roster.kept, *(Key(name, "") for name in self._queue_roster.kept)]
        return [Key("", task) for task in ("", *expected)] + keys

    def label_of(self, queue: str) -> str:
        return label(self._only_queue or queue)

    def last_successes(self) -> tuple[dict[str, float | None], dict[Key, float | None]]:
        """Of the named queues and of the named tasks, by their labels."""
        queues = {label(name): self._queues[name].last_success for name in self._queue_roster.kept}
        tasks = {Key(*map(label, key)): self._tasks[key].last_success for key in self._task_roster.kept}
        return queues, tasks

    def add(self, counts: Counts, most: int, has_tasks: bool) -> None:
        """Call it once in each poll."""
        self._polls += 1
        by_key: dict[Key, dict[Figure, int]] = defaultdict(dict)
        for (key, figure), amount in counts.figures.items():
            by_key[key][figure] = amount
        if not by_key and self._published_for:
            return
        self._published_for = None
        seen = [(self._own(key), figures, counts.last_success.get(key)) for key, figures in by_key.items()]
        self._choose_names([(key, figures) for key, figures, _ in seen], most, has_tasks)
        for key, figures, last_success in seen:
            queue = key.queue if key.queue in self._queue_roster.kept else OTHER
            accounts = [self._queues.setdefault(queue, _Totals(self._polls))]
            accounts[0].figures.update(figures)
            if has_tasks:
                task = key if key in self._task_roster.kept else Key(queue, OTHER)
                accounts.append(self._tasks.setdefault(task, _Totals(self._polls)))
                accounts[1].figures.update({o: figures[o] for o in OUTCOMES if o in figures})
            for totals in accounts if last_success else ():
                totals.last_success = max(last_success or 0, totals.last_success or 0)

    def _own(self, key: Key) -> Key:
        """A name that is spelled like the label of NULL shares its series."""
        queue, task = ("" if name == NO_NAME else name for name in key)
        return Key(self._only_queue or queue, task)

    def _choose_names(self, seen: list[tuple[Key, dict[Figure, int]]], most: int, has_tasks: bool) -> None:
        now = time.monotonic()
        queues: dict[str, Record] = defaultdict(lambda: Record(now))
        tasks: dict[Key, Record] = defaultdict(lambda: Record(now))
        for key, figures in seen:
            for record in (queues[key.queue], tasks[key]):
                record.attempts += sum(figures.get(outcome, 0) for outcome in OUTCOMES)
                record.failures += sum(figures.get(outcome, 0) for outcome in FAILURES)
        for key, record in tasks.items():
            record.is_pinned = self._is_pinned_task(key)
            queues[key.queue].is_pinned |= record.is_pinned or self._is_pinned_queue(key.queue)
        queues.pop(OTHER, None)
        self._queue_roster.admit(queues, most, now)
        named = self._queue_roster.kept
        self._task_roster.kept = {
            k: record for k, record in self._task_roster.kept.items() if k.queue in named
        }
        wanted = {
            k: record for k, record in tasks.items() if has_tasks and k.queue in named and k.task != OTHER
        }
        self._task_roster.admit(wanted, most, now)
        if any(record.is_pinned and name not in named for name, record in queues.items()) or any(
            record.is_pinned and key not in self._task_roster.kept for key, record in wanted.items()
        ):
            self.has_all_pinned = False
        self._queues = _only(self._queues, lambda name: name == OTHER or name in named)
        self._tasks = _only(
            self._tasks,
            lambda k: k in self._task_roster.kept or (k.task == OTHER and k.queue in self._queues),
        )

    def by_name(self, shown: Shown) -> Mapping[str, QueueFlow]:
        """What has not changed is shared with the last report, because many reports are kept."""
        if shown == self._published_for:
            return self._published
        earlier = self._published
        tasks: dict[str, dict[str, TaskFlow]] = defaultdict(dict)
        for key, totals in self._tasks.items() if shown.tasks else ():
            name, task_name = map(label, key)
            task = TaskFlow(
                {o: totals.figures[o] for o in shown.outcomes}, totals.last_success, self._is_new(totals)
            )
            same = earlier[name].tasks.get(task_name) if name in earlier else None
            tasks[name][task_name] = same if same and same == task else task
        published = {}
        for name, totals in zip(map(label, self._queues), self._queues.values(), strict=True):
            queue = QueueFlow(
                totals.figures[Event.ENQUEUED] if shown.enqueued else None,
                {outcome: totals.figures[outcome] for outcome in shown.outcomes},
                tasks[name],
                totals.durations("wait") if shown.wait else None,
                totals.durations("run") if shown.run else None,
                self._is_new(totals),
            )
            published[name] = earlier[name] if earlier.get(name) == queue else queue
        is_final = not any(map(self._is_new, (*self._queues.values(), *self._tasks.values())))
        self._published, self._published_for = published, shown if is_final else None
        return published

    def _is_new(self, totals: _Totals) -> bool:
        return self._polls - totals.born_in_poll < POLLS_AT_ZERO


def _only(totals: dict[Name, _Totals], is_kept: Callable[[Name], bool]) -> dict[Name, _Totals]:
    return {name: each for name, each in totals.items() if is_kept(name)}

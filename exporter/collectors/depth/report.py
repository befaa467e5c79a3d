"""From the tallies' counts to figures per queue name, with the number of names capped."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from exporter.collectors.depth.counter import Count
from exporter.collectors.metric import NO_NAME, QUEUE, Metric, Sample, TableId
from exporter.queues.finder import Queue
from exporter.queues.layout import WAITING, State, Tally
from exporter.text import valid_unicode

JOBS = Metric("jobs", "Jobs by state. The states do not overlap.", (*QUEUE, "state"))
ESTIMATED = Metric(
    "jobs_estimated", "1 where that count is sampled or held over, not exact.", (*QUEUE, "state")
)
OLDEST_READY = Metric(
    "oldest_ready_age_seconds", "Since the oldest ready or overdue job became due; 0 if there is none.", QUEUE
)
OLDEST_RUNNING = Metric(
    "oldest_running_age_seconds", "Age of the oldest running job; 0 if there is none.", QUEUE
)
EXPECTED_PEAK = Metric("expected_peak_jobs", "The configured expected_peak.", QUEUE)
MAX_WAIT = Metric("max_wait_seconds", "The configured max_wait.", QUEUE)
EXPIRES_AFTER = Metric("expires_after_seconds", "The configured expires_after.", QUEUE)
METRICS = (JOBS, ESTIMATED, OLDEST_READY, OLDEST_RUNNING, EXPECTED_PEAK, MAX_WAIT, EXPIRES_AFTER)

OTHER_NAMES = "(other)"

Counts = Sequence[tuple[Tally, Count | None]]


@dataclass
class QueueDepth:
    """A state that is missing from `jobs` is unknown."""

    jobs: dict[State, float]
    ages: dict[State, float] = field(default_factory=dict)
    estimated: set[State] = field(default_factory=set)

    def oldest_age(self, states: Collection[State]) -> float | None:
        """None where jobs may be there but their age is unknown."""
        ages = [self.ages[state] for state in states if state in self.ages and state in self.jobs]
        is_empty = next(iter(states)) in self.jobs and not any(self.jobs.get(state) for state in states)
        return max(ages) if ages else 0 if is_empty else None


@dataclass(frozen=True)
class Depth:
    table: TableId
    queue: Queue
    by_name: Mapping[str, QueueDepth]
    lacks_index: bool

    def samples(self) -> Iterator[Sample]:
        entry = self.queue.entry
        for name, depth in self.by_name.items():
            labels = (*self.table, name)
            for state, jobs in depth.jobs.items():
                yield JOBS.of(jobs, *labels, state.value)
                yield ESTIMATED.of(state in depth.estimated, *labels, state.value)
            yield OLDEST_READY.of(depth.oldest_age(WAITING), *labels)
            yield OLDEST_RUNNING.of(depth.oldest_age([State.RUNNING]), *labels)
            yield EXPECTED_PEAK.of(entry.expected_peak.get(name), *labels)
            yield MAX_WAIT.of(entry.max_wait.get(name), *labels)
            yield EXPIRES_AFTER.of(entry.expires_after.get(name), *labels)


def choose_names(counts: Counts, previous: Sequence[str], pinned: Collection[str], most: int) -> list[str]:
    """The longest backlogs. A name keeps its place until one twice its size needs it, so alerts do not flap."""
    waiting: Counter[str] = Counter()
    present: dict[str, None] = {}
    for tally, count in counts:
        for group in count.groups if count and tally.queue else ():
            if not group.is_remainder:
                present[group.queue or ""] = None
                waiting[group.queue or ""] += int(group.jobs) if tally.state in WAITING else 0
    held = set(previous)

    def rank(name: str) -> tuple[bool, int, bool, bool]:
        return name in pinned, waiting[name] * (2 if name in held else 1), name in present, name in held

    return sorted(dict.fromkeys([*pinned, *previous, *present]), key=rank, reverse=True)[
        : max(most, len(pinned))
    ]


def by_queue_name(
    table: TableId, counts: Counts, names: Sequence[str], paused: Collection[str] | None, keep_other: bool
) -> dict[str, QueueDepth]:
    has_names = any(tally.queue for tally, _ in counts)
    listed = set(names)
    for _, count in counts:
        if count and any(group.is_remainder for group in count.groups):
            # A name that this count summed into its remainder has to wait for the next one.
            listed &= {
                *count.wanted,
                *(group.queue or "" for group in count.groups if not group.is_remainder),
            }

    def label(queue: str | None, is_remainder: bool = False) -> str:
        if not has_names:
            return table.relname
        return OTHER_NAMES if is_remainder or (queue or "") not in listed else valid_unicode(queue or NO_NAME)

    states = [tally.state for tally, _ in counts] + ([] if paused is None else [State.BLOCKED])
    found = [label(g.queue, g.is_remainder) for _, count in counts if count for g in count.groups]
    labels = [*map(label, names), *found, *([OTHER_NAMES] if keep_other else [])]
    depths = {
        name: QueueDepth(dict.fromkeys(states, 0))
        for name in labels or [NO_NAME if has_names else table.relname]
    }
    for tally, count in counts:
        for group in count.groups if count else ():
            depth = depths[label(group.queue, group.is_remainder)]
            is_paused = tally.state in WAITING and paused and not group.is_remainder and group.queue in paused
            state = State.BLOCKED if is_paused else tally.state
            depth.jobs[state] += group.jobs
            if group.oldest_age is not None and math.isfinite(group.oldest_age):
                depth.ages[state] = max(depth.ages.get(state, 0), round(group.oldest_age, 3))
            if count and group.queue in count.estimated and not group.is_remainder:
                depth.estimated.add(state)
    for tally, count in counts:
        floods = {label(queue) for queue in count.estimated} if count else set()
        for name, depth in depths.items():
            if not count or not (count.has_small_queues or name in floods):
                depth.jobs.pop(tally.state, None)
            elif count.is_held_over:
                depth.estimated.add(tally.state)
    return depths

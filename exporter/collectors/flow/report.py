"""Jobs in and out of one table since the exporter started, by queue and task."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from exporter.collectors.metric import QUEUE, Distribution, Metric, MetricType, Sample, TableId
from exporter.queues.history import Event

OTHER = "(other)"
BUCKETS = (0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 14400.0)
NO_DURATIONS = Distribution.empty(BUCKETS)

_TASK = (*QUEUE, "task")
_COUNTER, _HISTOGRAM = MetricType.COUNTER, MetricType.HISTOGRAM

ENQUEUED = Metric("jobs_enqueued_total", "New jobs. A retry is not one.", QUEUE, _COUNTER)
ATTEMPTS = Metric(
    "attempts_total",
    "Attempts that ended: succeeded, retried, failed, cancelled, or unknown where the row just vanishes.",
    (*QUEUE, "outcome"),
    _COUNTER,
)
TASK_ATTEMPTS = Metric("task_attempts_total", "Attempts that ended, by task.", (*_TASK, "outcome"), _COUNTER)
LAST_SUCCESS = Metric(
    "task_last_success_timestamp_seconds", "When the task was last seen to succeed, as a Unix time.", _TASK
)
WAIT = Metric(
    "job_wait_seconds", "How long finished attempts had waited, from their due time.", QUEUE, _HISTOGRAM
)
RUN = Metric("job_run_seconds", "How long finished attempts ran.", QUEUE, _HISTOGRAM)
EXPECT_EVERY = Metric(
    "task_expect_every_seconds", "The configured expect_every. The task is empty for a whole queue.", _TASK
)
SILENT = Metric(
    "task_silent_seconds", "For how long it is known that no success happened, where one is expected.", _TASK
)
METRICS = (ENQUEUED, ATTEMPTS, TASK_ATTEMPTS, LAST_SUCCESS, WAIT, RUN, EXPECT_EVERY, SILENT)

Attempts = Mapping[Event, int]
"""By outcome. It has every outcome that the table can show, and is empty where attempts are not known."""

FAILURES = (Event.RETRIED, Event.FAILED)


def failures_among(attempts: Attempts) -> int:
    return sum(attempts.get(outcome, 0) for outcome in FAILURES)


@dataclass(frozen=True, slots=True)
class TaskFlow:
    attempts: Attempts
    last_success: float | None = None
    is_new: bool = False


@dataclass(frozen=True, slots=True)
class QueueFlow:
    enqueued: int | None
    attempts: Attempts
    tasks: Mapping[str, TaskFlow]
    wait: Distribution | None = None
    run: Distribution | None = None
    is_new: bool = False
    """Its series still read 0, because rate() cannot see an increase that a series is born with."""

    @property
    def ended(self) -> int | None:
        """Attempts of any outcome."""
        return sum(self.attempts.values()) if self.attempts else None

    @property
    def failures(self) -> int | None:
        is_counted = not self.attempts.keys().isdisjoint(FAILURES)
        return failures_among(self.attempts) if is_counted else None


@dataclass(frozen=True, slots=True)
class ExpectedRun:
    queue: str
    """`(none)` while the task was never seen."""
    task: str
    """Empty for a whole queue."""
    every: float
    silent: float | None


@dataclass(frozen=True, slots=True)
class Flow:
    table: TableId
    by_name: Mapping[str, QueueFlow]
    """By the `queue` label. Counts never fall while a name is kept."""
    names: tuple[str, ...] = ()
    """The queues that were seen, as the table spells them: empty for NULL, and never `(other)`."""
    expected: tuple[ExpectedRun, ...] = ()
    is_behind: bool = False
    """It is catching up, so what the counts gain did not happen just now."""
    events: tuple[Event, ...] = ()
    """Those that are counted."""

    def samples(self) -> Iterator[Sample]:
        for name, queue in self.by_name.items():
            labels = (*self.table, name)
            yield ENQUEUED.of(queue.enqueued and queue.enqueued * (not queue.is_new), *labels)
            for metric, durations in ((WAIT, queue.wait), (RUN, queue.run)):
                yield metric.of(NO_DURATIONS if durations and queue.is_new else durations, *labels)
            for outcome, count in queue.attempts.items():
                yield ATTEMPTS.of(0 if queue.is_new else count, *labels, outcome.value)
            for task_name, task in queue.tasks.items():
                yield LAST_SUCCESS.of(task.last_success, *labels, task_name)
                for outcome, count in task.attempts.items():
                    yield TASK_ATTEMPTS.of(0 if task.is_new else count, *labels, task_name, outcome.value)
        for run in self.expected:
            yield EXPECT_EVERY.of(run.every, *self.table, run.queue, run.task)
            yield SILENT.of(run.silent, *self.table, run.queue, run.task)

"""All that a watch saw of one queue, so that each is judged by its own evidence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from exporter.checks.findings import Finding, sql_name
from exporter.checks.watch import Series, Watch
from exporter.collectors.depth.report import Depth, QueueDepth
from exporter.collectors.flow.report import Flow, QueueFlow
from exporter.collectors.metric import TableId
from exporter.collectors.running import RunningJobs
from exporter.collectors.stall import QueueStall, Stall
from exporter.collectors.workers import WorkerCount
from exporter.queues.layout import WAITING, State

Key = tuple[TableId, str]


@dataclass(frozen=True)
class QueueView:
    table: Depth
    name: str
    depths: Series[QueueDepth]
    flows: Series[QueueFlow]
    """Since the counts last caught up, or changed their outcomes. Empty where they are not known now."""
    retries: Series[float]
    stall: QueueStall
    running: RunningJobs | None
    workers: WorkerCount | None

    @property
    def now(self) -> QueueDepth:
        return self.depths[-1][1]

    @property
    def max_wait(self) -> float | None:
        return self.table.queue.entry.max_wait.get(self.name)

    @property
    def has_no_worker(self) -> bool:
        return self.workers is not None and self.workers.alive == 0

    def depths_counting(self, states: Sequence[State]) -> Series[QueueDepth]:
        """For comparing: a count that is missing would pass for 0, and its return for growth."""
        return [(when, depth) for when, depth in self.depths if has_counts(self.table, depth, states)]

    def took_a_job_within(self, seconds: float) -> bool:
        """Where this is false it may have all the same: only the oldest running job is known."""
        age = self.now.oldest_age([State.RUNNING])
        return bool(self.now.jobs.get(State.RUNNING)) and age is not None and age <= seconds

    def placed(self, finding: Finding) -> Finding:
        table = self.table.table
        return replace(finding, database=table.datname, table=sql_name(table), queue=self.name)


def jobs_in(depth: QueueDepth, states: Sequence[State] = WAITING) -> float:
    return sum(depth.jobs.get(state, 0) for state in states)


def has_counts(table: Depth, depth: QueueDepth, states: Sequence[State] = WAITING) -> bool:
    """Of each of these states that the table has. Otherwise `jobs_in` is only a part of them."""
    return all(tally.state in depth.jobs for tally in table.queue.layout.tallies if tally.state in states)


def queue_views(watch: Watch) -> Iterator[QueueView]:
    depths: dict[Key, Series[QueueDepth]] = defaultdict(list)
    flows: dict[Key, Series[QueueFlow]] = defaultdict(list)
    retries: dict[Key, Series[float]] = defaultdict(list)
    for when, depth in watch.series(Depth, lambda report: report):
        for name, queue in depth.by_name.items():
            depths[depth.table, name].append((when, queue))
    for when, flow in watch.series(Flow, lambda report: report):
        for name, counts in flow.by_name.items():
            series = flows[flow.table, name]
            if flow.is_behind or (series and series[-1][1].attempts.keys() != counts.attempts.keys()):
                series.clear()
            if not flow.is_behind:
                series.append((when, counts))
    for when, jobs in watch.series(RunningJobs, lambda report: report):
        for name, failures in jobs.retries.items():
            retries[jobs.table, name].append((when, failures))

    last = watch.last
    stalls = {report.table: report.by_name for report in last.reports(Stall)}
    running = {report.table: report for report in last.reports(RunningJobs)}
    workers = {report.table: report for report in last.reports(WorkerCount)}
    for table in last.reports(Depth):
        for name in table.by_name:
            key = (table.table, name)
            yield QueueView(
                table,
                name,
                depths[key],
                flows[key] if flows[key] and flows[key][-1][0] == last.published_at else [],
                retries[key] if retries[key] and retries[key][-1][0] == last.published_at else [],
                stalls.get(table.table, {}).get(name) or QueueStall(None),
                running.get(table.table),
                workers.get(table.table),
            )

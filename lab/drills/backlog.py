"""Faults that leave jobs or events waiting."""

from typing import ClassVar

from lab import outbox, runbook, workload
from lab.drills.drill import Drill, Page, expect
from lab.exporter import Config

PUBLISH = "INSERT INTO app_outbox (event_type) VALUES ('order_placed');"


class WorkersStopped(Drill):
    """Workers stop beside 10 jobs/s, with no configuration"""

    pages = (
        Page("PgQueueOldestJobTooOld", "warning", ("app.public.jobs",)),
        Page("PgQueueDepthHigh", "warning", ("app.public.jobs",)),
    )

    def prepare(self) -> None:
        super().prepare()
        self.scene.run_queue(10)

    def begin(self) -> None:
        self.scene.stop("worker")

    def remedy(self) -> None:
        self.scene.load("worker", workload.CLAIM.format(batch=10), 30)


class ProducersOutrunWorkers(Drill):
    """Producers outrun workers, past 2x and then 5x a declared peak of 100"""

    pages = (
        Page("PgQueueDepthHigh", "warning", ("app.public.jobs",)),
        Page("PgQueueDepthHigh", "critical", ("app.public.jobs",)),
    )
    config: ClassVar[Config] = {"queues": [{"table": "public.jobs", "expected_peak": 100, "max_wait": "10m"}]}
    # The oldest job is still young, so only watching tells this from a burst.
    diagnose_watch = "3m"

    def begin(self) -> None:
        # Fixed pauses: random arrivals would blur a surplus of 3 jobs/s.
        self.scene.load("producer", workload.enqueue(13) + "\n\\sleep 1 s", None)
        self.scene.load("worker", workload.CLAIM.format(batch=10) + "\\sleep 1 s", None)

    def remedy(self) -> None:
        self.scene.load("more-workers", workload.CLAIM.format(batch=10), 10)


class DeadOutboxConsumer(Drill):
    """The outbox's consumer is dead"""

    pages: ClassVar[tuple[Page, ...]] = (Page("PgQueueOutboxStalled", "warning", ("app.public.app_outbox",)),)
    skipped = "0"

    def prepare(self) -> None:
        self.scene.runbook("Create the outbox")
        self.scene.keep("waker", runbook.start("Run the waker", self.scene.database))

    def begin(self) -> None:
        self.scene.database.execute(PUBLISH)
        self.scene.load("shop", PUBLISH, 1)

    def remedy(self) -> None:
        scene = self.scene
        expect(scene.runbook("Look for skipped events", table="app_outbox")[0], skipped=self.skipped)
        scene.in_background(lambda: outbox.consume(scene.database, scene.over, lambda _: None))


class SkippedLateCommit(DeadOutboxConsumer):
    """A consumer that advances by `max(event_id)` skips one late commit"""

    skipped = "1"

    def begin(self) -> None:
        advance = """
            UPDATE app_outbox SET processed_at = now() WHERE event_id >
              (SELECT coalesce(max(event_id), 0) FROM app_outbox WHERE processed_at IS NOT NULL);"""
        late = self.scene.session("slow-checkout", "BEGIN;" + PUBLISH)
        self.scene.database.execute(PUBLISH + advance)
        late.execute("COMMIT")
        self.scene.load("shop", PUBLISH, 1)
        self.scene.load("consumer", advance, 1)

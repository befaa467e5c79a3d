"""Faults of LISTEN/NOTIFY and of the staging table that is meant to cure them."""

from collections.abc import Mapping
from typing import ClassVar

from lab import runbook, workload
from lab.drills.drill import Drill, Page, Premise, expect
from lab.exporter import Config

STAGING: Config = {
    "queues": [{"table": "notify_buffer", "kind": "staging", "due_at": "created_at", "expires_after": "10s"}]
}


class NotifyStall(Drill):
    """A commit waits for a missing synchronous standby; senders in another database queue behind it"""

    culprit = "billing-api"
    pages = (
        Page("PgNotifyCommitStalled", "critical", ('"billing-api"', "in billing", "SyncRep"), within=90),
    )
    settings: ClassVar[Mapping[str, object]] = {
        "synchronous_standby_names": "lost_standby",
        "synchronous_commit": "local",
    }

    def prepare(self) -> None:
        self.billing = self.scene.server.create_database("billing")
        self.billing.execute(workload.NOTIFYING_TABLE)
        self.scene.database.execute(workload.NOTIFYING_TABLE)
        self.scene.load("shop", workload.PLACE_ORDER, 10, clients=4)

    def begin(self) -> None:
        holder = self.scene.session("billing-api", "SET synchronous_commit = on", self.billing)
        self.scene.in_background(lambda: holder.execute(workload.PLACE_ORDER))

    def remedy(self) -> None:
        holder = self.scene.runbook("Find the NOTIFY lock's holder")[0]
        expect(holder, granted="t", application_name="billing-api", wait_event="SyncRep")
        self.scene.runbook("Stop waiting for standbys")


class NotifySaturation(Drill):
    """16 clients insert flat out through a notifying trigger, with commits slowed by 10 ms"""

    pages = (Page("PgNotifyLockSaturated", "warning", ("app.public.orders",)),)
    # commit_delay stands in for a slow disk, and needs fsync.
    settings: ClassVar[Mapping[str, object]] = {"fsync": "on", "commit_delay": 10_000, "commit_siblings": 0}

    def prepare(self) -> None:
        self.scene.database.execute(workload.NOTIFYING_TABLE)

    def begin(self) -> None:
        # The pause only matters after the remedy, when nothing else would limit the load.
        self.scene.load("shop", workload.PLACE_ORDER + "\n\\sleep 50 ms", None, clients=16)

    def remedy(self) -> None:
        self.scene.runbook("Install batched NOTIFY")
        self.scene.keep("sweeper", runbook.start("Run the sweeper", self.scene.database))
        self.scene.runbook("Stage a table's notifications", table="orders", channel="orders")
        self.scene.runbook("Disable a trigger", table="orders", trigger="order_placed")


class StuckListener(Drill):
    """A listener sits in a transaction while 200 kB/s of notifications arrive"""

    culprit = "cache-listener"
    pages = (Page("PgNotifyQueueFilling", "warning", ('"cache-listener"',)),)

    def prepare(self) -> None:
        self.scene.load("shop", "SELECT pg_notify('cache', repeat('x', 7000));", 30)

    def begin(self) -> None:
        self.scene.session("cache-listener", "LISTEN cache").execute("BEGIN")

    def remedy(self) -> None:
        suspect = expect(self.scene.runbook("List suspect listeners")[0], application_name="cache-listener")
        self.scene.runbook("End a session", pid=suspect["pid"])


class StrandedTail(Drill):
    """Traffic stops and one staged row is left, with no sweeper"""

    pages: ClassVar[tuple[Page, ...]] = (
        Page("PgNotifyStagingStranded", "warning", ("app.public.notify_buffer",)),
    )
    may_inhibit: ClassVar[tuple[str, ...]] = ("PgNotifyStagingExpiring",)
    config = STAGING

    def prepare(self) -> None:
        self.scene.database.execute("CREATE TABLE orders (id bigserial PRIMARY KEY)")
        self.scene.runbook("Install batched NOTIFY")
        self.scene.runbook("Stage a table's notifications", table="orders", channel="orders")

    def begin(self) -> None:
        winner = self.scene.session("shop", "BEGIN;" + workload.PLACE_ORDER)
        self.scene.database.execute(workload.PLACE_ORDER)
        winner.execute("COMMIT")

    def remedy(self) -> None:
        self.scene.keep("sweeper", runbook.start("Run the sweeper", self.scene.database))


class StagingExpiry(StrandedTail):
    """20 rows/s are staged and 5 sent, so the rest age out of a 10 s window"""

    pages = (Page("PgNotifyStagingExpiring", "warning", ("app.public.notify_buffer",)),)
    premises = (Premise("rows staged", 'max_over_time(pgqueue_jobs{HERE,state="ready"}[2m])', 100),)

    def begin(self) -> None:
        self.scene.load("shop", "INSERT INTO notify_buffer (channel, payload) VALUES ('orders', 'x');", 20)
        self.scene.load("sender", "SELECT send_staged(5);\n\\sleep 1 s", None)

    def remedy(self) -> None:
        if self.scene.runbook("Count discarded notifications")[0]["discarded"] == "0":
            raise AssertionError("the sender counted no discards")
        super().remedy()

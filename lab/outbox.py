"""The runbook's outbox consumer: it listens first, then scans."""

import threading
from collections.abc import Callable

from lab import runbook
from lab.postgres import Database


def consume(
    database: Database, stop: threading.Event, deliver: Callable[[int], object], rescan_seconds: float = 5
) -> None:
    with database.connect(application_name="outbox-consumer") as connection:
        connection.execute(runbook.SQL["Listen for the waker"])
        while not stop.is_set():
            with connection.transaction():
                events = connection.execute(runbook.SQL["Take a batch of events"]).fetchall()
                for event_id, *_ in events:
                    deliver(event_id)
            if not events:
                list(connection.notifies(timeout=rescan_seconds, stop_after=1))

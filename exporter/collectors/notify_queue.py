"""How full the notification queue is, and which sessions could be the listener that keeps it so."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from exporter.collectors.backends import Backend, Backends
from exporter.collectors.collector import Collector, Scope
from exporter.collectors.metric import Metric, Sample
from exporter.db.session import Session

USAGE = Metric("notify_queue_usage_ratio", "Share of the notification queue in use.")
BYTES = Metric("notify_queue_bytes", "Size of the notifications that some listener has yet to read.")
SUSPECT = Metric(
    "notify_queue_suspect_info",
    "Up to five sessions that could be the stuck listener, while usage grows and has not drained.",
    ("holder", "holder_datname", "usename", "state"),
)

MAX_SUSPECTS = 5
_EVIDENTLY_STUCK = 0.1
# Healthy listeners are often a page or two behind.
_IN_FLIGHT_BYTES = 2 * 8192

# Before 17 the capacity is fixed.
_USAGE = """
SELECT pg_notification_queue_usage(), current_setting('block_size')::bigint
       * coalesce(current_setting('max_notify_queue_pages', true)::bigint, 1048575)"""


@dataclass(frozen=True)
class NotifyQueue:
    usage: float
    bytes: int
    suspects: Sequence[Backend]

    def samples(self) -> Iterator[Sample]:
        yield USAGE.of(self.usage)
        yield BYTES.of(self.bytes)
        for who in self.suspects:
            yield SUSPECT.of(1, who.name, who.datname or "", who.usename or "", who.state or "")


class _UsageTracker:
    """Knows since when the queue has not drained."""

    def __init__(self) -> None:
        self._usage = 0.0
        self._undrained_since: float | None = None

    async def read(self, session: Session, backends: Sequence[Backend]) -> NotifyQueue:
        [(usage, capacity)] = await session.read(_USAGE, lambda *values: values)
        now = time.monotonic()
        if round(usage * capacity) <= _IN_FLIGHT_BYTES:
            self._undrained_since = None
        elif self._undrained_since is None or usage < self._usage:
            self._undrained_since = now
        self._usage = usage
        undrained = 0 if self._undrained_since is None else now - self._undrained_since
        is_stuck = undrained > 0 or usage >= _EVIDENTLY_STUCK
        return NotifyQueue(usage, round(usage * capacity), _suspects(backends, undrained) if is_stuck else ())


def _seconds_not_listening(backend: Backend) -> float:
    """A backend reads notifications only between transactions, and only while its client reads too."""
    if backend.state == "idle" and backend.wait_event != "ClientWrite":
        return 0
    # An aborted transaction has no start time.
    return backend.transaction_seconds or backend.state_seconds or 0


def _suspects(backends: Sequence[Backend], undrained_seconds: float) -> list[Backend]:
    """No view says who listens, so this is everyone who has been deaf for about as long as it has grown."""
    least = min(max(1, undrained_seconds / 2), 60)
    deaf = [b for b in backends if b.is_client and _seconds_not_listening(b) >= least]
    deaf.sort(key=lambda b: (b.wait_event != "ClientWrite", b.state == "active", -_seconds_not_listening(b)))
    return deaf[:MAX_SUSPECTS]


COLLECTOR = Collector(
    "notify_queue",
    Scope.SERVER,
    lambda context: context.remembered(_UsageTracker).read(context.session, context.one(Backends).all),
    gives=NotifyQueue,
    metrics=(USAGE, BYTES, SUSPECT),
    needs=(Backends,),
    primary_only=True,
)

"""Looks for NOTIFY lock waiters between polls: waits are too short for one look to tell."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from exporter.collectors.backends import NEXT_XID
from exporter.collectors.collector import Collector, Context, Pace, Scope
from exporter.collectors.metric import Metric, MetricType, Sample
from exporter.collectors.notify_lock import NotifyLockTracker
from exporter.collectors.pacing import Pacer
from exporter.collectors.server import ServerFacts
from exporter.collectors.xid_clock import XidClock

SAMPLES = Metric(
    "notify_lock_samples_total", "Looks at the NOTIFY lock, five per poll.", type=MetricType.COUNTER
)
CONTENDED = Metric(
    "notify_lock_contended_samples_total",
    "Looks that found a commit waiting for it.",
    type=MetricType.COUNTER,
)

SAMPLES_PER_POLL = 5
_CONFIRMATION_BUDGET = 0.001

_PREFILTER = f"SELECT EXISTS (SELECT FROM pg_stat_get_activity(NULL) WHERE wait_event = 'object'), {NEXT_XID}"


@dataclass(frozen=True)
class NotifySamples:
    taken: int = 0
    contended: int = 0

    def samples(self) -> Iterator[Sample]:
        yield SAMPLES.of(self.taken)
        yield CONTENDED.of(self.contended)


class _Sampler:
    def __init__(self) -> None:
        self._totals = NotifySamples()
        self.confirmations = Pacer()
        self._waits_are_for_other_objects = False

    async def sample(self, context: Context) -> NotifySamples:
        session, facts = context.session, context.one(ServerFacts)
        facts.require_all_sessions()
        [(somebody_waits, next_xid)] = await session.read(_PREFILTER, lambda *values: values)
        context.remembered(XidClock).observe(next_xid, time.monotonic())
        if self.confirmations in context.due and somebody_waits:
            with self.confirmations.measuring(session):
                locks = await context.remembered(NotifyLockTracker).look(session, facts.version)
            # Waiting behind DROP SCHEMA looks the same. A wait that is already over counts as NOTIFY's.
            waits = [lock for lock in locks if not lock.granted]
            self._waits_are_for_other_objects = bool(waits) and not any(wait.is_notify for wait in waits)
        contended = somebody_waits and not self._waits_are_for_other_objects
        self._totals = NotifySamples(self._totals.taken + 1, self._totals.contended + contended)
        return self._totals


COLLECTOR = Collector(
    "notify_sampler",
    Scope.SERVER,
    lambda context: context.remembered(_Sampler).sample(context),
    gives=NotifySamples,
    metrics=(SAMPLES, CONTENDED),
    needs=(ServerFacts,),
    primary_only=True,
    pace=Pace(_CONFIRMATION_BUDGET, parts=lambda context: [context.remembered(_Sampler).confirmations]),
    is_sampled=True,
)

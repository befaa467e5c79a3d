"""The latest outcome of each reading."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from exporter.collectors.metric import Report
from exporter.db.errors import ReadingError, Reason
from exporter.logs import fields, log

R = TypeVar("R", bound=Report | None)

Scope = tuple[str, ...]
"""Empty for the server; else a database's name, or a TableId."""


@dataclass(frozen=True)
class Reading:
    """Has both a report and an error where it failed in part."""

    collector: str
    scope: Scope
    report: Report | None = None
    error: ReadingError | None = None
    duration: float = 0
    confirmed_at: float = field(default_factory=time.monotonic)
    taken_at: float | None = None
    """Set for readings that may be spaced out."""
    error_counts: Mapping[Reason, int] = field(default_factory=dict)


class Board:
    def __init__(self, scope: Scope = ()) -> None:
        self.readings: dict[str, Reading] = {}
        self._scope = scope
        self._error_counts: dict[str, Counter[Reason]] = {}

    def post(
        self,
        collector: str,
        report: Report | None = None,
        error: ReadingError | None = None,
        duration: float = 0,
    ) -> None:
        if error:
            error = error.with_fix()
            self._error_counts[collector] = self._error_counts.get(collector, Counter()) + Counter(
                [error.reason]
            )
        counts = self._error_counts.get(collector, Counter())
        self.readings[collector] = Reading(
            collector, self._scope, report, error, duration, error_counts=counts
        )

    async def attempt(self, collector: str, read: Callable[[], Awaitable[R]]) -> R | None:
        """Posts the report or the failure. An outage is raised instead: it ends the whole poll."""
        started = time.monotonic()
        try:
            report = await read()
        except ReadingError as error:
            if error.is_outage:
                raise
            self.post(collector, error=error, duration=time.monotonic() - started)
            return None
        except Exception as bug:
            if not self.error(collector):
                log.exception("collector crashed", extra=fields(collector=collector))
            self.post(
                collector, error=ReadingError(Reason.OTHER, type(bug).__name__, "Report this as a bug.")
            )
            return None
        self.post(collector, report, duration=time.monotonic() - started)
        return report

    def amend(
        self, collector: str, *, taken_at: float | None = None, error: ReadingError | None = None
    ) -> None:
        """Confirms a reading as current, though taken earlier or explained better."""
        if reading := self.readings.get(collector):
            self.readings[collector] = replace(
                reading,
                confirmed_at=time.monotonic(),
                taken_at=taken_at or reading.taken_at,
                error=error or reading.error,
            )

    def error(self, collector: str) -> ReadingError | None:
        return self.readings[collector].error if collector in self.readings else None

    def clear(self, *collectors: str) -> None:
        """With no argument, all of them."""
        for collector in collectors or list(self.readings):
            self.readings.pop(collector, None)

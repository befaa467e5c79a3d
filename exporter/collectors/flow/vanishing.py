"""Notices that a library which can keep its successes has been set to delete them."""

from exporter.collectors.flow.counts import Counts
from exporter.collectors.flow.report import FAILURES
from exporter.queues.history import Event

_READINGS_WITH_DELETES = 3
_READINGS_AFTER_A_SUCCESS = 12
"""Where successes used to be kept, deletes are more likely to be a prune."""


class Vanishing:
    """All its figures are since the last success."""

    def __init__(self) -> None:
        self._has_seen_success = False
        self._readings = self._deleted = self._failed = 0

    def note(self, found: Counts, deleted: int) -> None:
        if found.total(Event.SUCCEEDED):
            self._has_seen_success = True
            self._readings = self._deleted = self._failed = 0
        else:
            self._readings += deleted > 0
            self._deleted += deleted
            self._failed += sum(map(found.total, FAILURES))

    @property
    def is_possible(self) -> bool:
        return self._deleted > 0 and not self._has_seen_success

    @property
    def is_likely(self) -> bool:
        """Failures that are many beside the deletes are a fault in any case, and must not be hidden."""
        needed = _READINGS_AFTER_A_SUCCESS if self._has_seen_success else _READINGS_WITH_DELETES
        return self._readings >= needed and self._deleted > 2 * self._failed

"""Metric definitions and samples."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

NO_NAME = "(none)"


class TableId(NamedTuple):
    datname: str
    schemaname: str
    relname: str


TABLE = TableId._fields
QUEUE = (*TABLE, "queue")


@dataclass(frozen=True, eq=False)
class Metric:
    suffix: str
    help: str
    labels: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"pgqueue_{self.suffix}"

    @property
    def type(self) -> str:
        return "counter" if self.suffix.endswith("_total") else "gauge"

    def of(self, value: float | None, *labels: str) -> "Sample":
        """Labels in the order of the definition; trailing ones may be left off."""
        return Sample(self, labels, value)


class Sample(NamedTuple):
    """A value of None is unknown, and is not exported."""

    metric: Metric
    labels: tuple[str, ...]
    value: float | None


class Report(Protocol):
    """What a collector read, as typed rows."""

    def samples(self) -> Iterable[Sample]: ...

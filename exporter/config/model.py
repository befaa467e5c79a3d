"""Validated settings. Durations are seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from exporter.config.alerts import Alerts
from exporter.config.connection import Connection


@dataclass(frozen=True)
class PerQueue:
    """One figure for a whole table, or one for each queue name."""

    for_all: float | None = None
    by_name: Mapping[str, float] = field(default_factory=dict)

    def get(self, queue: str) -> float | None:
        return self.by_name.get(queue, self.for_all)


@dataclass(frozen=True)
class QueueEntry:
    schema: str | None
    table: str
    database: str | None = None
    kind: str | None = None
    ignore: bool = False
    pending: str | None = None
    due_at: str | None = None
    running: str | None = None
    running_since: str | None = None
    failed: str | None = None
    claim_order: str | None = None
    queue_column: str | None = None
    expected_peak: PerQueue = PerQueue()
    max_wait: PerQueue = PerQueue()
    expires_after: PerQueue = PerQueue()
    may_be_absent: bool = False
    """Not a key: set on an entry that is looked for in every database."""

    @property
    def has_sql(self) -> bool:
        parts = (self.pending, self.due_at, self.running, self.running_since, self.failed, self.claim_order)
        return any(parts) or self.queue_column is not None


@dataclass(frozen=True)
class Tuning:
    """The keys that a target inherits from the top level."""

    poll_interval: float = 10
    discover: bool = True
    count_on_standby: bool = False
    lock_timeout: float = 0.5
    statement_timeout: float = 5
    client_deadline: float = 10
    max_reconnect_backoff: float = 10
    max_connections: int = 8
    max_connections_per_database: int = 3
    discovery_interval: float = 45
    max_queue_names: int = 100
    table_budget: float = 0.05


@dataclass(frozen=True)
class Server:
    connection: Connection
    tuning: Tuning = Tuning()
    databases: tuple[str, ...] = ()
    all_databases: bool = False
    exclude_databases: tuple[str, ...] = ("rdsadmin", "cloudsqladmin", "azure_maintenance", "azure_sys")
    queues: tuple[QueueEntry, ...] = ()


@dataclass(frozen=True)
class Config:
    """`server` is None where only targets are configured."""

    server: Server | None
    targets: Mapping[str, Server]
    alerts: Alerts = field(default_factory=Alerts)

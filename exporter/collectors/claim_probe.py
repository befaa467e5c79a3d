"""Times a read-only twin of the workers' claim. It walks the same dead rows and locks no job."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from exporter.collectors.collector import Collector, Context, Pace, Scope
from exporter.collectors.metric import TABLE, Metric, Sample, TableId
from exporter.collectors.queue_access import is_readable, with_grants
from exporter.collectors.server import ServerFacts
from exporter.collectors.table_stats import DatabaseStats
from exporter.db.errors import ReadingError, Reason
from exporter.queues.recognition import QueueTable

SECONDS = Metric(
    "claim_probe_seconds", "Time to find the next job; the statement timeout if it took longer.", TABLE
)
BUFFERS = Metric("claim_probe_buffers", "Pages touched to find the next job.", TABLE)


@dataclass(frozen=True)
class ClaimProbe:
    table: TableId
    seconds: float
    buffers: int | None

    def samples(self) -> Iterator[Sample]:
        yield SECONDS.of(self.seconds, *self.table)
        yield BUFFERS.of(self.buffers, *self.table)


async def _read(context: Context) -> ClaimProbe:
    session, table, probe = context.session, context.table, context.one(QueueTable).layout.probe
    timeout = context.server.tuning.statement_timeout
    before = session.cost
    try:
        [[explained]] = await session.read_table(
            f"EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, COSTS OFF, FORMAT JSON) {probe}", json.loads
        )
    except ReadingError as error:
        # Somebody's pg_cancel_backend() raises the same error, sooner.
        if error.reason is Reason.STATEMENT_TIMEOUT and session.cost - before >= timeout * 0.9:
            return ClaimProbe(table, timeout, None)
        raise with_grants(error, context) from None
    plan = explained["Plan"]
    buffers = plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]
    return ClaimProbe(table, round(explained["Execution Time"] / 1000, 6), buffers)


COLLECTOR = Collector(
    "claim_probe",
    Scope.TABLE,
    _read,
    gives=ClaimProbe,
    metrics=(SECONDS, BUFFERS),
    needs=(ServerFacts, QueueTable),
    uses=(DatabaseStats,),
    applies=lambda context: bool(context.one(QueueTable).layout.probe) and is_readable(context),
    pace=Pace(),
)

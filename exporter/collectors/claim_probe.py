"""Times a read-only twin of the workers' claim. It walks the same dead rows and locks no job."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from exporter.collectors.metric import TABLE, Metric, Sample, TableId
from exporter.db.errors import ReadingError, Reason
from exporter.db.session import Session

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


async def read_claim_probe(session: Session, table: TableId, probe: str, timeout: float) -> ClaimProbe:
    before = session.cost
    try:
        [[explained]] = await session.read_table(
            f"EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, COSTS OFF, FORMAT JSON) {probe}", json.loads
        )
    except ReadingError as error:
        # Somebody's pg_cancel_backend() raises the same error, sooner.
        if error.reason is Reason.STATEMENT_TIMEOUT and session.cost - before >= timeout * 0.9:
            return ClaimProbe(table, timeout, None)
        raise
    plan = explained["Plan"]
    buffers = plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]
    return ClaimProbe(table, round(explained["Execution Time"] / 1000, 6), buffers)

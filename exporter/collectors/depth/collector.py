"""The depth collector, which keeps one TableCounter for each queue table."""

from exporter.collectors.collector import Collector, Context, Pace, Result, Scope
from exporter.collectors.depth import report
from exporter.collectors.depth.report import Depth
from exporter.collectors.depth.table_counter import TableCounter
from exporter.collectors.queue_access import is_readable, with_grants
from exporter.collectors.server import ServerFacts
from exporter.collectors.table_size import TableSize
from exporter.collectors.table_stats import DatabaseStats
from exporter.collectors.watched_tables import table_id
from exporter.db.errors import ReadingError
from exporter.queues.recognition import QueueTable


class _Kept:
    """A table's counts last for as long as its layout and settings do."""

    def __init__(self) -> None:
        self._counts: TableCounter | None = None
        self._made_for: object = None

    def counts(self, context: Context) -> TableCounter:
        settings = (context.one(QueueTable), context.server.tuning.max_queue_names)
        if not self._counts or settings != self._made_for:
            self._counts, self._made_for = TableCounter(context.table, *settings, self._counts), settings
        return self._counts


async def _read(context: Context) -> Result:
    counts = context.remembered(_Kept).counts(context)
    if context.follows_a_gap:
        counts.forget_counts()
    oids = {table_id(context.datname, t): t.oid for t in context.one(QueueTable).layout.watched_tables}
    sizes = {oids[size.stats.table]: size for size in context.every(TableSize)}
    try:
        depth = await counts.read(context.session, sizes, context.due)
    except ReadingError as error:
        raise with_grants(error, context) from None
    is_known = any(queue.jobs for queue in depth.by_name.values())
    return Result(
        depth, counts.error and with_grants(counts.error, context), counts.taken_at if is_known else None
    )


COLLECTOR = Collector(
    "depth",
    Scope.TABLE,
    _read,
    gives=Depth,
    metrics=report.METRICS,
    needs=(ServerFacts, QueueTable),
    uses=(DatabaseStats, TableSize),
    applies=is_readable,
    pace=Pace(parts=lambda context: context.remembered(_Kept).counts(context).pacers),
)

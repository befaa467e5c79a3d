"""Sizes and estimated bloat. Unlike the statistics, these wait for a locked table."""

from collections.abc import Iterator
from dataclasses import dataclass

from exporter.collectors.collector import Collector, Context, Scope
from exporter.collectors.metric import TABLE, Metric, Sample
from exporter.collectors.queue_access import is_readable
from exporter.collectors.relation_sizes import RelationSizes, read_sizes
from exporter.collectors.row_widths import RowWidth, RowWidths
from exporter.collectors.server import ServerFacts
from exporter.collectors.table_locks import TableLocks
from exporter.collectors.table_stats import DatabaseStats, TableStats
from exporter.db.errors import ReadingError, Reason
from exporter.queues.recognition import QueueTable

SIZE = Metric("table_size_bytes", "Size on disk of the heap, the indexes and TOAST.", (*TABLE, "part"))
BLOAT = Metric(
    "table_bloat_ratio",
    "Estimated share of the heap not used by live rows at the last vacuum or analyze.",
    TABLE,
)
BLOAT_IS_LOWER_BOUND = Metric(
    "table_bloat_is_lower_bound",
    "1 where a column's width is hidden or unknown, and so taken as large.",
    TABLE,
)

_PAGE_HEADER = 24
_ROW_OVERHEAD = 28


@dataclass(frozen=True)
class TableSize:
    stats: TableStats
    block_size: int
    width: RowWidth
    heap: float
    indexes: float
    toast: float

    @property
    def pages(self) -> int:
        return int(self.heap // self.block_size)

    @property
    def most_rows_per_page(self) -> float:
        return max(1, (self.block_size - _PAGE_HEADER) / (_ROW_OVERHEAD + self.width.known))

    @property
    def bloat(self) -> float | None:
        measured = [leaf for leaf in self.stats.leaves if leaf.reltuples >= 0]
        pages = sum(leaf.relpages for leaf in measured)
        if not pages:
            return None if self.heap else 0
        row = _ROW_OVERHEAD + self.width.known + self.width.hidden_fixed
        if self.width.has_hidden_variable:
            # TOAST keeps rows below a quarter of a page.
            row = max(row, self.block_size / 4)
        needed = sum(leaf.reltuples * row * 100 / leaf.option("fillfactor", 100) for leaf in measured)
        return max(0, 1 - needed / (pages * (self.block_size - _PAGE_HEADER)))

    def samples(self) -> Iterator[Sample]:
        table = self.stats.table
        yield SIZE.of(self.heap, *table, "heap")
        yield SIZE.of(self.indexes, *table, "indexes")
        yield SIZE.of(self.toast, *table, "toast")
        if (bloat := self.bloat) is not None:
            yield BLOAT.of(round(bloat, 4), *table)
            yield BLOAT_IS_LOWER_BOUND.of(self.width.has_hidden_variable, *table)


async def _read(context: Context) -> TableSize | None:
    if not (stats := context.one(DatabaseStats).by_table.get(context.table)):
        return None
    if (locks := context.maybe(TableLocks)) and context.table in locks.shut:
        # Asking would only fill the server's log with timeouts.
        raise ReadingError(Reason.LOCK_TIMEOUT, "the table is locked against reads")
    known = context.one(RelationSizes).by_oid
    if any(leaf.oid not in known for leaf in stats.leaves):
        known = await read_sizes(context.session, [stats], wait_for_locks=True)
    sizes = [known[leaf.oid] for leaf in stats.leaves if leaf.oid in known]
    heap, indexes, toast = (sum(size[part] or 0 for size in sizes) for part in range(3))
    widths = context.maybe(RowWidths)
    width = widths.by_table.get(context.table, RowWidth()) if widths else RowWidth()
    return TableSize(stats, context.one(ServerFacts).block_size, width, heap, indexes, toast)


COLLECTOR = Collector(
    "table_size",
    Scope.TABLE,
    _read,
    gives=TableSize,
    metrics=(SIZE, BLOAT, BLOAT_IS_LOWER_BOUND),
    needs=(ServerFacts, QueueTable, DatabaseStats, RelationSizes),
    uses=(TableLocks, RowWidths),
    applies=is_readable,
    covers_side_tables=True,
)

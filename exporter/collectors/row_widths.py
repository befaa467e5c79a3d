"""How wide each watched table's rows are, by its statistics. That changes only when it is analyzed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from exporter.collectors.collector import Collector, Context, Scope
from exporter.collectors.metric import Sample, TableId
from exporter.collectors.relation_sizes import RelationSizes
from exporter.collectors.table_stats import DatabaseStats
from exporter.db.quoting import oid_array

_TABLES_AT_ONCE = 250

# pg_stats hides the columns that we may not read.
_WIDTHS = """
SELECT c.oid, w.* FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, LATERAL (
  SELECT coalesce(sum(coalesce(s.width, CASE WHEN a.attlen > 0 AND a.attnotnull THEN a.attlen END)), 0),
         coalesce(sum(a.attlen) FILTER (WHERE s.width IS NULL AND a.attlen > 0 AND NOT a.attnotnull), 0),
         coalesce(bool_or(s.width IS NULL AND a.attlen < 0), false)
  FROM pg_attribute a LEFT JOIN (
    SELECT attname, avg_width * (1 - null_frac) FROM pg_stats
    WHERE schemaname = n.nspname AND tablename = c.relname AND NOT inherited OFFSET 0
  ) s(attname, width) USING (attname)
  WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
) w WHERE c.oid = ANY({oids})"""


class RowWidth(NamedTuple):
    known: float = 0
    hidden_fixed: float = 0
    has_hidden_variable: bool = True


@dataclass(frozen=True)
class RowWidths:
    by_table: Mapping[TableId, RowWidth]

    def samples(self) -> Iterator[Sample]:
        return iter(())


class _WidthCache:
    def __init__(self) -> None:
        self._by_oid: dict[int, tuple[int, RowWidth]] = {}

    async def read(self, context: Context) -> RowWidths:
        tables = (stats for stats in context.one(DatabaseStats).by_oid.values() if stats.leaves)
        largest = {stats.table: max(stats.leaves, key=lambda leaf: leaf.reltuples) for stats in tables}
        analyzes = {leaf.oid: leaf.analyzes for leaf in largest.values()}
        known = self._by_oid = {
            oid: seen for oid, seen in self._by_oid.items() if analyzes.get(oid) == seen[0]
        }
        stale = list(analyzes.keys() - known.keys())
        for start in range(0, len(stale), _TABLES_AT_ONCE):
            query = _WIDTHS.format(oids=oid_array(stale[start : start + _TABLES_AT_ONCE]))
            for oid, *width in await context.session.read(query, lambda *values: values):
                known[oid] = analyzes[oid], RowWidth(*width)
        return RowWidths({table: known[leaf.oid][1] for table, leaf in largest.items() if leaf.oid in known})


COLLECTOR = Collector(
    "row_widths",
    Scope.DATABASE,
    lambda context: context.remembered(_WidthCache).read(context),
    gives=RowWidths,
    needs=(DatabaseStats, RelationSizes),
)

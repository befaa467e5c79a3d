"""A cheap look at a database's catalog, which says whether searching it again could find anything new."""

from collections.abc import Iterator
from dataclasses import dataclass

from exporter.collectors.collector import Collector, Context, Scope
from exporter.collectors.metric import Sample

_STATE = """
SELECT (SELECT oid FROM pg_class ORDER BY oid DESC LIMIT 1), (SELECT oid FROM pg_trigger ORDER BY oid DESC LIMIT 1),
       (SELECT (SELECT nspname FROM pg_namespace WHERE oid = extnamespace)
        FROM pg_extension WHERE extname = 'pg_stat_statements')"""


@dataclass(frozen=True)
class CatalogState:
    datname: str
    newest_relation: int
    newest_trigger: int | None
    statements_schema: str | None

    def samples(self) -> Iterator[Sample]:
        return iter(())


async def _read(context: Context) -> CatalogState:
    [state] = await context.session.read(_STATE, lambda *values: CatalogState(context.datname, *values))
    return state


COLLECTOR = Collector("database", Scope.DATABASE, _read, gives=CatalogState, is_essential=True)

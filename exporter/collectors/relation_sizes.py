"""The sizes of all of a database's watched tables in one query, which also tells whether any is locked."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from exporter.collectors.collector import Collector, Context, Scope
from exporter.collectors.metric import Sample
from exporter.collectors.server import ServerFacts
from exporter.collectors.table_stats import DatabaseStats, TableStats
from exporter.db.errors import ReadingError, Reason
from exporter.db.quoting import oid_array
from exporter.db.session import Session

_SIZES = """
SELECT oid, pg_relation_size(oid), pg_indexes_size(oid), pg_total_relation_size(nullif(reltoastrelid, 0))
FROM pg_class WHERE oid = ANY({oids})"""

SizesByOid = Mapping[int, Sequence[int | None]]


@dataclass(frozen=True)
class RelationSizes:
    """Empty after any trouble: each table then reads its own, and takes the blame alone."""

    by_oid: SizesByOid = field(default_factory=dict)
    met_a_lock: bool = False

    def samples(self) -> Iterator[Sample]:
        return iter(())


async def read_sizes(session: Session, tables: Iterable[TableStats], wait_for_locks: bool) -> SizesByOid:
    query = _SIZES.format(oids=oid_array(relation.oid for stats in tables for relation in stats.family))
    return dict(await session.read(query, lambda oid, *parts: (oid, parts), wait_for_locks))


async def _read(context: Context) -> RelationSizes:
    tables = context.one(DatabaseStats).by_oid.values()
    try:
        return RelationSizes(await read_sizes(context.session, tables, wait_for_locks=False))
    except ReadingError as error:
        if error.is_outage:
            raise
        return RelationSizes(met_a_lock=error.reason is Reason.LOCK_TIMEOUT)


def _applies(context: Context) -> bool:
    may_count = context.server.tuning.count_on_standby or not context.one(ServerFacts).in_recovery
    return may_count and bool(context.one(DatabaseStats).by_oid)


COLLECTOR = Collector(
    "relation_sizes",
    Scope.DATABASE,
    _read,
    gives=RelationSizes,
    needs=(ServerFacts, DatabaseStats),
    applies=_applies,
)

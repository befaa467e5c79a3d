"""The tables being watched in one database."""

from collections.abc import Iterator
from dataclasses import dataclass

from exporter.collectors.metric import TABLE, Metric, Sample, TableId
from exporter.queues.catalog import Table
from exporter.queues.finder import Found

TABLE_INFO = Metric("table_info", "A watched table.", (*TABLE, "kind", "persistence"))


def table_id(datname: str, table: Table) -> TableId:
    return TableId(datname, table.schema, table.name)


@dataclass(frozen=True)
class Discovery:
    datname: str
    found: Found

    @property
    def tables(self) -> list[Table]:
        return list({t.oid: t for queue in self.found.queues for t in queue.layout.watched_tables}.values())

    def samples(self) -> Iterator[Sample]:
        for queue in self.found.queues:
            for table in queue.layout.watched_tables:
                yield TABLE_INFO.of(1, *table_id(self.datname, table), queue.layout.kind, table.persistence)

"""Whether an index can narrow a tally down, or every count reads the whole table."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from exporter.collectors.depth import queries
from exporter.db.quoting import name_array
from exporter.db.session import Session
from exporter.queues.layout import Tally

_ARE_PARTIAL = """
SELECT bool_and((SELECT indpred IS NOT NULL FROM pg_index WHERE indexrelid = c.oid))
FROM pg_class c WHERE relname = ANY({names})"""


def _nodes(node: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield node
    for child in node.get("Plans", ()):
        if child["Parent Relationship"] not in ("SubPlan", "InitPlan"):
            yield from _nodes(child)


async def is_indexed(session: Session, tally: Tally) -> bool:
    [[explained]] = await session.read_table(queries.plan(tally), json.loads, prefer_index=True)
    nodes = list(_nodes(explained["Plan"]))
    if tally.joins:
        # Partitions appear as alias_1, alias_2 and so on.
        nodes = [node for node in nodes if node.get("Alias", tally.alias).startswith(tally.alias)]
    if any(node["Node Type"] == "Seq Scan" for node in nodes):
        return False
    read_whole = {node["Index Name"] for node in nodes if "Index Name" in node and "Index Cond" not in node}
    return not read_whole or all(await session.read(_ARE_PARTIAL.format(names=name_array(read_whole)), bool))

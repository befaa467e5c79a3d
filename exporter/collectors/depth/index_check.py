"""What the planner says: whether an index or a partition narrows a count down, or it reads the whole table."""

import json
import re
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


async def _plan(
    session: Session, tally: Tally, condition: str = "", prefer_index: bool = True
) -> list[Mapping[str, Any]]:
    [[explained]] = await session.read_table(queries.plan(tally, condition), json.loads, prefer_index)
    nodes = list(_nodes(explained["Plan"]))
    if tally.joins:
        # Partitions appear as alias_1, alias_2 and so on.
        nodes = [node for node in nodes if node.get("Alias", tally.alias).startswith(tally.alias)]
    return nodes


async def tables_scanned(session: Session, tally: Tally, condition: str = "") -> int:
    return sum("Relation Name" in node for node in await _plan(session, tally, condition))


async def skips_by_index(
    session: Session, tally: Tally, column: str, ranges: str, prefer_index: bool
) -> bool:
    """Whether an index leads straight to those ranges of the column."""
    nodes = await _plan(session, tally, ranges, prefer_index)
    bounded = re.compile(rf"{re.escape(column.rpartition('.')[2])}(\)::[\w ]+)? ([<>] |IS NOT NULL)")
    return any(bounded.search(node.get("Index Cond", "")) for node in nodes)


async def skips_partitions(session: Session, tally: Tally, condition: str) -> bool:
    return await tables_scanned(session, tally, condition) < await tables_scanned(session, tally)


async def is_indexed(session: Session, tally: Tally) -> bool:
    nodes = await _plan(session, tally)
    if any(node["Node Type"] == "Seq Scan" for node in nodes):
        return False
    read_whole = {node["Index Name"] for node in nodes if "Index Name" in node and "Index Cond" not in node}
    return not read_whole or all(await session.read(_ARE_PARTIAL.format(names=name_array(read_whole)), bool))

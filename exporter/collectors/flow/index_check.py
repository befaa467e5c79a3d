"""Whether a part of a history can be read cheaply: through an index, or because its table is small."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from exporter.collectors.flow import queries
from exporter.db.quoting import identifier, oid_array, qualified
from exporter.db.row_security import HIDES_ROWS
from exporter.db.session import Session
from exporter.queues.catalog import Table
from exporter.queues.history import Stamp, Trail, Unfinished

Part = TypeVar("Part", Trail, Unfinished)

TINY_BYTES = 256 * 1024
"""Not worth asking the planner about."""
SMALL_BYTES = 8 * 1024 * 1024
"""A scan takes a few milliseconds."""

_LEAVES = """
WITH RECURSIVE family(root, oid) AS (
  SELECT o, o FROM unnest({oids}) o
  UNION
  SELECT f.root, i.inhrelid FROM family f JOIN pg_inherits i ON i.inhparent = f.oid
)
SELECT f.root, (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace), c.relname,
       coalesce(pg_relation_size(c.oid), 0),
       array_to_json(ARRAY(SELECT (SELECT relname FROM pg_class WHERE oid = indexrelid) FROM pg_index
                           WHERE indrelid = c.oid AND indpred IS NOT NULL)),
       f.root <> c.oid OR has_schema_privilege(c.relnamespace, 'USAGE'),
       f.root = c.oid AND {hides_rows}, current_setting('track_counts')::bool
FROM family f, LATERAL (SELECT * FROM pg_class WHERE oid = f.oid OFFSET 0) c"""


class Leaf(NamedTuple):
    """A table, or one of its partitions."""

    root: int
    schema: str
    name: str
    size: int
    partial_indexes: str
    may_use_schema: bool
    hides_rows: bool
    has_statistics: bool


async def read_leaves(session: Session, tables: Sequence[Table]) -> list[Leaf]:
    oids = oid_array(table.oid for table in tables)
    return await session.read(_LEAVES.format(oids=oids, hides_rows=HIDES_ROWS), Leaf)


def _scans(node: Mapping[str, Any], is_sorted: bool = False) -> Iterator[tuple[Mapping[str, Any], bool]]:
    if "Relation Name" in node:
        yield node, is_sorted
    for child in node.get("Plans", ()):
        if child["Parent Relationship"] not in ("SubPlan", "InitPlan"):
            yield from _scans(child, is_sorted or node["Node Type"].endswith("Sort"))


def _first_rows(part: Trail | Unfinished) -> str:
    if isinstance(part, Unfinished):
        return queries.unfinished_rows(part)
    if isinstance(part.position, Stamp):
        return queries.next_stamps(part, part.position, 0, str(2**52), 1)
    return queries.next_ids(part, 0, 1)


async def _read_whole(session: Session, part: Trail | Unfinished, leaves: Sequence[Leaf]) -> list[Leaf]:
    """The leaves in which no index leads straight to the rows."""
    query = f"{queries.ALONG_THE_INDEX}EXPLAIN (VERBOSE, FORMAT JSON) {_first_rows(part)}"
    [[explained]] = await session.read_table(query, json.loads, prefer_index=True)
    by_name = {(leaf.schema, leaf.name): leaf for leaf in leaves}
    whole = []
    for node, is_sorted in _scans(explained["Plan"]):
        if not (leaf := by_name.get((node["Schema"], node["Relation Name"]))):
            continue
        condition = node.get("Index Cond", "")
        is_narrowed = " AND " in condition if part.lead else bool(condition)
        if isinstance(part, Unfinished):
            is_narrowed |= node.get("Index Name") in json.loads(leaf.partial_indexes)
        if is_sorted or not is_narrowed:
            whole.append(leaf)
    return whole


def _size(leaves: Sequence[Leaf]) -> int:
    return sum(leaf.size for leaf in leaves)


async def cheapest(session: Session, part: Part, leaves: Sequence[Leaf]) -> tuple[Part, list[Leaf]]:
    """The part with or without its leading column, and the leaves that make it too costly, if any do."""
    own = [leaf for leaf in leaves if leaf.root == part.table.oid]
    plain = replace(part, lead=None)
    if _size(own) <= TINY_BYTES:
        return plain, []
    best, whole = part, await _read_whole(session, part, own)
    if part.lead and whole and _size(without := await _read_whole(session, plain, own)) <= _size(whole):
        best, whole = plain, without
    return best, whole if _size(whole) > SMALL_BYTES else []


def create_index(part: Trail | Unfinished, leaves: Sequence[Leaf]) -> list[str]:
    """Partition by partition, because only so can it be built without blocking writes."""
    bare = re.compile(rf"(?<![\w.\"]){re.escape(part.alias)}\.")
    keys = [part.lead.column] if part.lead else []
    keys += [part.position.value] if isinstance(part, Trail) else []
    columns = set(map(identifier, part.table.columns))
    listed = ", ".join(key if key in columns else f"({key})" for key in (bare.sub("", key) for key in keys))
    predicate = f" WHERE {bare.sub('', part.where)}" if part.where != "true" else ""
    advice = part.index_advice or f"({listed or '(1)'}){predicate}"
    large = [leaf for leaf in leaves if leaf.size > SMALL_BYTES / len(leaves)]
    return [f"CREATE INDEX CONCURRENTLY ON {qualified(leaf.schema, leaf.name)} {advice};" for leaf in large]

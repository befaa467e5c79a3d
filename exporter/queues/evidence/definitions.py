"""Reads what the catalog and pg_stat_statements say about tables. It waits for no lock."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import NamedTuple, TypeVar

from exporter.db.errors import ReadingError
from exporter.db.quoting import identifier, literal, oid_array, text_array
from exporter.db.row_security import HIDES_ROWS
from exporter.db.session import Session
from exporter.queues.catalog import IS_USER_TABLE
from exporter.queues.evidence.column_names import HINTS
from exporter.queues.evidence.conditions import Test, tests_in
from exporter.queues.evidence.words import NAME_HINT, plain
from exporter.sql_lexer import code_tokens, dotted_names

Item = TypeVar("Item")
Row = TypeVar("Row")

_AT_ONCE = 50
_MOST_CLAIMS = 100

_HINTED = f"""
SELECT c.oid, c.relname, c.relnatts FROM pg_class c
WHERE {IS_USER_TABLE} AND NOT c.relispartition AND (
  c.relname ~* {literal(NAME_HINT)} OR c.relname = ANY({{names}}) OR c.oid IN (
    SELECT attrelid FROM pg_attribute WHERE attrelid >= 16384 AND attnum > 0
      AND (replace(lower(attname), '_', '') IN (SELECT unnest({{columns}}))
        OR attname LIKE ANY('{{{{%attempts,%retries}}}}')
        OR atttypid IN (SELECT enumtypid FROM pg_enum WHERE enumlabel ~* '^(en)?queued$'))))"""

# A partitioned table's rows, and so its counters, are its partitions'. Counters stand still on a standby.
_STANDING = """
SELECT c.oid, c.relkind = 'p', c.relpages,
       has_schema_privilege(c.relnamespace, 'USAGE') AND NOT {hides_rows},
       s.inserted, s.deleted, CASE WHEN NOT pg_is_in_recovery() THEN s.inserted + s.updated + s.deleted END,
       c.oid IN (SELECT prrelid FROM pg_publication_rel), EXISTS (TABLE pg_publication),
       concat_ws(' ', c.relnatts, c.relchecks, (SELECT sum(indexrelid::int8) FROM pg_index WHERE indrelid = c.oid),
                 (SELECT sum(oid::int8) FROM pg_constraint WHERE conrelid = c.oid))
FROM pg_class c, LATERAL (
  SELECT sum(pg_stat_get_tuples_inserted(o))::int8, sum(pg_stat_get_tuples_updated(o))::int8,
         sum(pg_stat_get_tuples_deleted(o))::int8
  FROM (SELECT c.oid UNION ALL SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid) family(o)
) s(inserted, updated, deleted) WHERE c.oid = ANY({oids})"""

_SHUT = """
SELECT relation FROM pg_locks WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock'
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""

# pg_get_expr() locks the table for a moment.
_DEFINITIONS = """
SELECT conrelid, 'check', NULL::name, left(pg_get_expr(conbin, conrelid), 2000) FROM pg_constraint
WHERE conrelid = ANY({oids}) AND contype = 'c' AND cardinality(conkey) = 1
UNION ALL
SELECT indrelid, 'index', NULL, left(pg_get_expr(indpred, indrelid), 2000) FROM pg_index
WHERE indrelid = ANY({oids}) AND indpred IS NOT NULL AND NOT indisunique
UNION ALL
SELECT objoid, 'comment', attname, left(description, 500)
FROM pg_description JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
WHERE objoid = ANY({oids}) AND classoid = 'pg_class'::regclass AND attname ~* 'stat'
UNION ALL
(SELECT DISTINCT ON (attrelid, attname) attrelid, 'label', attname, enumlabel::text
 FROM pg_attribute JOIN pg_enum ON enumtypid = atttypid WHERE attrelid = ANY({oids})
 ORDER BY attrelid, attname, enumsortorder)"""

_STATEMENTS_SCHEMA = """
SELECT nspname FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace
WHERE extname = 'pg_stat_statements' AND has_schema_privilege(n.oid, 'USAGE')
  AND current_setting('pg_stat_statements.max', true) IS NOT NULL"""

_CLAIMS = f"""
SELECT left(query, 3000) FROM {{schema}}.pg_stat_statements(true)
WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND query ~* 'skip[[:space:]]+locked' ORDER BY calls DESC LIMIT {_MOST_CLAIMS}"""


class Hinted(NamedTuple):
    oid: int
    name: str
    width: int


class Standing(NamedTuple):
    oid: int
    is_partitioned: bool
    pages: int
    is_open: bool
    inserted: int
    deleted: int
    writes: int | None
    is_published: bool
    may_be_streamed: bool
    version: str
    """Changes with its columns, indexes and constraints."""


class Definition(NamedTuple):
    oid: int
    kind: str
    column: str | None
    text: str | None


Claims = dict[tuple[str, ...], tuple[Test, ...]]
"""By the table's name as the statement spells it, with or without a schema."""


async def hinted(session: Session, columns: Collection[str], names: Collection[str]) -> list[Hinted]:
    """Tables that are named like a queue, have a worker's column or can be 'queued', and those asked for."""
    wanted = text_array({*HINTS, *map(plain, columns)})
    return await session.read(_HINTED.format(columns=wanted, names=text_array(names)), Hinted)


async def standings(session: Session, oids: Collection[int]) -> list[Standing]:
    query = _STANDING.format(oids=oid_array(oids), hides_rows=HIDES_ROWS)
    return await session.read(query, Standing) if oids else []


async def shut_tables(session: Session) -> set[int]:
    """Asking first keeps lock timeouts out of the server's log."""
    return set(await session.read(_SHUT, int))


async def in_batches(
    items: Sequence[Item], read: Callable[[Sequence[Item]], Awaitable[list[Row]]], size: int = _AT_ONCE
) -> tuple[list[Item], list[Row]]:
    """Those that could be read, and their rows. One table's trouble costs the others nothing."""
    done: list[Item] = []
    rows: list[Row] = []
    for batch in (items[start : start + size] for start in range(0, len(items), size)):
        try:
            rows += await read(batch)
            done += batch
        except ReadingError as error:
            if error.is_outage:
                raise
            if len(batch) > 1:
                some, their_rows = await in_batches(batch, read, (len(batch) + 1) // 2)
                done += some
                rows += their_rows
    return done, rows


async def definitions(session: Session, oids: Sequence[int]) -> dict[int, list[Definition]]:
    async def read(batch: Sequence[int]) -> list[Definition]:
        return await session.read(
            _DEFINITIONS.format(oids=oid_array(batch)), Definition, wait_for_locks=False
        )

    done, rows = await in_batches(oids, read)
    by_table: dict[int, list[Definition]] = {oid: [] for oid in done}
    for row in rows:
        by_table[row.oid].append(row)
    return by_table


async def claims(session: Session) -> Claims:
    found: Claims = defaultdict(tuple)
    try:
        schemas = await session.read(_STATEMENTS_SCHEMA, str)
        texts = await session.read(_CLAIMS.format(schema=identifier(schemas[0])), str) if schemas else []
    except ReadingError as error:
        # The statements collector reports why the extension cannot be read.
        if error.is_outage:
            raise
        return {}
    for text in texts:
        code = code_tokens(text)
        words = [token.text.lower() for token in code]
        if "skip" not in words:
            continue
        end = words.index("skip")
        start = _own_from(words, end)
        if start and (name := next(dotted_names(code[start + 1 : end]), None)):
            found[name.parts[-2:]] += tests_in(" ".join(token.text for token in code[start:end]))
    return dict(found)


def _own_from(words: list[str], locking: int) -> int | None:
    """The FROM of the query that locks, and not of a subquery within it."""
    depth = 0
    for at in range(locking, 0, -1):
        depth += (words[at] == ")") - (words[at] == "(")
        if words[at] == "from" and not depth:
            return at
    return None

"""The workers' real claims, and statements that notify, from pg_stat_statements."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exporter.collectors.catalog_state import CatalogState
from exporter.collectors.claim_index import Claim, Claimed, as_claim
from exporter.collectors.claim_totals import ClaimTotals, Entry, Usage
from exporter.collectors.collector import Collector, Context, Pace, Scope
from exporter.collectors.metric import TABLE, Metric, MetricType, Sample, TableId
from exporter.collectors.pacing import Pacer
from exporter.collectors.server import ServerFacts, existing_databases
from exporter.collectors.sql_text import sends_notify, without_comments
from exporter.collectors.table_stats import DatabaseStats
from exporter.collectors.watched_tables import WatchedTables, table_id
from exporter.db.errors import ReadingError
from exporter.db.quoting import identifier, oid_array
from exporter.db.session import Session

CALLS = Metric("claim_calls_total", "Claim statements that the workers ran.", TABLE, MetricType.COUNTER)
SECONDS = Metric("claim_seconds_total", "Time spent running them.", TABLE, MetricType.COUNTER)

_TEXT_BUDGET = 0.003
_TEXTS_AT_ONCE = 1000
# From here on, a statement's id comes from its tables' names without their schemas.
_MERGES_SCHEMAS_FROM = 180000
_NOT_PRELOADED = "55000"
_ODD_BYTES = ("22021", "22P05")
_ODD_BYTES_FIX = (
    "A statement from a database with another encoding makes all of pg_stat_statements unreadable from this one."
    " Run SELECT pg_stat_statements_reset(); or create the extension in an SQL_ASCII database only, and watch that."
)

# Counters come without the text, which would be read from disk. The row of NULLs fingerprints the whole set.
_COUNTERS = """
WITH s AS (SELECT * FROM {schema}.pg_stat_statements(false) WHERE dbid = ANY({databases}))
SELECT NULL::oid, NULL::bigint, NULL::oid, count(*), sum(queryid % 1000000)::float8 FROM s
UNION ALL
SELECT dbid, queryid, userid, sum(calls)::bigint, sum(total_exec_time) / 1000 FROM s
WHERE queryid = ANY('{{{ids}}}'::bigint[]) GROUP BY 1, 2, 3"""

_LISTING = """
SELECT DISTINCT dbid, queryid FROM {schema}.pg_stat_statements(false)
WHERE dbid = ANY({databases}) AND queryid IS NOT NULL"""

_TEXTS = """
SELECT dbid, queryid, min(left(query, 10000) COLLATE "C") FROM {schema}.pg_stat_statements(true)
WHERE dbid = ANY({databases}) AND queryid = ANY('{{{ids}}}'::bigint[]) AND query IS NOT NULL GROUP BY 1, 2"""

_Key = tuple[int, int]


class NotifyingStatement(NamedTuple):
    datname: str
    query: str
    calls: int


@dataclass(frozen=True)
class Statements:
    claims: Mapping[TableId, Usage]
    notifying: Sequence[NotifyingStatement]

    def samples(self) -> Iterator[Sample]:
        for table, usage in self.claims.items():
            yield CALLS.of(usage.calls, *table)
            yield SECONDS.of(usage.seconds, *table)


def _is_notifying(text: str) -> bool:
    if "notify" not in text.lower() or not sends_notify(text):
        return False
    return not re.match(r"\s*(create|alter)\b", without_comments(text), re.I)


def _query_ids(keys: Iterable[_Key]) -> str:
    return ",".join({str(query_id) for _, query_id in keys})


class _StatementTracker:
    """Reads each statement's text once. What it learns there does not depend on which tables are watched."""

    def __init__(self) -> None:
        self._totals = ClaimTotals()
        self._patterns: set[str] = set()
        self._examined: set[_Key] = set()
        self._fingerprint: object = None
        self.text_reads = Pacer()
        self._text_error: ReadingError | None = None
        self._claims: dict[_Key, Claim] = {}
        self._notifying: dict[_Key, str] = {}

    async def read(
        self,
        session: Session,
        schema: str,
        databases: Mapping[int, str],
        claimed: Sequence[Claimed],
        may_read_texts: bool,
        version: int,
    ) -> Statements | None:
        """None where the extension is created but its library is not loaded."""
        self._totals.watch(claimed, version >= _MERGES_SCHEMAS_FROM)
        database_oids = {*databases, *(table.database_oid for table in self._totals.tables.values())}
        scope = {"schema": identifier(schema), "databases": oid_array(database_oids)}
        try:
            fingerprint, counters = await self._read_counters(session, scope)
        except ReadingError as error:
            if error.sqlstate == _NOT_PRELOADED:
                return None
            raise
        if new_patterns := {table.pattern for table in claimed} - self._patterns:
            self._patterns |= new_patterns
            self._examined.clear()
        if new_patterns or (may_read_texts and fingerprint != self._fingerprint):
            self._fingerprint = None
            await self._examine_new_statements(session, scope)
            self._fingerprint = fingerprint
            _, counters = await self._read_counters(session, scope)
        elif self._text_error:
            raise self._text_error.with_fix()
        return self._report(counters, databases)

    async def _read_counters(
        self, session: Session, scope: Mapping[str, str]
    ) -> tuple[object, dict[Entry, Usage]]:
        query = _COUNTERS.format(ids=_query_ids([*self._claims, *self._notifying]), **scope)
        rows = dict(await session.read(query, lambda *v: (v[:3], Usage(*v[3:]))))
        fingerprint = rows.pop((None, None, None))
        return fingerprint, {Entry(*key): usage for key, usage in rows.items()}

    async def _examine_new_statements(self, session: Session, scope: Mapping[str, str]) -> None:
        try:
            with self.text_reads.measuring(session):
                listed = set(await session.read(_LISTING.format(**scope), lambda *key: key))
                self._examined &= listed
                new = list(listed - self._examined)
                for start in range(0, len(new), _TEXTS_AT_ONCE):
                    query = _TEXTS.format(ids=_query_ids(new[start : start + _TEXTS_AT_ONCE]), **scope)
                    for key, text in await session.read(query, lambda *v: (v[:2], v[2])):
                        self._examine(key, text)
                        # Thousands of texts in one stretch would hold up the scrapes.
                        await asyncio.sleep(0)
        except ReadingError as error:
            if error.is_outage:
                raise
            # Kept until the next attempt, which may be polls away: the failure must not flap.
            self._text_error = error.with_fix(_ODD_BYTES_FIX if error.sqlstate in _ODD_BYTES else "")
            raise self._text_error.with_fix() from None
        self._text_error = None

    def _examine(self, key: _Key, text: str) -> None:
        self._examined.add(key)
        if claim := as_claim(text, self._patterns):
            self._claims[key] = claim
        if _is_notifying(text):
            self._notifying[key] = text[:500]

    def _report(self, counters: Mapping[Entry, Usage], databases: Mapping[int, str]) -> Statements:
        for evicted in {*self._claims, *self._notifying} - {entry.statement for entry in counters}:
            self._claims.pop(evicted, None)
            self._notifying.pop(evicted, None)
            self._examined.discard(evicted)
            self._fingerprint = None
        owners = {key: self._totals.table_of(key[0], claim) for key, claim in self._claims.items()}
        notifying = [
            NotifyingStatement(databases[entry.database_oid], text, usage.calls)
            for entry, usage in counters.items()
            if (text := self._notifying.get(entry.statement))
            and entry.database_oid in databases
            and not owners.get(entry.statement)
        ]
        notifying.sort(key=lambda statement: -statement.calls)
        return Statements(self._totals.advance(counters, owners), notifying[:20])


def _host(context: Context) -> CatalogState | None:
    """The extension shows all databases from any one in which it is created."""
    return next((state for state in context.every(CatalogState) if state.statements_schema), None)


def _claimed(context: Context) -> Iterator[Claimed]:
    oids = context.one(ServerFacts).database_oids
    stats = {table: its for found in context.every(DatabaseStats) for table, its in found.by_table.items()}
    for watched in context.every(WatchedTables):
        for layout in (queue.layout for queue in watched.found.queues if watched.datname in oids):
            if layout.claim:
                counted = (stats.get(table_id(watched.datname, tally.table)) for tally in layout.tallies)
                tables = {(r.schema, r.name) for its in counted if its for r in its.family}
                names = frozenset({(layout.table.schema, name) for name in layout.claim.names} or tables)
                table = table_id(watched.datname, layout.table)
                yield Claimed(table, oids[watched.datname], layout.claim.pattern, names)


async def _read(context: Context) -> Statements | None:
    facts, tracker, host = context.one(ServerFacts), context.remembered(_StatementTracker), _host(context)
    facts.require_all_sessions()
    if not host or not host.statements_schema:
        return None
    names = {facts.database_oids[name]: name for name in existing_databases(context)}
    may_read_texts = tracker.text_reads in context.due
    return await tracker.read(
        context.session, host.statements_schema, names, list(_claimed(context)), may_read_texts, facts.version
    )


COLLECTOR = Collector(
    "statements",
    Scope.SERVER,
    _read,
    gives=Statements,
    metrics=(CALLS, SECONDS),
    needs=(ServerFacts, CatalogState),
    uses=(WatchedTables, DatabaseStats),
    primary_only=True,
    pace=Pace(_TEXT_BUDGET, parts=lambda context: [context.remembered(_StatementTracker).text_reads]),
    connects_to=lambda context: host.datname if (host := _host(context)) else None,
)

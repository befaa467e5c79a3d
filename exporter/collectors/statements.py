"""The workers' real claims, and statements that notify, from pg_stat_statements."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exporter.collectors.catalog_state import CatalogState
from exporter.collectors.collector import Collector, Context, Pace, Scope
from exporter.collectors.metric import TABLE, Metric, MetricType, Sample, TableId
from exporter.collectors.pacing import Pacer
from exporter.collectors.server import ServerFacts, existing_databases
from exporter.collectors.sql_text import names_in, sends_notify, without_comments
from exporter.collectors.table_stats import DatabaseStats
from exporter.collectors.watched_tables import WatchedTables, table_id
from exporter.db.errors import ReadingError
from exporter.db.quoting import identifier, literal, oid_array
from exporter.db.session import Session

CALLS = Metric("claim_calls_total", "Claim statements that the workers ran.", TABLE, MetricType.COUNTER)
SECONDS = Metric("claim_seconds_total", "Time spent running them.", TABLE, MetricType.COUNTER)

_TEXT_BUDGET = 0.003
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

_TEXTS = """
SELECT dbid, queryid, min(left(query, 10000) COLLATE "C") FROM {schema}.pg_stat_statements(true)
WHERE dbid = ANY({databases}) AND queryid <> ALL('{{{ids}}}'::bigint[]) AND query ~* {words} GROUP BY 1, 2"""

_Key = tuple[int, int]


class Claimed(NamedTuple):
    """A table, and how the text of its claim is known."""

    table: TableId
    database_oid: int
    pattern: str
    names: frozenset[tuple[str, str]]


class Usage(NamedTuple):
    calls: int = 0
    seconds: float = 0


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


def claimed_table(query: str, candidates: Sequence[Claimed]) -> TableId | None:
    """None also where a name without a schema fits two tables."""
    code = without_comments(query)
    if not re.match(r"[\s(]*(select|with|update|delete)\b", code, re.I):
        return None
    names = names_in(code)
    fitting = [c for c in candidates if re.search(c.pattern, code, re.I)]
    named = [c for c in fitting if c.names & names]
    named = named or [c for c in fitting if any((None, name) in names for _, name in c.names)]
    return named[0].table if len(named) == 1 else None


class StatementsCollector:
    """Adds up changes, so that its counters survive evictions and resets."""

    def __init__(self) -> None:
        self._claimed: Sequence[Claimed] = ()
        self._examined: set[int] = set()
        self._fingerprint: object = None
        self.text_reads = Pacer()
        self._text_error: ReadingError | None = None
        self._tables: dict[_Key, TableId] = {}
        self._notifying: dict[_Key, str] = {}
        self._last: dict[tuple[int, int, int], Usage] = {}
        self._totals: dict[TableId, Usage] = {}

    async def read(
        self,
        session: Session,
        schema: str,
        databases: Mapping[int, str],
        claimed: Sequence[Claimed],
        may_read_texts: bool,
    ) -> Statements | None:
        """None where the extension is created but its library is not loaded."""
        scope = {"schema": identifier(schema), "databases": oid_array(databases)}
        try:
            fingerprint, counters = await self._read_counters(session, scope)
        except ReadingError as error:
            if error.sqlstate == _NOT_PRELOADED:
                return None
            raise
        if claimed != self._claimed:
            self._claimed, self._examined, self._tables, self._fingerprint = claimed, set(), {}, None
            await self._examine_new_statements(session, scope)
        elif may_read_texts and fingerprint != self._fingerprint:
            await self._examine_new_statements(session, scope)
        elif self._text_error:
            raise self._text_error.with_fix()
        else:
            return self._report(counters, databases)
        self._fingerprint = fingerprint
        return self._report((await self._read_counters(session, scope))[1], databases)

    async def _read_counters(
        self, session: Session, scope: Mapping[str, str]
    ) -> tuple[object, dict[tuple[int, int, int], Usage]]:
        ids = ",".join(str(query_id) for _, query_id in {*self._tables, *self._notifying})
        rows = await session.read(_COUNTERS.format(ids=ids, **scope), lambda *v: (v[:3], Usage(*v[3:])))
        counters = dict(rows)
        return counters.pop((None, None, None)), counters

    async def _examine_new_statements(self, session: Session, scope: Mapping[str, str]) -> None:
        words = {"notify", *(name for claimed in self._claimed for _, name in claimed.names)}
        pattern = "|".join(re.sub(r"[^0-9A-Za-z_]+", ".+", word) for word in words)
        if len(self._examined) > 10_000:
            self._examined.clear()
        query = _TEXTS.format(ids=",".join(map(str, self._examined)), words=literal(pattern), **scope)
        try:
            with self.text_reads.measuring(session):
                texts = await session.read(query, lambda *values: values)
        except ReadingError as error:
            if error.is_outage:
                raise
            # Kept until the next attempt, which may be polls away: the failure must not flap.
            self._text_error = error.with_fix(_ODD_BYTES_FIX if error.sqlstate in _ODD_BYTES else "")
            self._fingerprint = None
            raise self._text_error.with_fix() from None
        self._text_error = None
        for database_oid, query_id, text in texts:
            if table := claimed_table(text, [c for c in self._claimed if c.database_oid == database_oid]):
                self._tables[database_oid, query_id] = table
            elif sends_notify(text) and not re.match(r"\s*(create|alter)\b", without_comments(text), re.I):
                self._notifying[database_oid, query_id] = text[:500]
            else:
                self._examined.add(query_id)

    def _report(
        self, counters: dict[tuple[int, int, int], Usage], databases: Mapping[int, str]
    ) -> Statements:
        watched = {claimed.table for claimed in self._claimed}
        totals = {table: usage for table, usage in self._totals.items() if table in watched}
        notifying = []
        for key, now in counters.items():
            if table := self._tables.get(key[:2]):
                before = self._last.get(key, Usage())
                before = before if before.calls <= now.calls else Usage()
                total = totals.get(table, Usage())
                seconds = total.seconds + max(0, now.seconds - before.seconds)
                totals[table] = Usage(total.calls + now.calls - before.calls, seconds)
            elif text := self._notifying.get(key[:2]):
                notifying.append(NotifyingStatement(databases[key[0]], text, now.calls))
        present = {key[:2] for key in counters}
        self._tables = {key: table for key, table in self._tables.items() if key in present}
        self._notifying = {key: text for key, text in self._notifying.items() if key in present}
        self._last, self._totals = counters, totals
        return Statements(totals, sorted(notifying, key=lambda statement: -statement.calls)[:20])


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
    facts, tracker, host = context.one(ServerFacts), context.remembered(StatementsCollector), _host(context)
    facts.require_all_sessions()
    if not host or not host.statements_schema:
        return None
    names = {facts.database_oids[name]: name for name in existing_databases(context)}
    may_read_texts = tracker.text_reads in context.due
    return await tracker.read(
        context.session, host.statements_schema, names, list(_claimed(context)), may_read_texts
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
    pace=Pace(_TEXT_BUDGET, parts=lambda context: [context.remembered(StatementsCollector).text_reads]),
    connects_to=lambda context: host.datname if (host := _host(context)) else None,
)

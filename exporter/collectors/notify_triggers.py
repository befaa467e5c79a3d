"""Enabled triggers that reach NOTIFY, directly or through the functions that they call."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exporter.collectors.catalog_state import CatalogState
from exporter.collectors.collector import Collector, Context, Pace, Scope
from exporter.collectors.metric import TABLE, Metric, Sample, TableId
from exporter.collectors.server import ServerFacts
from exporter.collectors.sql_text import names_in, sends_notify, without_comments
from exporter.collectors.watched_tables import SEARCH_BUDGET, WatchedTables, table_id
from exporter.db.quoting import name_array, oid_array, qualified
from exporter.db.session import Session

TRIGGERS = Metric("notify_triggers", "Enabled triggers on the table that reach NOTIFY.", TABLE)

_MAX_CALL_DEPTH = 16
_MAX_TRIGGERS = 1000
_PG_NOTIFY_OID = 3036
_TCN_TRIGGER = "triggered_change_notification"

_ENABLED = "NOT t.tgisinternal AND t.tgparentid = 0 AND t.tgenabled IN ('O', 'A')"
_TRIGGER_FUNCTIONS = f"SELECT DISTINCT tgfoid FROM pg_trigger t WHERE {_ENABLED}"

# A BEGIN ATOMIC body is stored parsed; printing it would lock the tables that it names.
_FUNCTIONS = """
SELECT p.oid, n.nspname, p.proname, p.prosrc, {parsed_body}
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
WHERE p.oid >= 16384 AND (p.oid = ANY({oids}) OR p.proname = ANY({names}))"""

_TRIGGERS = f"""
WITH RECURSIVE found(name, function, relation) AS (
  SELECT tgname, tgfoid, tgrelid FROM pg_trigger t WHERE {_ENABLED} AND tgfoid = ANY({{oids}})
  UNION
  SELECT f.name, f.function, i.inhparent FROM found f JOIN pg_inherits i ON i.inhrelid = f.relation
  WHERE (SELECT relispartition FROM pg_class WHERE oid = f.relation)
)
SELECT n.nspname, c.relname, f.name, f.function
FROM found f JOIN pg_class c ON c.oid = f.relation JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE NOT c.relispartition AND c.relpersistence <> 't' ORDER BY 1, 2, 3 LIMIT {_MAX_TRIGGERS}"""


class _Function:
    def __init__(self, oid: int, schema: str, name: str, source: str, parsed_body: str | None) -> None:
        self.oid, self.schema, self.name = oid, schema, name
        self.called_names = names_in(without_comments(source), only_calls=True)
        self.called_oids = {int(oid) for oid in re.findall(r":funcid (\d+)", parsed_body or "")}
        self.notifies = sends_notify(source) or source == _TCN_TRIGGER or _PG_NOTIFY_OID in self.called_oids

    def calls(self, other: "_Function") -> bool:
        names = {(None, other.name), (other.schema, other.name)}
        return other.oid in self.called_oids or not names.isdisjoint(self.called_names)


class NotifyingTrigger(NamedTuple):
    table: TableId
    name: str
    chain: tuple[str, ...]
    """From the trigger's function to the one that notifies."""


@dataclass(frozen=True)
class NotifyTriggers:
    triggers: Sequence[NotifyingTrigger]
    watched: Sequence[TableId]

    def samples(self) -> Iterator[Sample]:
        counts = Counter(dict.fromkeys(self.watched, 0))
        counts.update(trigger.table for trigger in self.triggers)
        for table, count in counts.items():
            yield TRIGGERS.of(count, *table)


async def _read(context: Context) -> NotifyTriggers:
    session, datname, version = context.session, context.datname, context.one(ServerFacts).version
    watched = [table_id(datname, table) for found in context.every(WatchedTables) for table in found.tables]
    chains = _chains_to_notify(await _reachable_functions(session, version))
    triggers = []
    if chains:
        triggers = await session.read(
            _TRIGGERS.format(oids=oid_array(chains)),
            lambda schema, table, name, oid: NotifyingTrigger(
                TableId(datname, schema, table), name, chains[oid]
            ),
        )
    return NotifyTriggers(triggers, watched)


async def _reachable_functions(session: Session, version: int) -> Mapping[int, _Function]:
    functions: dict[int, _Function] = {}
    oids, names = set(await session.read(_TRIGGER_FUNCTIONS, int)), set[str]()
    asked: set[str] = set()
    parsed_body = "p.prosqlbody" if version >= 140000 else "NULL"
    for _ in range(_MAX_CALL_DEPTH):
        if not oids and not names:
            break
        query = _FUNCTIONS.format(parsed_body=parsed_body, oids=oid_array(oids), names=name_array(names))
        found = [f for f in await session.read(query, _Function) if f.oid not in functions]
        functions |= {function.oid: function for function in found}
        asked |= names
        oids = {oid for function in found for oid in function.called_oids} - functions.keys()
        names = {name for function in found for _, name in function.called_names} - asked
    return functions


def _chains_to_notify(functions: Mapping[int, _Function]) -> dict[int, tuple[str, ...]]:
    """Walks back from the notifying functions to their callers, shortest chain first."""
    reached = [function for function in functions.values() if function.notifies]
    chains: dict[int, tuple[str, ...]] = {f.oid: (qualified(f.schema, f.name),) for f in reached}
    for callee in reached:
        for caller in functions.values():
            if caller.oid not in chains and caller.calls(callee):
                chains[caller.oid] = (qualified(caller.schema, caller.name), *chains[callee.oid])
                reached.append(caller)
    return chains


COLLECTOR = Collector(
    "notify_triggers",
    Scope.DATABASE,
    _read,
    gives=NotifyTriggers,
    metrics=(TRIGGERS,),
    needs=(ServerFacts, CatalogState),
    uses=(WatchedTables,),
    primary_only=True,
    pace=Pace(SEARCH_BUDGET, on_change_of=lambda c: (c.one(CatalogState), c.maybe(WatchedTables))),
)

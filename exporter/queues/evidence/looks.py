"""A bounded look at the status values, attempts and times in use. It fetches no payload and no error text."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from exporter.db.quoting import identifier, literal, name_array
from exporter.db.session import Session
from exporter.queues.catalog import Table
from exporter.queues.evidence.definitions import Standing, in_batches
from exporter.queues.evidence.facts import OTHER_TEXT, Habits, Seen
from exporter.queues.evidence.habits import habits_in
from exporter.queues.evidence.roles import EPOCH, Roles, is_time
from exporter.queues.evidence.sample import Group, statuses_in
from exporter.queues.evidence.sql import is_set
from exporter.queues.evidence.usage import error_column, last_attempt, likely_added, odd_times

# A run of hex digits is an id or a token, which is not ours to print.
_NOT_IN_A_WORD = r"(?![A-Za-z0-9_ .:-])[\x01-\x7f]|[0-9A-Fa-f]{8}"
# A pattern that counts to 40 itself takes longer than all the rest of a look.
_IS_A_WORD = f"(length(value) <= 40 AND value !~ {literal(_NOT_IN_A_WORD)})"
_PAGES = 64
_MOST_ROWS = 20_000
_MOST_VALUES = 30
_MOST_GROUPS = 500
_MOST_TIMES = 10
# The size of a time since 1970 tells its unit.
_IS_LATER = (
    "{0} > date_part('epoch', now()) * CASE WHEN {0} > 1e14 THEN 1e6 WHEN {0} > 1e11 THEN 1e3 ELSE 1 END"
)
_SIZE = "pg_relation_size({oid}) / current_setting('block_size')::int"
_FAMILY_SIZE = (
    "(SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree({oid})) / current_setting('block_size')::int"
)

_COMMON_VALUES = f"""
SELECT schemaname, tablename, attname, to_json(ARRAY(
  SELECT value FROM unnest(most_common_vals::text::text[]) value
  WHERE {{is_a_word}} LIMIT {_MOST_VALUES}))::text
FROM pg_stats WHERE schemaname = ANY({{schemas}}) AND tablename = ANY({{tables}}) AND attname = ANY({{columns}})
  AND (schemaname, tablename, attname) IN ({{wanted}}) AND most_common_vals IS NOT NULL"""


class Look(NamedTuple):
    seen: list[Seen]
    habits: Habits


class Subject(NamedTuple):
    table: Table
    """With only the columns that our role may read."""
    roles: Roles
    standing: Standing

    @property
    def times(self) -> list[str]:
        return [name for name, column in self.table.columns.items() if is_time(name, column)][:_MOST_TIMES]

    @property
    def can_show_anything(self) -> bool:
        return bool(self.roles.status or self.roles.attempts or self.times)

    def group(self, *values: Any) -> Group:
        *plain, tenses = values
        named = list(zip(self.times, tenses, strict=True))
        return Group(*plain)._replace(
            set_times=tuple(name for name, tense in named if tense != "-"),
            later_times=tuple(name for name, tense in named if tense == "+"),
        )

    def summed_up(self, groups: Sequence[Group]) -> Look:
        habits = habits_in(groups, odd_times(self.table, self.roles))
        return Look(statuses_in(groups, habits.stops_at) if self.roles.status else [], habits)

    @property
    def epochs(self) -> list[str]:
        times = (self.roles.created, *self.roles.due, self.roles.done)
        return [name for name in times if name and self.table.columns[name].type in EPOCH]

    @property
    def is_large(self) -> bool:
        return self.standing.is_partitioned or self.standing.pages > _PAGES


def _latest(table: Table, *names: str | None) -> str:
    """As a number, in the columns' own unit."""
    numbers = (
        identifier(name)
        if table.columns[name].type in EPOCH
        else f"date_part('epoch', {identifier(name)}::timestamptz)"
        for name in names
        if name
    )
    return f"greatest({', '.join(numbers) or 'NULL'})::float8"


def _tense(table: Table, time: str) -> str:
    name = identifier(time)
    is_later = _IS_LATER.format(name) if table.columns[time].type in EPOCH else f"{name} > now()"
    return f"CASE WHEN {is_later} THEN '+' WHEN {is_set(table, time)} THEN '.' ELSE '-' END"


def _query(subject: Subject, has_tid_ranges: bool) -> str:
    table, roles = subject.table, subject.roles
    taken = roles.taken or roles.lease or roles.started
    marks = (roles.done or roles.done_flag, roles.failed, taken, error_column(table), roles.done_flag)
    attempts, limit = (
        identifier(name) if name else "NULL::int" for name in (roles.attempts, roles.most_attempts)
    )
    columns = [
        f'left({identifier(roles.status)}::text, 41) COLLATE "C"' if roles.status else "NULL::text",
        f"least(greatest({attempts}, 0), 99)::int8",
        *(f"({is_set(table, mark)}) IS TRUE" if mark else "false" for mark in marks),
        f"{attempts} >= greatest({limit}, 1) AND {limit} IS NOT NULL",
        _latest(table, *(roles.due or [roles.started])),
        f"coalesce({_latest(table, *roles.due)}, {_latest(table, roles.created or likely_added(table, roles))})",
        _latest(table, *subject.epochs),
        _latest(table, last_attempt(table) or roles.touched),
        " || ".join(["''::text", *(_tense(table, name) for name in subject.times)]),
    ]
    rows = f"SELECT {', '.join(columns)} FROM {table.sql}"
    size = (_FAMILY_SIZE if subject.standing.is_partitioned else _SIZE).format(oid=table.oid)
    parts = [f"{rows} TABLESAMPLE SYSTEM (100.0 * {_PAGES} / greatest({size}, {_PAGES}))"]
    if subject.is_large and has_tid_ranges and not subject.standing.is_partitioned:
        # Among millions of finished jobs a sample misses the few that wait, which are mostly at the end.
        parts.append(f"{rows} WHERE ctid >= (SELECT format('(%s,0)', greatest({size} - {_PAGES}, 0))::tid)")
    word = f"CASE WHEN NOT {_IS_A_WORD} THEN {literal(OTHER_TEXT)} ELSE value END"
    looked_at = " UNION ALL ".join(f"({part} LIMIT {_MOST_ROWS})" for part in parts)
    return (
        f"(SELECT {table.oid}::oid, {word}, attempts, done, failed, taken, erred, flag, spent IS TRUE, count(*),"
        f" max(due), max(since), max(epoch), date_part('epoch', now()), min(since), max(touched), tenses"
        f" FROM ({looked_at})"
        f" r(value, attempts, done, failed, taken, erred, flag, spent, due, since, epoch, touched, tenses)"
        f" GROUP BY 2, 3, 4, 5, 6, 7, 8, 9, tenses, {_IS_LATER.format('due')} ORDER BY 3, 2 LIMIT {_MOST_GROUPS})"
    )


async def _common_values(session: Session, subjects: Sequence[Subject]) -> Iterator[tuple[int, str]]:
    oids = {(s.table.schema, s.table.name, s.roles.status): s.table.oid for s in subjects if s.roles.status}
    if not oids:
        return iter(())
    schemas, tables, columns = (name_array(set(names)) for names in zip(*oids, strict=True))
    wanted = ", ".join(f"({', '.join(map(literal, place))})" for place in oids)
    query = _COMMON_VALUES.format(
        schemas=schemas, tables=tables, columns=columns, wanted=wanted, is_a_word=_IS_A_WORD
    )
    rows = await session.read(query, lambda *values: values)
    return ((oids[row[:3]], value.rstrip()) for row in rows for value in json.loads(row[3]))


async def look_at(session: Session, subjects: Sequence[Subject]) -> dict[int, Look]:
    """A table that is locked or refuses is left out."""
    has_tid_ranges = any(subject.is_large for subject in subjects) and bool(
        await session.read("SELECT 1 WHERE current_setting('server_version_num')::int >= 140000", int)
    )

    by_oid = {subject.table.oid: subject for subject in subjects}

    async def read(batch: Sequence[Subject]) -> list[tuple[int, Group]]:
        query = " UNION ALL ".join(_query(subject, has_tid_ranges) for subject in batch)
        rows = await session.read_table(
            f"SET LOCAL lock_timeout = 1; {query}",
            lambda oid, *values: (oid, by_oid[oid].group(*values)),
            prefer_index=has_tid_ranges,
        )
        sampled = {(oid, group.value) for oid, group in rows}
        common = await _common_values(session, [subject for subject in batch if subject.is_large])
        return rows + [(oid, Group(value)) for oid, value in common if (oid, value) not in sampled]

    done, rows = await in_batches(subjects, read)
    groups: dict[int, list[Group]] = {subject.table.oid: [] for subject in done}
    for oid, group in rows:
        groups[oid].append(group)
    return {oid: by_oid[oid].summed_up(its) for oid, its in groups.items()}

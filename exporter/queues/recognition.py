"""Decides which of a database's tables are queues, from the catalog and the config."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from exporter.config.model import QueueEntry
from exporter.config.patterns import TablePattern
from exporter.db.errors import ReadingError, Reason
from exporter.db.session import Session
from exporter.queues import catalog
from exporter.queues.catalog import Table
from exporter.queues.evidence.finding import Finding, Outcome
from exporter.queues.evidence.investigator import Investigator
from exporter.queues.evidence.shapes import reference_kind
from exporter.queues.evidence.words import holds_dead_letters, is_a_copy
from exporter.queues.layout import Layout, UnknownLayout
from exporter.queues.libraries import HARMLESS_FUNCTIONS
from exporter.queues.library_tables import (
    awaiting_a_grant,
    libraries_like,
    library_layout,
    renamed,
    spoken_for,
)


@dataclass(frozen=True)
class QueueTable:
    layout: Layout
    entry: QueueEntry
    is_configured: bool


@dataclass(frozen=True)
class Unreadable:
    """A table that is listed in the config, or looks like a queue, but cannot be counted."""

    schema: str
    name: str
    error: ReadingError
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class LikelyQueue:
    """A table that looks like a queue, but is not watched until the config lists it."""

    schema: str
    name: str
    why: str


@dataclass(frozen=True)
class Found:
    queues: tuple[QueueTable, ...]
    unreadable: tuple[Unreadable, ...]
    matched_patterns: frozenset[TablePattern] = frozenset()
    candidates: tuple[LikelyQueue, ...] = ()
    findings: Mapping[int, Finding] = field(default_factory=dict, hash=False)
    """By oid, for the tables that are not watched as a library's."""


async def find_queues(
    session: Session,
    entries: Sequence[QueueEntry],
    discover: bool,
    investigator: Investigator | None = None,
    watched_before: Collection[tuple[str, str]] = (),
) -> Found:
    """Given the same investigator again, it reads only what has changed."""
    investigator = investigator or Investigator()
    names = [entry.table for entry in entries if not entry.pattern]
    names += (name for entry in entries for name in entry.other_tables)
    patterns = [entry.pattern for entry in entries if entry.pattern]
    tables = await catalog.tables_named(session, names, patterns, HARMLESS_FUNCTIONS) if entries else []
    if discover:
        tables = list(
            {table.oid: table for table in (*tables, *await investigator.suspects(session))}.values()
        )
        tables.sort(key=lambda table: (table.schema, table.name))
    neighbours = await _neighbours(session, tables, set(names))
    configured, matched, unreadable = _configured(entries, tables)

    queues: list[QueueTable] = []
    others: dict[Table, QueueEntry | None] = {}
    ungranted: list[LikelyQueue] = []
    for table in tables:
        listed = configured.get(table)
        entry = listed or QueueEntry(table.schema, table.name)
        if entry.ignore or not (listed or (discover and not table.is_partition)):
            continue
        is_expected = listed or investigator.assumes_grants or (table.schema, table.name) in watched_before
        if not is_expected and (library := awaiting_a_grant(table, neighbours[table.schema])):
            why = f"it is the job table of {library}, and the role may not read it"
            ungranted.append(LikelyQueue(table.schema, table.name, why))
            continue
        try:
            if layout := library_layout(table, entry, bool(listed), neighbours[table.schema]):
                queues.append(_trusted(QueueTable(layout, entry, bool(listed))))
            else:
                others[table] = listed
        except UnknownLayout as difference:
            unreadable.append(Unreadable(table.schema, table.name, _unknown(str(difference)), entry.labels))
        except ReadingError as error:
            unreadable.append(Unreadable(table.schema, table.name, error.with_fix(), entry.labels))

    copies = {
        table: copy
        for table, listed in others.items()
        if not listed and (copy := renamed(table, neighbours[table.schema]))
    }
    is_spoken_for = spoken_for([queue.layout for queue in queues], configured)
    suspects = {
        t: e for t, e in others.items() if e or reference_kind(t) or not (t in copies or is_spoken_for(t))
    }
    findings = {table.oid: copy for table, copy in copies.items()}
    findings |= await investigator.findings(session, suspects, neighbours)
    for finding in findings.values():
        table = finding.table
        try:
            if finding.outcome is Outcome.UNKNOWN:
                raise _unknown(finding.why)
            if finding.outcome is Outcome.WATCHED and finding.layout:
                queues.append(_trusted(QueueTable(finding.layout, finding.entry, table in configured)))
        except ReadingError as error:
            unreadable.append(Unreadable(table.schema, table.name, error.with_fix(), finding.entry.labels))
    queues.sort(key=lambda queue: (queue.layout.table.schema, queue.layout.table.name))
    likely = (
        LikelyQueue(finding.table.schema, finding.table.name, finding.why.partition("; ")[0])
        for finding in findings.values()
        if finding.outcome is Outcome.CANDIDATE and not is_a_copy(finding.table.name)
    )
    return Found(tuple(queues), tuple(unreadable), frozenset(matched), (*ungranted, *likely), findings)


def _configured(
    entries: Sequence[QueueEntry], tables: list[Table]
) -> tuple[dict[Table, QueueEntry], set[TablePattern], list[Unreadable]]:
    configured: dict[Table, QueueEntry] = {}
    matched: set[TablePattern] = set()
    missing: list[Unreadable] = []
    for entry in entries:
        try:
            if entry.pattern:
                for table in _matching(entry.pattern, tables):
                    configured.setdefault(table, entry)
                matched.add(entry.pattern)
            else:
                configured[_resolve(entry, tables)] = entry
        except ReadingError as error:
            is_absent = entry.may_be_absent and (entry.pattern or not _named(entry, tables))
            if not entry.ignore and not is_absent:
                missing.append(
                    Unreadable(entry.schema or "public", entry.table, error.with_fix(), entry.labels)
                )
    return configured, matched, missing


async def _neighbours(session: Session, tables: list[Table], named: set[str]) -> dict[str, dict[str, Table]]:
    owners = [(table, lib) for table in tables for lib in libraries_like(table) if lib.companions]
    endings = {ending for _, library in owners for ending in library.companions}
    owned = [table for table, _ in owners]
    companions = await catalog.tables_beside(session, owned, endings, HARMLESS_FUNCTIONS) if owners else []
    by_schema: dict[str, dict[str, Table]] = defaultdict(dict)
    # A mere suspect may be unlogged, which a library must not be given on a standby.
    known = (
        table
        for table in tables
        if table.name in named or holds_dead_letters(table.name) or libraries_like(table)
    )
    for table in (*known, *companions):
        by_schema[table.schema][table.name] = table
    return by_schema


def _matching(pattern: TablePattern, tables: list[Table]) -> list[Table]:
    matching = [t for t in tables if not t.is_partition and pattern.matches(t.schema, t.name)]
    if not matching:
        raise ReadingError(
            Reason.MISSING,
            "no table matches this pattern",
            "Correct `table` and `database` in the config. A pattern matches no view and no partition.",
        )
    return matching


def _named(entry: QueueEntry, tables: list[Table]) -> list[Table]:
    return [table for table in tables if table.name == entry.table and entry.schema in (None, table.schema)]


def _resolve(entry: QueueEntry, tables: list[Table]) -> Table:
    """A name with no schema means public's table, else the only one of that name."""
    named = _named(entry, tables)
    named = [table for table in named if table.schema == "public"] or named
    if not named:
        raise ReadingError(
            Reason.MISSING,
            "no such table",
            "Create it, or correct `table` and `database` in the config. A view cannot be watched.",
        )
    if len(named) > 1:
        spellings = ", ".join(table.sql for table in named[:5])
        raise ReadingError(Reason.MISSING, f"could be any of {spellings}", "Add its schema in the config.")
    return named[0]


def _unknown(difference: str) -> ReadingError:
    fix = "Describe it under `queues` in the config with `pending` and `due_at`, or set `ignore: true`."
    return ReadingError(Reason.UNKNOWN_LAYOUT, difference, fix)


def _trusted(queue: QueueTable) -> QueueTable:
    # Anyone who may create a table can give it a name that a pattern matches.
    is_vouched_for = queue.is_configured and not queue.entry.pattern
    if not is_vouched_for and any(read.runs_user_code for read in queue.layout.all_tables):
        raise ReadingError(
            Reason.UNTRUSTED_CODE,
            "reading it could run its owner's code as the monitor, by a cast, an index or a foreign partition",
            "If you trust its owner, list it under `queues` in the config by its exact name;"
            " else list it with `ignore: true`.",
        )
    return queue

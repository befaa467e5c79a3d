"""Gathers the evidence for one database, and remembers it so that the next search has little to do."""

import asyncio
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from exporter.config.model import QueueEntry
from exporter.db.session import Session
from exporter.queues import catalog
from exporter.queues.catalog import Table
from exporter.queues.evidence import definitions, shapes, signs
from exporter.queues.evidence.conditions import Test
from exporter.queues.evidence.dead_letters import dead_letter_tables
from exporter.queues.evidence.definitions import Claims, Hinted, Standing
from exporter.queues.evidence.facts import Facts
from exporter.queues.evidence.finding import Case, Finding, Outcome
from exporter.queues.evidence.judgement import judge
from exporter.queues.evidence.learning import with_definitions, with_look
from exporter.queues.evidence.looks import Subject, look_at
from exporter.queues.evidence.roles import roles_of
from exporter.queues.evidence.usage import roles_by_use
from exporter.queues.evidence.watching import readable_part
from exporter.queues.evidence.words import holds_dead_letters, name_weight
from exporter.queues.layout import Neighbours
from exporter.queues.libraries import HARMLESS_FUNCTIONS, LIBRARIES
from exporter.queues.library_tables import libraries_like

_FORGET_AFTER = 900
_SHAPES_AT_ONCE = 1000
_LOOKS_AT_ONCE = 100
_FEWEST_DELETED = 20
_SETTLED_WAITS_LONGER = 10


@dataclass(slots=True)
class _File:
    facts: Facts = field(default_factory=Facts)
    version: str | None = None
    looked_at: float = -math.inf
    looked_for: object = None
    settled_as: object = None
    """Its shape, if it is large, and so costly to look at, and the last look showed nothing new."""
    case: Case | None = None
    finding: Finding | None = None


@dataclass
class Investigator:
    assumes_grants: bool = False
    """Judge as if the role had been given the grants that `discover` prints."""
    may_look: bool = True
    looks_apart: float = 0
    """The least time between two looks at one table's rows."""
    setbacks: int = 0
    """Rises with each search in which a lock kept a new table's evidence from us."""
    _files: dict[int, _File] = field(default_factory=dict)
    _dismissed: set[int] = field(default_factory=set)
    _hints: dict[int, int] = field(default_factory=dict)
    _claims: Claims = field(default_factory=dict)
    _forget_at: float = -math.inf

    async def suspects(self, session: Session) -> list[Table]:
        """Tables that may be a library's, a hand-made queue, or its dead letters."""
        if time.monotonic() > self._forget_at:
            # A renamed column shows in nothing cheaper, and the statements' texts are read from disk.
            self._dismissed.clear()
            self._claims = await definitions.claims(session)
            self._forget_at = time.monotonic() + _FORGET_AFTER
        markers = {columns[0] for library in LIBRARIES for columns in library.fingerprints}
        hinted = await definitions.hinted(session, markers, {name[-1] for name in self._claims})
        new: list[Hinted] = [each for each in hinted if hash(each) not in self._dismissed]
        kept: list[Table] = []
        self._hints = {}
        for start in range(0, len(new), _SHAPES_AT_ONCE):
            batch = {each.oid: each for each in new[start : start + _SHAPES_AT_ONCE]}
            for table in await catalog.shapes(session, list(batch), HARMLESS_FUNCTIONS):
                if table.oid in self._files or self._is_suspect(table):
                    kept.append(table)
                    self._hints[table.oid] = hash(batch[table.oid])
                else:
                    self._dismissed.add(hash(batch[table.oid]))
                await asyncio.sleep(0)
        return kept

    def _claim(self, table: Table) -> tuple[Test, ...] | None:
        return self._claims.get((table.schema, table.name), self._claims.get((table.name,)))

    def _is_suspect(self, table: Table) -> bool:
        if _is_always_kept(table) or self._claim(table) is not None:
            return True
        roles = roles_of(table.name, table.columns)
        weight = sum(sign.weight for sign in signs.signs_in_columns(table, roles))
        has_marks = roles.status or roles.done or roles.done_flag or roles.started
        may_show_more = has_marks or table.persistence == "unlogged"
        may_have_a_life = roles.status and (name_weight(table.name) or (roles.started and roles.done))
        return bool(may_have_a_life) or weight + bool(may_show_more) >= signs.ENOUGH - 1

    async def findings(
        self,
        session: Session,
        tables: Mapping[Table, QueueEntry | None],
        neighbours: Mapping[str, Neighbours],
    ) -> dict[int, Finding]:
        """Each table comes with its entry in the config, if it has one."""
        self._files = {table.oid: self._files.get(table.oid) or _File() for table in tables}
        standings = {each.oid: each for each in await definitions.standings(session, self._files)}
        await self._gather(session, {t: e for t, e in tables.items() if t.oid in standings}, standings)
        dead_letters = dead_letter_tables(tables, neighbours)
        for table, listed in tables.items():
            file = self._files[table.oid]
            was_adopted = bool(
                file.finding
                and file.finding.outcome is Outcome.WATCHED
                and file.case
                and not file.case.listed
            )
            case = Case(table, file.facts, listed, dead_letters.get(table.oid), False, self.assumes_grants)
            # The layout holds the shapes of the entry's other tables, which may have changed.
            if case != file.case or case.dead_letters or (listed and listed.other_tables):
                file.case = case
                file.finding = judge(replace(case, was_adopted=was_adopted), neighbours[table.schema])
                await asyncio.sleep(0)
            is_judged = file.version is not None and (file.looked_at > 0 or not self.may_look)
            if is_judged and not file.finding and not _is_always_kept(table) and table.oid in self._hints:
                self._dismissed.add(self._hints[table.oid])
        return {oid: file.finding for oid, file in self._files.items() if file.finding}

    async def _gather(
        self, session: Session, tables: Mapping[Table, QueueEntry | None], standings: Mapping[int, Standing]
    ) -> None:
        for table in tables:
            file, standing = self._files[table.oid], standings[table.oid]
            file.facts = replace(
                file.facts,
                claim=self._claim(table) if file.facts.claim is None else file.facts.claim,
                is_emptied=standing.deleted >= max(_FEWEST_DELETED, standing.inserted / 2),
                is_published=standing.is_published,
                may_be_streamed=standing.may_be_streamed,
                is_open=standing.is_open,
            )
        changed = [oid for oid, standing in standings.items() if standing.version != self._files[oid].version]
        due = self._due_for_a_look(tables, standings)
        if not changed and not due:
            return
        shut = await definitions.shut_tables(session)
        defined = await definitions.definitions(session, [oid for oid in changed if oid not in shut])
        for oid, rows in defined.items():
            self._files[oid].facts = with_definitions(self._files[oid].facts, rows)
            self._files[oid].version = standings[oid].version
        subjects = []
        for table in (table for table in due if table.oid not in shut):
            file = self._files[table.oid]
            readable = readable_part(table)
            subject = Subject(readable, roles_by_use(readable, file.facts), standings[table.oid])
            file.looked_at, file.looked_for = time.monotonic(), _reason_to_look(table, subject.standing)
            if subject.can_show_anything:
                subjects.append(subject)
            await asyncio.sleep(0)
        looks = await look_at(session, subjects)
        for subject in subjects:
            file = self._files[subject.table.oid]
            if subject.table.oid in looks:
                facts = with_look(file.facts, looks[subject.table.oid])
                is_settled = subject.is_large and facts == file.facts
                file.facts = facts
                file.settled_as = _shape(subject.table, subject.standing) if is_settled else None
            else:
                file.looked_for = None
        self.setbacks += any(self._files[oid].version is None for oid in shut & standings.keys())

    def _due_for_a_look(
        self, tables: Mapping[Table, QueueEntry | None], standings: Mapping[int, Standing]
    ) -> Sequence[Table]:
        """Those that were written to since their last look, and of these the ones that have waited longest."""
        due = []
        for table, listed in tables.items() if self.may_look else ():
            file, standing = self._files[table.oid], standings[table.oid]
            is_trusted = not table.runs_user_code or (listed and not listed.pattern)
            is_stale = standing.writes is None or file.looked_for != _reason_to_look(table, standing)
            is_settled = file.settled_as == _shape(table, standing)
            wait = self.looks_apart * (_SETTLED_WAITS_LONGER if is_settled else 1)
            has_waited = time.monotonic() - file.looked_at >= wait or file.facts.seen is None
            if is_trusted and standing.is_open and is_stale and has_waited:
                due.append(table)
        due.sort(key=lambda table: self._files[table.oid].looked_at)
        # Without a default, only its rows can show that a table does not call its waiting jobs 'pending'.
        urgent = (
            t for t in due[_LOOKS_AT_ONCE:] if self._files[t.oid].looked_at < 0 and not _has_default_status(t)
        )
        return due if self.assumes_grants else [*due[:_LOOKS_AT_ONCE], *urgent]


def _is_always_kept(table: Table) -> bool:
    return bool(libraries_like(table) or shapes.reference_kind(table) or holds_dead_letters(table.name))


def _has_default_status(table: Table) -> bool:
    return table.has("status") and table.columns["status"].default is not None


def _reason_to_look(table: Table, standing: Standing) -> object:
    return standing.writes, _shape(table, standing)


def _shape(table: Table, standing: Standing) -> object:
    return standing.version, sum(column.is_granted for column in table.columns.values())

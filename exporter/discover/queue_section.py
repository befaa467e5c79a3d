"""The report's `queues` list for one database: each entry, and above it why it is there."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from exporter.config.model import QueueEntry
from exporter.db.errors import ReadingError, Reason
from exporter.db.quoting import identifier, qualified
from exporter.discover.guesses import Candidate
from exporter.discover.spelling import comment, entry_lines
from exporter.discover.survey import Survey
from exporter.queues.layout import State
from exporter.queues.libraries import LIBRARIES
from exporter.queues.recognition import QueueTable

_INDENT = "  "


def _why(queue: QueueTable) -> str:
    layout = queue.layout
    if library := next((library for library in LIBRARIES if library.name == layout.kind), None):
        columns = next(columns for columns in library.fingerprints if layout.table.has(*columns))
        why = f"The job table of {library.name}, known by its columns {', '.join(columns)}."
    elif queue.is_configured:
        why = "Listed in your config."
    else:
        what = "outbox" if layout.kind == "outbox" else "job queue"
        why = f"It has the columns of a plain {what}. Check that this means ready: {layout.tallies[0].where}."
    counted = {tally.state for tally in layout.tallies} | ({State.BLOCKED} if layout.paused else set())
    why += f" Counts {', '.join(state for state in State if state in counted)}."
    if layout.side_tables:
        why += f" Also watches the vacuuming of {', '.join(identifier(t.name) for t in layout.side_tables)}."
    return why


def _obstacle(error: ReadingError) -> str:
    is_a_grant = error.reason in (Reason.PERMISSION, Reason.ROW_SECURITY)
    return f"CANNOT BE READ YET: {error.message}. {'Run the SQL below.' if is_a_grant else error.fix}"


def _candidate(candidate: Candidate, database: str | None) -> list[str]:
    if not candidate.entry:
        return comment(f"NOT WATCHED: {candidate.table.sql}. {candidate.why}", _INDENT)
    text = f"CANDIDATE: {candidate.why}"
    if candidate.table.runs_user_code:
        text += " Reading it could run its owner's code as the monitor: list it only if you trust its owner."
    entry = replace(candidate.entry, database=database)
    return comment(text, _INDENT) + entry_lines(entry, commented_out=True)


def shared_blocks(entries: Sequence[QueueEntry], surveys: Sequence[Survey]) -> Iterator[list[str]]:
    """Entries that stand for many tables, once each and in the file's order, which decides among patterns."""
    roaming = {entry.place for survey in surveys for entry in survey.entries if entry.may_be_absent}
    matched = {pattern for survey in surveys for pattern in survey.found.matched_patterns}
    for entry in entries:
        if entry.pattern or entry.place in roaming:
            note = " It matches no table." if entry.pattern and entry.pattern not in matched else ""
            yield comment(f"From your config.{note}", _INDENT) + entry_lines(entry)


def queue_blocks(survey: Survey, names_database: bool) -> Iterator[list[str]]:
    database = survey.database if names_database else None
    # The operator's entries are kept, whether or not they could be read. The later of two wins, as in a poll.
    unwritten = {(entry.schema, entry.table): entry for entry in survey.entries if not entry.pattern}
    patterns = {(entry.schema, entry.table) for entry in survey.entries if entry.pattern}
    if survey.error:
        text = f"NOT SEARCHED: database {identifier(survey.database)}: {survey.error.message}. {survey.error.fix}"
        yield comment(text, _INDENT)
    for queue in survey.found.queues:
        table = queue.layout.table
        lines = comment(_why(queue), _INDENT)
        if error := survey.obstacles.get(table):
            lines += comment(_obstacle(error), _INDENT)
        if queue.entry.pattern:
            where = f" in database {identifier(database)}" if database else ""
            yield comment(f"{table.sql}{where} is watched through {queue.entry.pattern}.", _INDENT) + lines
            continue
        unwritten.pop((queue.entry.schema, queue.entry.table), None)
        unwritten.pop((table.schema, table.name), None)
        entry = replace(queue.entry, schema=table.schema, database=database, kind=queue.layout.kind)
        yield lines + entry_lines(entry)
    for skipped in survey.found.unreadable:
        name, error = qualified(skipped.schema, skipped.name), skipped.error
        lines = comment(f"NOT COUNTED: {name}: {error.message}. {error.fix}", _INDENT)
        keys = ((skipped.schema, skipped.name), (None, skipped.name))
        if listed := next((unwritten.pop(key) for key in keys if key in unwritten), None):
            yield lines + entry_lines(replace(listed, database=database))
        elif keys[0] in patterns:
            yield lines
        else:
            ignored = QueueEntry(skipped.schema, skipped.name, database, ignore=True)
            yield lines + entry_lines(ignored, commented_out=True)
    for entry in unwritten.values():
        if not entry.may_be_absent:
            yield comment("From your config.", _INDENT) + entry_lines(replace(entry, database=database))
    for candidate in survey.candidates:
        yield _candidate(candidate, database)

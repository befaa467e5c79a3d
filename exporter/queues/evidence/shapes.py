"""Tables that are known by their columns: the reference queue and outbox, and those that only look like them."""

import re

from exporter.queues.catalog import Table
from exporter.queues.declaring import TIME
from exporter.queues.evidence.facts import Facts
from exporter.queues.evidence.inference import Inferred
from exporter.queues.evidence.signs import is_indexed_for_workers, worker_columns
from exporter.queues.evidence.words import name_weight, plain

_OF_RECEIPTS = re.compile("webhook|stripe|dedup|idempot|processed|seen|received")


def reference_kind(table: Table) -> str | None:
    """The kind of a table that has the columns of the reference queue or outbox."""

    def is_time(name: str) -> bool:
        return table.has(name) and table.columns[name].type in TIME

    status = table.columns.get("status")
    has_words = status and (status.type in ("text", "varchar") or "pending" in status.enum_labels)
    if table.has("id", "payload") and is_time("run_at") and has_words:
        return "jobs"
    return "outbox" if table.has("event_id", "event_type", "processed_at") and is_time("created_at") else None


def is_a_receipt_book(table: Table, inferred: Inferred, facts: Facts) -> bool:
    """It keeps the ids of events that came from outside, to drop duplicates. No worker goes through it."""
    roles = inferred.roles
    is_worked = facts.claim is not None or is_indexed_for_workers(inferred, facts) or roles.due or roles.taken
    if is_worked or roles.lease or name_weight(table.name) > 1:
        return False
    foreign_id = next((c for n, c in table.columns.items() if plain(n).endswith("eventid")), None)
    processed = table.columns.get("processed_at")
    is_stamped_at_once = processed and (not processed.nullable or processed.default)
    is_from_outside = _OF_RECEIPTS.search(table.name.lower()) or table.has("signature")
    return bool(foreign_id and (is_stamped_at_once or (is_from_outside and foreign_id.default is None)))


def is_read_from_wal(table: Table, inferred: Inferred, facts: Facts) -> bool:
    """An outbox in which nothing marks a row done, with Debezium's columns or in a publication."""
    names = set(map(plain, table.columns))
    is_outbox = inferred.entry.kind == "outbox"
    has_columns = "aggregatetype" in names and (is_outbox or {"aggregateid", "payload", "type"} <= names)
    # Relays that poll and delete use such columns too, though not in Debezium's own spelling.
    is_likely = has_columns and (table.has("aggregatetype") or facts.may_be_streamed)
    is_unworked = (
        inferred.entry.pending == "true" and not worker_columns(inferred.roles) and facts.claim is None
    )
    return is_unworked and (is_likely or (is_outbox and facts.is_published))

"""pgmq: one table for each queue. Reading a message hides it until its visibility time, `vt`."""

from exporter.queues.catalog import Table
from exporter.queues.declaring import INTEGER, Jobs, moment, require
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State


def _layout(table: Table, _: Neighbours) -> Layout | None:
    if table.has("archived_at"):
        return None
    require(table, msg_id=INTEGER, read_ct=INTEGER)
    visible_at = moment(table, "vt")
    read_at = (
        moment(table, "last_read_at", "enqueued_at")
        if table.has("last_read_at")
        else moment(table, "enqueued_at")
    )
    jobs = Jobs(table, None)
    return Layout(
        "pgmq",
        table,
        (
            jobs.tally(State.READY, visible_at.is_past, visible_at),
            jobs.tally(State.SCHEDULED, f"{visible_at.is_future} AND j.read_ct = 0"),
            jobs.tally(State.RUNNING, f"{visible_at.is_future} AND j.read_ct > 0", read_at),
        ),
        probe=jobs.probe(visible_at.is_past, "j.msg_id"),
        # The statement inside pgmq.read(): the call itself hides the queue's name in a parameter.
        claim=ClaimText(),
    )


LIBRARY = Library(
    "pgmq", (("read_ct", "msg_id", "vt", "enqueued_at"),), _layout, table_name="q_.+", owns_schema=True
)

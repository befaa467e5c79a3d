"""Que (Ruby). A running job's row does not change: a worker holds an advisory lock on its id."""

from exporter.queues.catalog import Table
from exporter.queues.crew import Crew, Cure, Retries, Rows, Running, Workers
from exporter.queues.declaring import (
    INTEGER,
    TEXT,
    TIME,
    Jobs,
    among,
    moment,
    optional,
    prefix,
    present,
    require,
)
from exporter.queues.history_shorthand import VANISHING
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State

_LOCKED_IDS = """
SELECT (l.classid::bigint << 32) | l.objid::bigint FROM pg_locks l
WHERE l.locktype = 'advisory' AND l.objsubid = 1 AND l.granted
  AND l.database = (SELECT d.oid FROM pg_database d WHERE d.datname = current_database())
  AND l.pid IN (SELECT w.pid FROM {lockers} w)"""


_IS_CONNECTED = "w.pid IN (SELECT a.pid FROM pg_stat_activity a WHERE a.datname = current_database())"


def _crew(table: Table, lockers: Table | None, is_open: str) -> Crew:
    """A lock goes with its connection, so no job is orphaned. Under Active Job, all jobs have one class."""
    retries = Retries(Rows(table, f"{is_open} AND j.error_count > 0"), "j.error_count", "j.queue")
    if not lockers:
        return Crew(retries=retries)
    holders = (
        f"SELECT j.id, j.job_class, w.ruby_hostname, w.ruby_pid FROM {lockers.sql} w"
        " JOIN pg_locks l ON l.pid = w.pid AND l.locktype = 'advisory' AND l.objsubid = 1"
        f" JOIN {table.sql} j ON j.id = (l.classid::bigint << 32) | l.objid::bigint ORDER BY j.run_at;"
    )
    return Crew(
        Running(Rows(table, lookups=(lockers,)), "j.job_class"),
        workers=Workers(Rows(lockers, alias="w"), _IS_CONNECTED),
        retries=retries,
        stuck_cure=Cure(
            "Find the process that holds the job, and restart it. Que does not exit while a job hangs, so follow"
            " SIGTERM with `kill -9`. Another worker then takes the job.",
            holders,
            "The process's other running jobs start again too. Do not end its database connection instead: the job"
            " may keep running there, and start again elsewhere.",
        ),
    )


def _layout(table: Table, neighbours: Neighbours) -> Layout:
    require(table, id=INTEGER, queue=TEXT, priority=INTEGER, error_count=INTEGER)
    require(table, finished_at=TIME, expired_at=TIME)
    lockers = optional(neighbours, prefix(table, "que_jobs") + "que_lockers", pid=INTEGER)
    run_at = moment(table, "run_at")
    is_open = "j.finished_at IS NULL AND j.expired_at IS NULL"
    due = f"{is_open} AND {run_at.is_past}"

    jobs = Jobs(table, "j.queue")
    due_jobs = [jobs.tally(State.READY, due, run_at)]
    if lockers:
        locked = _LOCKED_IDS.format(lockers=lockers.sql)
        due_jobs = [
            jobs.tally(State.READY, f"{due} AND NOT {among('j.id', locked)}", run_at),
            jobs.tally(State.RUNNING, f"{due} AND j.id = ANY(ARRAY({locked}))", run_at),
        ]
    keys = ("job_schema_version", "queue") if table.has("job_schema_version") else ("queue",)
    return Layout(
        "que",
        table,
        (
            *due_jobs,
            *jobs.postponed(f"{is_open} AND {run_at.is_future}", "j.error_count"),
            jobs.tally(State.FAILED, "j.expired_at IS NOT NULL"),
        ),
        probe=jobs.probe_each(keys, due, "j.priority, j.run_at, j.id"),
        claim=ClaimText(r"\block_and_update_priorities\s*\("),
        lookups=present(lockers),
        history=VANISHING,
        crew=_crew(table, lockers, is_open),
    )


LIBRARY = Library(
    "que",
    (("error_count", "job_class", "run_at", "queue"),),
    _layout,
    companions=("que_lockers",),
    table_name=".*que_jobs",
)

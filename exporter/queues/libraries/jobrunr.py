"""JobRunr (Java). `updatedat` is when a job entered its state, or while it runs, its last heartbeat."""

from exporter.queues.catalog import Table
from exporter.queues.crew import Crew, Cure, Orphans, Rows, Running, Workers
from exporter.queues.crew_shorthand import fitting, zoned
from exporter.queues.declaring import INTEGER, TEXT, TIME, Jobs, moment, prefix, require
from exporter.queues.history import Event, History
from exporter.queues.history_shorthand import Records, always, stamp
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State

# The class, the method and the types of its arguments, without their values.
_TASK = "j.jobsignature"
_PROCESSING = "j.state = 'PROCESSING'"
# Each save raises the version, and a job that is scheduled again was enqueued and started before.
_HAS_RUN = "(j.version > 2)::int"
_POLLS_UNTIL_DEAD = 4
_USUAL_POLL_SECONDS = 15

_ORPHANED = Cure(
    "Start a background job server. The one that has run longest fails these jobs, and those that have retries left"
    " are then retried."
)
_STUCK = Cure(
    "Delete the job in JobRunr's dashboard, which interrupts its thread, and requeue it there if it should run again.",
    risk="A job that ignores the interrupt goes on, and will run twice if requeued.",
)


def _layout(table: Table, neighbours: Neighbours) -> Layout:
    require(table, state=TEXT, version=INTEGER, jobsignature=TEXT)
    due_at = moment(table, "scheduledat")
    jobs = Jobs(table, None)
    records = Records(table, None, _TASK)
    changed = stamp(table, "updatedat")
    return Layout(
        "jobrunr",
        table,
        (
            jobs.tally(State.READY, "j.state = 'ENQUEUED'", moment(table, "updatedat")),
            jobs.tally(State.OVERDUE, f"j.state = 'SCHEDULED' AND {due_at.is_past}", due_at),
            *jobs.postponed(f"j.state = 'SCHEDULED' AND {due_at.is_future}", _HAS_RUN),
            jobs.tally(State.SCHEDULED, "j.state = 'AWAITING'"),
            # The start is only in the job's JSON.
            jobs.tally(State.RUNNING, _PROCESSING, moment(table, "createdat", "scheduledat")),
            jobs.tally(State.FAILED, "j.state = 'FAILED'"),
        ),
        probe=jobs.probe("j.state = 'ENQUEUED'", "j.updatedat"),
        claim=ClaimText(),
        index_advice="(state, updatedat)",
        history=History(
            (
                records.arrivals(stamp(table, "createdat")),
                records.endings(changed, always(Event.SUCCEEDED), "j.state = 'SUCCEEDED'"),
                records.endings(changed, always(Event.FAILED), "j.state = 'FAILED'"),
            )
        ),
        crew=_crew(table, neighbours),
    )


def _crew(table: Table, neighbours: Neighbours) -> Crew:
    name = prefix(table, "jobrunr_jobs") + "jobrunr_backgroundjobservers"
    servers = fitting(neighbours, name, lastheartbeat=TIME, pollintervalinseconds=INTEGER, running=INTEGER)
    poll_seconds, workers = str(_USUAL_POLL_SECONDS), None
    patience = f"{_POLLS_UNTIL_DEAD} * interval '1 s'"
    if servers:
        poll_seconds = f"coalesce((SELECT max(s.pollintervalinseconds) FROM {servers.sql} s), {poll_seconds})"
        alive = f"{zoned(servers, 'lastheartbeat', 's')} + s.pollintervalinseconds * {patience} >= now()"
        workers = Workers(Rows(servers, "s.running <> 0", alias="s"), alive)
    dead_at = f"{zoned(table, 'updatedat')} + {poll_seconds} * {patience}"
    silent = Rows(table, f"{_PROCESSING} AND {dead_at} < now()", lookups=(servers,) if servers else ())
    why = "have had no heartbeat for four of the servers' polls"
    return Crew(
        running=Running(Rows(table), _TASK, attempt_key="concat_ws(' ', j.id, j.scheduledat)"),
        orphans=(Orphans(silent, why, _ORPHANED, task=_TASK, dead_since=dead_at, rescued_within=120),),
        workers=workers,
        stuck_cure=_STUCK,
    )


LIBRARY = Library(
    "jobrunr",
    (("jobasjson", "jobsignature", "state"),),
    _layout,
    companions=("jobrunr_backgroundjobservers",),
    table_name=".*jobrunr_jobs",
    awaits_a_grant=True,
)

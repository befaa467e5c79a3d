"""Oban (Elixir and Python). Its stager promotes scheduled and retryable jobs once they are due."""

from dataclasses import replace

from exporter.queues.catalog import Table
from exporter.queues.crew import Crew, Cure, Orphans, Rows, Running, Workers
from exporter.queues.crew_shorthand import fits, fitting, zoned
from exporter.queues.declaring import (
    INTEGER,
    JSONB,
    TEXT,
    TIME,
    Jobs,
    moment,
    one_of,
    optional,
    prefix,
    present,
    require,
    require_labels,
)
from exporter.queues.history import Event, History, Serial
from exporter.queues.history_shorthand import Records, always, stamp
from exporter.queues.layout import ClaimText, Layout, Library, Neighbours, State

# Every live node must have paused the queue. A node also calls itself paused while it shuts down.
_PAUSED = """
SELECT p.queue FROM {producers} p
WHERE p.updated_at > (now() AT TIME ZONE 'UTC') - interval '2 minutes'
  AND p.meta ->> 'shutdown_started_at' IS NULL
GROUP BY 1 HAVING bool_and(p.meta @> '{{"paused": true}}')"""

_ENDS = {"completed": Event.SUCCEEDED, "discarded": Event.FAILED, "cancelled": Event.CANCELLED}
_IS_RUNNING = "j.state = 'executing'"
_PRODUCER_LASTS = "interval '60 seconds'"
# A new leader within 30 s, whose lifeline looks every 60 s.
_RESCUES_WITHIN = 90


def _failures(table: Table, ended: Event | None = None) -> str:
    """How many of the job's attempts have failed, aside from one that is under way or has ended the job."""
    # A job that is cancelled while it waits for a retry has failed each of its attempts.
    was_running = "(j.state <> 'cancelled' OR j.scheduled_at <= j.attempted_at) IS TRUE"
    if not fits(table, errors=("_jsonb",)):
        # Python's table. The claim raises `attempt`, and a snooze lowers it again.
        return f"greatest(j.attempt - ({was_running if ended else _IS_RUNNING})::int, 0)"
    # In Elixir, up to 2.23, a snooze keeps its `attempt`. Only the length of `errors` tells it from a failure.
    left_an_error = was_running if ended in (Event.FAILED, Event.CANCELLED) else "false"
    return f"greatest(cardinality(j.errors) - ({left_an_error})::int, 0)"


def _history(table: Table, states: frozenset[str]) -> History:
    records = Records(table, "j.queue", "j.worker")
    arrivals = records.arrivals(Serial("j.id"))
    ends = {state: event for state, event in _ENDS.items() if state in states}
    if not fits(table, attempt=INTEGER, **{f"{state}_at": TIME for state in ends}):
        return History((arrivals,))
    endings = (
        records.endings(
            stamp(table, f"{state}_at"),
            always(event),
            f"j.state = '{state}'",
            due_at=zoned(table, "scheduled_at"),
            started_at=None if event is Event.CANCELLED else zoned(table, "attempted_at"),
            retries=_failures(table, event),
        )
        for state, event in ends.items()
    )
    was_tried = f"{one_of('j.state', states - ends.keys())} AND j.attempt > 0"
    unfinished = records.unfinished(was_tried, _failures(table))
    return History((arrivals, *endings), (unfinished,))


def _release(table: Table, where: str) -> str:
    return (
        f"UPDATE {table.sql} j SET state = 'available', max_attempts = greatest(max_attempts, attempt + 1)"
        f" WHERE {where};"
    )


def _orphans(rows: Rows, why: str, advice: str, dead_since: str) -> Orphans:
    risk = "They run again from the start. If their node has only lost its connection, they run twice."
    return Orphans(
        rows, why, Cure(advice, _release(rows.table, rows.where), risk), "j.queue", "j.worker", dead_since
    )


def _without_producer(table: Table, producers: Table) -> Orphans:
    """In Python, a job names its node and its producer. The lifeline goes by age alone."""
    heartbeat = zoned(producers, "updated_at", "w")
    seen = f"(SELECT {heartbeat} FROM {producers.sql} w WHERE w.uuid::text = j.attempted_by[2])"
    started = zoned(table, "attempted_at")
    is_gone = f"j.state = 'executing' AND greatest({seen}, {started}) < now() - {_PRODUCER_LASTS}"
    orphans = _orphans(
        Rows(table, is_gone, lookups=(producers,)),
        "run under a node that has sent no heartbeat for 60 s",
        "While any node runs, Oban's lifeline takes them back 5 minutes after their start, by default. Start a"
        " node, or release them now.",
        f"greatest({seen} + {_PRODUCER_LASTS}, {started} + interval '5 minutes')",
    )
    return replace(orphans, rescued_within=_RESCUES_WITHIN)


def _without_leader(table: Table, peers: Table) -> Orphans:
    """In Elixir, only the leader leaves a row. A job that began after its term shows that the row is disused."""
    expired = f"(SELECT max({zoned(peers, 'expires_at', 'w')}) FROM {peers.sql} w)"
    none_is_left = f"{expired} BETWEEN {zoned(table, 'attempted_at')} AND now() - interval '60 seconds'"
    return _orphans(
        Rows(table, f"j.state = 'executing' AND {none_is_left}", lookups=(peers,)),
        "are marked as running, but no Oban node is left",
        "Release them before you start a node. Only the Lifeline plugin would take them back, after an hour.",
        expired,
    )


def _crew(table: Table, producers: Table | None, peers: Table | None) -> Crew:
    crew = Crew(
        Running(Rows(table), "j.worker"),
        stuck_cure=Cure(
            "The first entry of the job's `attempted_by` is its node. If that node has run since the job began,"
            " stop the job with `cancel_job`. If it is gone, release the job, with its id in place of JOB_ID.",
            _release(table, "j.state = 'executing' AND j.id = JOB_ID"),
            "A job that is still running will run twice.",
        ),
    )
    if peers:
        # A node may be set to elect its leader without the database.
        alive = f"{zoned(peers, 'expires_at', 'w')} > now()"
        workers = Workers(Rows(peers, alias="w"), alive, is_leader_only=True, may_be_unused=True)
        return replace(crew, orphans=(_without_leader(table, peers),), workers=workers)
    if producers and fits(producers, uuid=("uuid",), node=TEXT) and fits(table, attempted_by=("_text",)):
        alive = f"{zoned(producers, 'updated_at', 'w')} > now() - {_PRODUCER_LASTS}"
        workers = Workers(Rows(producers, alias="w"), alive, "w.node")
        return replace(crew, orphans=(_without_producer(table, producers),), workers=workers)
    return crew


def _layout(table: Table, neighbours: Neighbours) -> Layout:
    require(table, id=INTEGER, queue=TEXT, priority=INTEGER)
    states = require_labels(table, "state", "available", "scheduled", "retryable", "executing", "discarded")
    start = prefix(table, "oban_jobs") + "oban_"
    peers = fitting(neighbours, f"{start}peers", expires_at=TIME)
    producers = optional(neighbours, f"{start}producers", queue=TEXT, meta=JSONB, updated_at=("timestamp",))
    due_at = moment(table, "scheduled_at")

    jobs = Jobs(table, "j.queue")
    tallies = [
        jobs.tally(State.READY, "j.state = 'available'", due_at),
        jobs.tally(State.OVERDUE, f"j.state IN ('scheduled', 'retryable') AND {due_at.is_past}", due_at),
        jobs.tally(State.SCHEDULED, f"j.state = 'scheduled' AND {due_at.is_future}"),
        jobs.tally(State.RETRYING, f"j.state = 'retryable' AND {due_at.is_future}"),
        jobs.tally(State.RUNNING, "j.state = 'executing'", moment(table, "attempted_at")),
        jobs.tally(State.FAILED, "j.state = 'discarded'"),
    ]
    if "suspended" in states:
        # The application parks these for as long as it likes, as with a pause.
        tallies.append(jobs.tally(State.BLOCKED, "j.state = 'suspended'"))
    return Layout(
        "oban",
        table,
        tuple(tallies),
        probe=jobs.probe_each(("queue",), "j.state = 'available'", "j.priority, j.scheduled_at, j.id"),
        # The stager skips locked rows too, but does not sign them.
        claim=ClaimText(r'(?s)\bSKIP\s+LOCKED\b.*\battempted_by"?\s*='),
        paused=_PAUSED.format(producers=producers.sql) if producers else None,
        lookups=present(producers),
        history=_history(table, states),
        crew=_crew(table, producers, peers),
        queue_names=f"SELECT DISTINCT p.queue FROM {producers.sql} p" if producers else None,
        family=present(producers, peers, neighbours.get(f"{start}leaders")),
    )


LIBRARY = Library(
    "oban",
    (("attempted_by", "worker", "discarded_at", "queue", "state"),),
    _layout,
    companions=("oban_producers", "oban_peers", "oban_leaders"),
    table_name=".*oban_jobs",
)

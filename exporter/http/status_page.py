"""The page at /: queues, culprits and failing collectors. It shows no query text and loads nothing else."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from urllib.parse import quote

from exporter import __version__
from exporter.collectors.backends import Backend
from exporter.collectors.depth.report import Depth, QueueDepth
from exporter.collectors.horizon import Horizons
from exporter.collectors.notify_lock import NotifyLock
from exporter.collectors.notify_queue import NotifyQueue
from exporter.collectors.server import ServerFacts
from exporter.collectors.table_locks import TableLocks
from exporter.poller.snapshot import Snapshot
from exporter.queues.layout import WAITING, State
from exporter.text import duration, printable

CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

_STYLE = files(__package__).joinpath("status_page.css").read_text()
_MOST_ROWS = 200
_STATES = (
    State.READY,
    State.OVERDUE,
    State.RUNNING,
    State.SCHEDULED,
    State.RETRYING,
    State.BLOCKED,
    State.FAILED,
)

Row = Sequence[str]


def status_page(snapshots: Mapping[str, Snapshot | None], telemetry_path: str, reload_succeeded: bool) -> str:
    bad_reload = '<p class="bad">The last reload failed, so the old config is in use. The log says why.</p>'
    sections = (_section(name, snapshot, telemetry_path) for name, snapshot in snapshots.items())
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="refresh" content="10"><link rel="icon" href="data:,">
<title>pg-queue-exporter</title><style>{_STYLE}</style></head>
<body><h1>pg-queue-exporter <span class="faint">{__version__}</span></h1>
{"" if reload_succeeded else bad_reload}{"".join(sections)}</body></html>"""


def _section(name: str, snapshot: Snapshot | None, telemetry_path: str) -> str:
    link = f"probe?target={quote(name)}" if name else f".{quote(telemetry_path)}"
    heading = f"<h2>{escape(name or 'Server')}</h2>"
    if not snapshot:
        return f"{heading}<p>The first poll is under way.</p>"
    facts = snapshot.report(ServerFacts)
    state = '<span class="good">Up</span>' if facts else '<span class="bad">Down</span>'
    role = (
        f", PostgreSQL {facts.version // 10000} {'standby' if facts.in_recovery else 'primary'}"
        if facts
        else ""
    )
    age = duration(round(time.monotonic() - snapshot.published_at))
    parts = [heading, f'<p>{state}{role}. Read {age} ago. <a href="{escape(link)}">Metrics</a></p>']
    if facts:
        figures = ("Oldest ready", *(state.capitalize() for state in _STATES))
        no_queues = "None counted. Run pg-queue-exporter discover to see what there is."
        parts += [
            _table("Culprits", ("What", "Who", "Doing"), list(_culprits(snapshot)), "None."),
            _table("Queues", ("Table", "Queue", "Kind", *figures), _queues(snapshot), no_queues, figures),
        ]
    failures = [
        (", ".join(f.collectors), f.where, f.error.message, f.error.fix) for f in snapshot.distinct_failures()
    ]
    return "".join(
        [*parts, _table("Failing collectors", ("Collector", "Where", "Why", "Fix"), failures, "None.")]
    )


def _table(
    title: str, columns: Row, rows: Sequence[Row], if_empty: str, figures: Collection[str] = ()
) -> str:
    def line(tag: str, cells: Row) -> str:
        styles = (' class="number"' if column in figures else "" for column in columns)
        shown = (escape(printable(cell)) for cell in cells)
        return f"<tr>{''.join(f'<{tag}{s}>{text}</{tag}>' for s, text in zip(styles, shown, strict=True))}</tr>\n"

    if not rows:
        return f'<h3>{title}</h3><p class="faint">{if_empty}</p>'
    body = "".join(line("td", row) for row in rows[:_MOST_ROWS])
    more = f'<p class="faint">And {len(rows) - _MOST_ROWS:,} more.</p>' if len(rows) > _MOST_ROWS else ""
    return f"<h3>{title}</h3><table>{line('th', columns)}{body}</table>{more}"


def _queues(snapshot: Snapshot) -> list[Row]:
    def row(table: Depth, name: str, depth: QueueDepth) -> Row:
        age = depth.oldest_age(WAITING)
        jobs = (
            f"{'~' if state in depth.estimated else ''}{depth.jobs[state]:,.0f}"
            if state in depth.jobs
            else "-"
            for state in _STATES
        )
        return (
            ".".join(table.table),
            name,
            table.queue.layout.kind,
            "-" if age is None else duration(age),
            *jobs,
        )

    queues = [
        (table, name, depth) for table in snapshot.reports(Depth) for name, depth in table.by_name.items()
    ]
    queues = [queue for queue in queues if queue[2].jobs]
    queues.sort(key=lambda queue: -(queue[2].oldest_age(WAITING) or 0))
    return [row(*queue) for queue in queues]


def _session(backend: Backend) -> tuple[str, str]:
    who = f"{backend.name} (pid {backend.pid}, {backend.usename} on {backend.datname or 'a standby'})"
    return who, ", ".join(
        filter(None, (backend.state, backend.wait_event and f"waiting on {backend.wait_event}"))
    )


def _culprits(snapshot: Snapshot) -> Iterator[Row]:
    for horizon in (horizon for report in snapshot.reports(Horizons) for horizon in report.horizons):
        if holder := horizon.culprit:
            what = f"Holds the horizon of {horizon.datname}, {duration(horizon.age_seconds)} old"
            yield what, *(_session(holder.backend) if holder.backend else (holder.name, holder.kind))
    if (lock := snapshot.report(NotifyLock)) and lock.holder:
        yield f"Holds the NOTIFY lock; {len(lock.waiters)} commits wait", *_session(lock.holder)
    for queue in snapshot.reports(NotifyQueue):
        for suspect in queue.suspects:
            yield f"May be keeping the notification queue {queue.usage:.2%} full", *_session(suspect)
    for report in snapshot.reports(TableLocks):
        for table, blockage in report.by_table.items():
            what = f"Locks {'.'.join(table)}; {len(blockage.waits)} sessions wait"
            if blockage.ends_in_prepared:
                yield what, "a prepared transaction", ""
            elif blockage.chain:
                yield what, *_session(blockage.chain[-1])

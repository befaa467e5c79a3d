"""What was not read is neither well nor zero. Real snapshots lose a part, as when a reading is slow."""

from dataclasses import replace

import pytest

from exporter.checks.movement import backlog_evidence, rates
from exporter.checks.queue_view import queue_views
from exporter.checks.verdict import diagnose
from exporter.checks.watch import Watch
from exporter.collectors.depth.report import Depth
from exporter.collectors.flow.report import Flow
from exporter.collectors.watched_tables import WatchedTables
from exporter.config.alerts import Alerts
from exporter.queues.history import Event
from exporter.queues.layout import State
from lab.stepping import SteppedExporter

ENTRY = {"table": "work", "pending": "state = 'new'", "due_at": "due", "failed": "state = 'bad'"}


@pytest.fixture(scope="module")
def whole(server):
    database = server.create_database("partial_readings")
    database.execute("""
        CREATE TABLE work (state text, due timestamptz DEFAULT now());
        INSERT INTO work SELECT unnest('{new, bad}'::text[]) FROM generate_series(1, 50)""")
    with SteppedExporter(database, {"queues": [ENTRY]}) as exporter:
        exporter.poll()
    database.drop()
    return exporter.snapshot


def without(snapshot, kind):
    return replace(snapshot, readings=[r for r in snapshot.readings if not isinstance(r.report, kind)])


def with_queue(snapshot, kind, change):
    def changed(reading):
        if not isinstance(report := reading.report, kind):
            return reading
        return reading._replace(report=replace(report, by_name={"work": change(report.by_name["work"])}))

    return replace(snapshot, readings=list(map(changed, snapshot.readings)))


def uncounted(snapshot, state):
    return with_queue(
        snapshot, Depth, lambda q: replace(q, jobs={s: n for s, n in q.jobs.items() if s != state})
    )


def watch(*snapshots):
    return Watch([replace(snapshot, published_at=10.0 * n) for n, snapshot in enumerate(snapshots)])


def test_what_is_not_read_yet_keeps_the_verdict_unknown(whole):
    def verdict(snapshot):
        diagnosis = diagnose(watch(snapshot), Alerts())
        return diagnosis.status, [spot.what for spot in diagnosis.blind_spots if spot.reason == "pending"]

    table = ("unknown", ["depth partial_readings.public.work"])
    assert verdict(whole) == ("healthy", [])
    assert verdict(without(whole, Depth)) == verdict(uncounted(whole, State.READY)) == table
    assert verdict(without(whole, WatchedTables)) == ("unknown", ["database partial_readings"])
    assert verdict(replace(whole, readings=[])) == ("unknown", ["the server"])


def test_a_count_that_comes_late_is_no_growth(whole):
    late = uncounted(uncounted(whole, State.FAILED), State.READY)
    with_no_flow = (without(snapshot, Flow) for snapshot in (late, whole, whole))
    assert diagnose(watch(*with_no_flow), Alerts()).findings == []

    def waiting(*snapshots):
        [queue] = queue_views(watch(*snapshots))
        return backlog_evidence(queue)[0]

    assert waiting(late, whole, whole) == "50 waiting, +0 in 10 s"
    assert waiting(whole, late) == "not all waiting jobs are counted yet"


def test_counters_that_are_shown_again_bring_no_old_failures(whole):
    def with_attempts(attempts):
        return with_queue(whole, Flow, lambda flow: replace(flow, attempts=attempts))

    shown = with_attempts({Event.UNKNOWN: 1, Event.RETRIED: 1000})
    seen = watch(with_attempts({}), shown, shown)
    assert diagnose(seen, Alerts()).findings == []
    assert [rates(queue).failed for queue in queue_views(seen)] == [0]

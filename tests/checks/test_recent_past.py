"""The daemon's counters are old, and its verdict is about now."""

from exporter.alerting.thresholds import limits_of
from exporter.checks.horizon import age_at_first_look
from exporter.checks.notify import check_notify
from exporter.checks.watch import Watch, latest
from exporter.collectors.horizon import Holder, Horizon
from exporter.collectors.notify_sampler import NotifySamples
from exporter.config.alerts import Alerts
from exporter.poller.reading import Reading
from exporter.poller.snapshot import Snapshot


def notify_findings(before, contended_per_poll, polls):
    snapshots = []
    for poll in range(polls):
        samples = NotifySamples(before.taken + 5 * poll, before.contended + contended_per_poll * poll)
        snapshots.append(Snapshot([Reading("notify_sampler", (), samples)], [], poll, None, 10.0 * poll))
    return [(f.name, f.severity) for f in check_notify(Watch(snapshots), limits_of(Alerts()))]


def test_weeks_of_calm_do_not_hide_contention_now():
    assert notify_findings(NotifySamples(10**6, 0), 4, polls=30) == [("PgNotifyLockSaturated", "warning")]


def test_contention_that_has_ended_is_no_finding():
    assert notify_findings(NotifySamples(10**6, 10**6), 0, polls=30) == []


def test_a_handful_of_looks_decides_nothing():
    assert notify_findings(NotifySamples(), 5, polls=2) == [("PgNotifyLockSaturated", "info")]


def test_the_latest_stretch_has_two_points_even_where_polls_are_far_apart():
    series = [(0, "a"), (100, "b"), (200, "c"), (300, "d")]
    assert (latest(series, 60), latest(series, 200)) == (series[2:], series[1:])


def test_a_slot_that_predates_a_restart_is_dated_by_the_pace_of_transactions():
    def seen(seconds, xid=7):
        slot = Holder("slot", "old_replica", None, None, xid, None)
        return seconds, Horizon("app", 12_000 + 40 * seconds, seconds, True, slot)

    assert age_at_first_look([seen(0), seen(60)], least_watch=60) == 300
    assert age_at_first_look([seen(0), seen(10)], least_watch=60) == 0
    assert age_at_first_look([seen(0), seen(60, xid=8)], least_watch=60) == 0

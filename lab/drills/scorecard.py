"""Writes docs/drills.md from the saved results."""

from lab.drills.catalog import DRILLS
from lab.drills.drill import Drill
from lab.drills.result import Arrival, Result
from lab.prometheus import alert_rules
from lab.tools import ROOT

PATH = ROOT / "docs" / "drills.md"

PAGE = """\
# Drills

<!-- Written by `make drills`, from lab/drills/scorecard.py. -->

A drill is a rehearsal that shows whether a real fault leads to the right alert. It stages the fault on its own
PostgreSQL server, in real time. The exporter polls at its default interval, Prometheus scrapes it every 15 s and runs
the unchanged [rules](alerts.md), and Alertmanager sends notifications to a webhook by the example's routes.

The drill checks which notifications arrive and what they name, and runs `pg-queue-exporter diagnose`. Then it applies
the [runbook's](runbooks.md) remedy, and waits for the alert to resolve.

```sh
make drills                             # all of them, side by side; rewrites this page
make drills DRILLS="notify-stall burst" # only these rows
make demo INCIDENT=notify-stall         # stage one, and apply the remedy yourself
```

**{passed} of {total} drills pass, with {false_alarms} false alarms.** Each row is one run. Run on {settings}.

## Faults

Times are in minutes and seconds. The columns mean the following.

- **Alert** is what had to be delivered. Some faults are left until their symptoms fire too, and Alertmanager must
  keep those from being sent. They are marked *held back*.
- **Delivered** is the time from the start of the fault to the notification.
- **Names** are the words that the notification had to contain, and did.
- **Resolved** is the time from the start of the remedy to the end of the alert.
- **`diagnose`** must report the first alert (*found*) and its culprit or cause, if it has one (*named*). It watches
  for six seconds, or for the `--watch` that is shown where a fault looks like a pause at first. If the fault keeps it
  from reading the database (*blind*), it must give no finding, and exit 3 with the reason. If only the exporter is
  down, it must find nothing.
- **Status page** is what that page and `/api/v1/status` said after each `diagnose`. They must pass the same test.

Any other warning or critical alert counts as a false alarm, with two exceptions. In `overlapping-queries`, the alert
may turn critical and a real backlog may be reported. A warning of lock waits may also come before the critical alert.

| Drill | Fault | Alert | Delivered | Names | Resolved | `diagnose` | Status page | Result |
|---|---|---|---|---|---|---|---|---|
{faults}

## Healthy

These scenes have no fault, though many look like one. Each runs for ten minutes or more, and no notification may be
sent. `diagnose` runs three times, and must never report a warning (exit 1) or a critical finding (exit 2).

| Drill | Scene | Notifications | `diagnose` | Status page | Result |
|---|---|---|---|---|---|
{healthy}

## Not drilled

Some cases are too slow or too large to stage. They are tested only with `promtool`, on series written for the test:

- The [expected peak](alerts.md#the-expected-peak) that the rules learn over several days.
- The critical levels of the alerts for a job's age, blocked jobs and the notification queue.
- A periodic job whose stored time for its next run has passed.
- The alerts {undrilled}.

Each drill records its metrics, and `make test` replays those recordings against the current rules. To list the
recordings that another version of the exporter made, run `.venv/bin/python -m lab.recording`.
"""


def _clock(seconds: int | None) -> str:
    if seconds is None:
        return "never"
    return "by itself" if seconds < 0 else f"{seconds // 60}:{seconds % 60:02}"


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def _story(drill: type[Drill], result: Result) -> str:
    return drill.story() + (f" (measured: {', '.join(result.measured)})" if result.measured else "")


def _outcome(result: Result) -> str:
    return f"**Failed:** {'; '.join(result.problems)}" if result.problems else "Passed"


def _fault_row(drill: type[Drill], result: Result) -> str:
    pages = {(page.alert, page.severity): page for page in drill.pages}

    def delivered(arrival: Arrival) -> str:
        page = pages.get((arrival.alert, arrival.severity))
        return _clock(arrival.seconds) + (f" (target {_clock(page.within)})" if page and page.within else "")

    summaries = " ".join(arrival.summary for arrival in result.arrivals)
    names = dict.fromkeys(name for page in drill.pages for name in page.names if name in summaries)
    held_back = "".join(f"<br>(held back: `{alert}`)" for alert in drill.inhibits)
    return _row(
        f"`{drill.name()}`",
        _story(drill, result),
        "<br>".join(f"`{arrival.alert}` {arrival.severity}" for arrival in result.arrivals) + held_back,
        "<br>".join(delivered(arrival) for arrival in result.arrivals),
        ", ".join(f"`{name}`" for name in names),
        "<br>".join(_clock(arrival.resolved_seconds) for arrival in result.arrivals),
        result.diagnosis + (f" (`--watch {drill.diagnose_watch}`)" if drill.diagnose_watch else ""),
        result.status_page,
        _outcome(result),
    )


def _healthy_row(drill: type[Drill], result: Result) -> str:
    count = str(len(result.arrivals))
    return _row(
        f"`{drill.name()}`",
        _story(drill, result),
        count,
        result.diagnosis,
        result.status_page,
        _outcome(result),
    )


def render() -> str:
    results = {drill: Result.load(name) for name, drill in DRILLS.items()}
    drilled = {alert for d in results for alert in (*d.inhibits, *(page.alert for page in d.pages))}
    return PAGE.format(
        passed=sum(not result.problems for result in results.values()),
        total=len(results),
        false_alarms=sum(arrival.false_alarm for result in results.values() for arrival in result.arrivals),
        settings="; ".join(sorted({result.setting for result in results.values()} - {""})),
        faults="\n".join(_fault_row(drill, result) for drill, result in results.items() if drill.pages),
        healthy="\n".join(
            _healthy_row(drill, result) for drill, result in results.items() if not drill.pages
        ),
        undrilled=", ".join(f"`{alert}`" for alert in sorted({r["alert"] for r in alert_rules()} - drilled)),
    )

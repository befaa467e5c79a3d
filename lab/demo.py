"""`make demo [INCIDENT=name]`: a live queue with the exporter, Prometheus and Alertmanager, on loopback."""

import signal
import sys
import time
from contextlib import suppress

from lab.alertmanager import Alertmanager, Delivery, Webhook
from lab.drills.catalog import DRILLS
from lab.drills.drill import Drill
from lab.drills.healthy import BusyQueue
from lab.drills.result import Result
from lab.drills.scene import Scene
from lab.exporter import COMMAND
from lab.process import wait_until
from lab.prometheus import Prometheus
from lab.tools import MissingTool, postgres_bin

# Just under the half hour after which the lab's load stops by itself.
MINUTES = 28
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def say(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {text}", flush=True)


def show(delivery: Delivery) -> None:
    say(str(delivery))
    if delivery.firing:
        print(f"  {delivery.annotations['description']}\n  {delivery.annotations['runbook_url']}", flush=True)


def directions(drill: Drill, alertmanager: Alertmanager) -> str:
    scene = drill.scene
    exporter = scene.exporters[drill.name()]
    config = f" --config.file {exporter.config_file}" if drill.config else ""
    return f"""
  Status page   {exporter.url}/
  Metrics       {exporter.url}/metrics
  Prometheus    {scene.prometheus.url}/
  Alertmanager  {alertmanager.url}/api/v2/alerts
  Database      {postgres_bin() / "psql"} '{scene.database.dsn()}' -v schema=public -v table=jobs
  Diagnose      {COMMAND} diagnose --dsn '{scene.database.dsn("monitor")}'{config}

Alerts appear below. Ctrl-C stops everything, as does the end of {MINUTES} minutes."""


def outlook(drill: Drill) -> str:
    if not drill.pages:
        return "This is healthy, so no alert is due. For a fault: make demo INCIDENT=notify-stall"
    last_time = Result.load(drill.name()).arrivals
    when = f" In the last drill it took {last_time[0].seconds} s." if last_time else ""
    return f"Expect {drill.pages[0].alert}.{when}"


def stop(*_: object) -> None:
    """A second Ctrl-C must not cut the clean-up short."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main(name: str = BusyQueue.name()) -> None:
    if name not in DRILLS:
        listing = "\n".join(f"  {each:30}{drill.story()}" for each, drill in DRILLS.items())
        sys.exit(f"No incident is called {name}. There are:\n{listing}")
    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    say("Starting PostgreSQL, the exporter, Prometheus and Alertmanager")
    with (
        suppress(KeyboardInterrupt),
        Webhook(show) as webhook,
        Alertmanager(webhook) as alertmanager,
        Prometheus(alertmanager) as prometheus,
        Scene(name, prometheus) as scene,
    ):
        drill = DRILLS[name](scene)
        drill.set_up()
        wait_until(lambda: scene.exporters[name].scrape().get("up"), "the first poll")
        print(directions(drill, alertmanager), flush=True)
        drill.begin()
        say(f"{drill.story()}. {outlook(drill)}")
        time.sleep(MINUTES * 60)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:2])
    except MissingTool as error:
        sys.exit(str(error))

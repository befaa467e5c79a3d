"""Real Procrastinate workers, found by the exporter with no configuration."""

import subprocess
from pathlib import Path

from lab.drills.drill import Drill, Page, Premise
from lab.libraries import python_environment
from lab.process import Process


class ProcrastinateDrill(Drill):
    """The base of those drills: the library's schema and one worker."""

    def command(self, *arguments: str) -> list[str | Path]:
        # -P keeps this folder's modules from shadowing the library's imports.
        app = Path(__file__).with_name("procrastinate_app.py")
        return [python_environment(), "-P", app, self.scene.database.dsn(), *arguments]

    def call(self, *arguments: str) -> None:
        subprocess.run(self.command(*arguments), check=True, capture_output=True, timeout=300)

    def start_worker(self) -> None:
        self.scene.keep("worker", Process(self.command("work")))

    def prepare(self) -> None:
        self.call("schema")
        self.start_worker()


class ProcrastinateStopped(ProcrastinateDrill):
    """Procrastinate's worker stops with 50 jobs to do"""

    pages = (Page("PgQueueOldestJobTooOld", "warning", ('queue "mail"', "procrastinate_jobs")),)

    def begin(self) -> None:
        self.scene.stop("worker")
        self.call("defer", "send_mail")

    def remedy(self) -> None:
        self.start_worker()


class ProcrastinateBackoff(ProcrastinateDrill):
    """50 Procrastinate jobs fail and back off for an hour"""

    premises = (Premise("retrying", 'sum(pgqueue_jobs{HERE,state="retrying"})', 50),)

    def begin(self) -> None:
        self.call("defer", "call_partner")

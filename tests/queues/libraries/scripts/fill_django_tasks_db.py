import os
import sys
from datetime import timedelta

import django
from django.conf import settings
from django.core.management import call_command
from django.utils import timezone
from psycopg.conninfo import conninfo_to_dict

server = conninfo_to_dict(sys.argv[1])
settings.configure(
    INSTALLED_APPS=["django_tasks", "django_tasks_db"],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": server.pop("dbname"),
            "OPTIONS": server,
        }
    },
    TASKS={"default": {"BACKEND": "django_tasks_db.DatabaseBackend", "QUEUES": ["emails", "reports"]}},
)
django.setup()

from django_tasks import task  # noqa: E402 - needs the settings


@task(queue_name="emails")
def send(outcome="succeed"):
    if outcome == "fail":
        raise ValueError
    if outcome == "crash":
        send.enqueue()
        send.enqueue()
        send.using(run_after=timezone.now() - timedelta(days=1)).enqueue()
        send.using(run_after=timezone.now() + timedelta(days=1)).enqueue()
        send.using(queue_name="reports").enqueue()
        os._exit(0)


call_command("migrate")
for outcome in ("succeed", "fail", "crash"):
    send.enqueue(outcome)
call_command("db_worker", "--batch", "--queue-name=emails", "--no-startup-delay", "--no-reload")

import os
from datetime import timedelta

from django.core.management import call_command
from django.utils import timezone
from django_tasks_project import task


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

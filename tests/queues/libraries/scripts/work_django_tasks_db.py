import json
import logging
import sys
import time

from django.core.management import call_command
from django_tasks_project import task

logging.disable()
done = []


@task(queue_name="emails")
def send():
    done.append(("emails", "__main__.send", "succeeded"))


@task(queue_name="emails")
def poison():
    done.append(("emails", "__main__.poison", "failed"))
    raise ValueError


@task(queue_name="reports")
def build():
    time.sleep(0.12)
    done.append(("reports", "__main__.build", "succeeded"))


call_command("migrate", verbosity=0)
print("ready", flush=True)
sys.stdin.readline()
for _ in range(30):
    for each in (send, poison, build):
        each.enqueue()
        done.append((each.queue_name, each.module_path, "enqueued"))
call_command("db_worker", "--batch", "--queue-name=*", "--no-startup-delay", "--no-reload")
print(json.dumps(done))

import os
import sys
import threading
import time
from contextlib import suppress

from dbos import DBOS, SetEnqueueOptions

DBOS(config={"name": "lab", "system_database_url": sys.argv[1], "enable_otlp": False})
is_running = threading.Event()


@DBOS.workflow()
def send(outcome="succeed"):
    if outcome == "fail":
        raise ValueError
    if outcome == "hang":
        is_running.set()
        time.sleep(120)


DBOS.listen_queues(["emails"])
DBOS.launch()
emails = DBOS.register_queue("emails", concurrency=1, polling_interval_sec=0.1)
reports = DBOS.register_queue("reports")
send()
for outcome in ("succeed", "fail"):
    with suppress(ValueError):
        emails.enqueue(send, outcome).get_result(polling_interval_sec=0.1)
# This takes the queue's only slot, so that later workflows wait.
emails.enqueue(send, "hang")
is_running.wait()
for queue in (emails, emails, emails, reports):
    queue.enqueue(send)
with SetEnqueueOptions(delay_seconds=86400):
    emails.enqueue(send)
os._exit(0)

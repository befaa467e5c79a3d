import asyncio
import os
import subprocess
import sys
from datetime import timedelta

import psycopg
from pgqueuer import PsycopgDriver, Queries, QueueManager, RetryRequested


async def connect():
    return Queries(PsycopgDriver(await psycopg.AsyncConnection.connect(sys.argv[1], autocommit=True)))


async def main():
    queries = await connect()
    await queries.install()
    manager = QueueManager(queries)
    is_running = asyncio.Event()

    @manager.entrypoint("emails", on_failure="hold")
    async def send(job):
        if job.payload == b"fail":
            raise ValueError
        if job.payload == b"retry":
            raise RetryRequested(delay=timedelta(days=1))
        if job.payload == b"hang":
            is_running.set()
            await asyncio.sleep(120)

    for payload in (b"succeed", b"fail", b"retry", b"hang"):
        await queries.enqueue("emails", payload)
    worker = asyncio.create_task(manager.run())
    await is_running.wait()
    while sum(row.count for row in await queries.queue_size() if row.status == "picked") > 1:
        await asyncio.sleep(0.05)

    # Waiting for the client blocks the event loop, so the worker cannot take what that adds.
    subprocess.run([sys.executable, __file__, sys.argv[1], "client"], check=True)
    os._exit(worker.done())


async def add_waiting_jobs():
    queries = await connect()
    names = ["emails"] * 4 + ["reports"]
    delays = [None, None, None, timedelta(days=1), None]
    await queries.enqueue(names, [None] * 5, [0] * 5, delays)


asyncio.run(add_waiting_jobs() if sys.argv[2:] else main())

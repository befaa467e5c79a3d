import asyncio
import os
import sys

from oban import Oban, worker
from oban.schema import install

is_running = asyncio.Event()


@worker(queue="emails")
class Send:
    async def process(self, job):
        if job.args.get("hang"):
            is_running.set()
            await asyncio.sleep(120)
        if job.args.get("fail"):
            raise ValueError

    def backoff(self, job):
        return 86400


async def main():
    pool = await Oban.create_pool(sys.argv[1])
    await install(pool)
    oban = await Oban(pool=pool, queues={"emails": 1, "paused": {"limit": 1, "paused": True}}).start()
    for job in (Send.new({}), Send.new({"fail": 1}, max_attempts=1), Send.new({"fail": 1})):
        job = await oban.enqueue(job)
        while (await oban.get_job(job.id)).state in ("available", "executing"):
            await asyncio.sleep(0.05)
    # This takes the queue's only slot, so that later jobs wait.
    await oban.enqueue(Send.new({"hang": 1}))
    await is_running.wait()
    for queue in ("emails", "emails", "emails", "reports", "paused"):
        await oban.enqueue(Send.new({}, queue=queue))
    await oban.enqueue(Send.new({}, schedule_in=86400))
    # No node stages this queue.
    await oban.enqueue(Send.new({}, queue="unpromoted", schedule_in=1))
    await asyncio.sleep(1.5)
    os._exit(0)


asyncio.run(main())

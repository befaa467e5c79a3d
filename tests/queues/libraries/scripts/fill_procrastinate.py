import asyncio
import sys

import procrastinate

app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=sys.argv[1]))


@app.task(queue="emails", name="succeed")
async def succeed():
    pass


@app.task(queue="emails", name="fail")
async def fail():
    raise ValueError


@app.task(queue="emails", name="retry", retry=procrastinate.RetryStrategy(wait=86400))
async def retry():
    raise ValueError


async def main():
    async with app.open_async():
        await app.schema_manager.apply_schema_async()
        for task in (succeed, fail, retry):
            await task.defer_async()
        await app.run_worker_async(wait=False)

        await succeed.configure(lock="account").defer_async()
        await app.job_manager.fetch_job(None, await app.job_manager.register_worker())
        await succeed.configure(lock="account", queue="held").defer_async()
        await succeed.defer_async()
        await succeed.defer_async()
        await succeed.configure(schedule_in={"days": -1}).defer_async()
        await succeed.configure(schedule_in={"days": 1}).defer_async()
        await succeed.configure(queue="reports").defer_async()


asyncio.run(main())

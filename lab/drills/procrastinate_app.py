"""A Procrastinate application, run by the Python that has the library: `DSN schema|defer TASK|work`."""

import asyncio
import importlib
import sys

# By name, because the library is not installed where the lab is type-checked.
procrastinate = importlib.import_module("procrastinate")

JOBS = 50


def send_mail() -> None:
    pass


def call_partner() -> None:
    raise ConnectionError("the partner's API is down")


async def main(dsn: str, action: str, task: str = "") -> None:
    connector = procrastinate.PsycopgConnector(conninfo=dsn, min_size=1, max_size=2)
    app = procrastinate.App(connector=connector)
    app.task(name="send_mail", queue="mail")(send_mail)
    app.task(name="call_partner", queue="partner", retry=procrastinate.RetryStrategy(wait=3600))(call_partner)
    async with app.open_async():
        if action == "schema":
            await app.schema_manager.apply_schema_async()
        elif action == "defer":
            for _ in range(JOBS):
                await app.tasks[task].defer_async()
        else:
            await asyncio.wait_for(app.run_worker_async(), 1800)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

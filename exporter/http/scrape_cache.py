"""Renders each snapshot once per format, however many scrapers ask."""

import asyncio

from exporter.http.exposition import Format, render
from exporter.poller.snapshot import Snapshot


class ScrapeCache:
    """For one target."""

    def __init__(self) -> None:
        self._subject: tuple[Snapshot | None, bool] | None = None
        self._bodies: dict[Format, asyncio.Future[bytes]] = {}
        self._last_scraped: Format | None = None

    async def body(self, snapshot: Snapshot | None, reload_succeeded: bool, form: Format) -> bytes:
        self._last_scraped = form
        return await asyncio.shield(self._render(snapshot, reload_succeeded, form))

    def prepare(self, snapshot: Snapshot | None, reload_succeeded: bool) -> None:
        """Has the next scrape's body ready before it comes."""
        if self._last_scraped:
            self._render(snapshot, reload_succeeded, self._last_scraped)

    def _render(
        self, snapshot: Snapshot | None, reload_succeeded: bool, form: Format
    ) -> asyncio.Future[bytes]:
        if self._subject != (snapshot, reload_succeeded):
            self._subject, self._bodies = (snapshot, reload_succeeded), {}
        if form not in self._bodies:
            loop = asyncio.get_running_loop()
            self._bodies[form] = loop.run_in_executor(None, render, snapshot, reload_succeeded, form)
        return self._bodies[form]

"""The routes, as an ASGI application."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from exporter.http.access import Access
from exporter.http.exposition import Format
from exporter.http.scrape_cache import ScrapeCache
from exporter.http.status_page import CONTENT_SECURITY_POLICY, status_page
from exporter.poller.snapshot import Snapshot
from exporter.poller.target import Target

FIXED_PATHS = ("/", "/probe", "/-/healthy", "/-/ready")


class Response(NamedTuple):
    status: int
    body: bytes
    headers: Mapping[str, str]


def _plain(status: int, text: str, **headers: str) -> Response:
    return Response(status, f"{text}\n".encode(), {"content-type": "text/plain; charset=utf-8", **headers})


class Routes:
    def __init__(self, targets: Mapping[str, Target], access: Access, telemetry_path: str) -> None:
        self.reload_succeeded = True
        self._targets = targets
        self._access = access
        self._telemetry_path = telemetry_path
        self._caches: dict[str, ScrapeCache] = defaultdict(ScrapeCache)

    def poll_finished(self, name: str) -> None:
        self._caches[name].prepare(self._snapshot(name), self.reload_succeeded)

    def _snapshot(self, name: str) -> Snapshot | None:
        return self._targets[name].snapshot if name in self._targets else None

    async def __call__(
        self, request: Mapping[str, Any], _: object, send: Callable[[dict[str, Any]], Awaitable[None]]
    ) -> None:
        response = await self._respond(request)
        headers = {
            "content-length": str(len(response.body)),
            **response.headers,
            **self._access.config.headers,
        }
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": response.status, "headers": encoded})
        await send({"type": "http.response.body", "body": response.body})

    async def _respond(self, request: Mapping[str, Any]) -> Response:
        path = request["path"]
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in request["headers"]}
        if request["method"] not in ("GET", "HEAD"):
            return _plain(405, "Use GET.", allow="GET, HEAD")
        if path == "/-/healthy":
            return _plain(200, "Healthy.")
        if path == "/-/ready":
            # Ready whatever the poll found: a sidecar that is not would take its pod out of service.
            is_ready = any(target.snapshot for target in self._targets.values())
            return _plain(200, "Ready.") if is_ready else _plain(503, "The first poll is under way.")
        if not await self._access.allows(headers.get("authorization", "")):
            return _plain(401, "Unauthorized.", **{"www-authenticate": 'Basic realm="pg-queue-exporter"'})
        if path == self._telemetry_path:
            return await self._metrics("", headers)
        if path == "/probe":
            names = parse_qs(request["query_string"].decode("latin-1")).get("target", [])
            if len(names) != 1:
                return _plain(400, "Give one target: /probe?target=NAME")
            if names[0] not in self._targets:
                return _plain(404, "No such name under `targets` in the config file.")
            return await self._metrics(names[0], headers)
        if path == "/":
            snapshots = {name: target.snapshot for name, target in self._targets.items()}
            page = await asyncio.to_thread(
                status_page, snapshots, self._telemetry_path, self.reload_succeeded
            )
            page_headers = {"content-type": "text/html; charset=utf-8"}
            return Response(
                200, page.encode(), page_headers | {"content-security-policy": CONTENT_SECURITY_POLICY}
            )
        return _plain(404, "Not found.")

    async def _metrics(self, name: str, headers: Mapping[str, str]) -> Response:
        form = Format.negotiate(headers.get("accept", ""), headers.get("accept-encoding", ""))
        body = await self._caches[name].body(self._snapshot(name), self.reload_succeeded, form)
        encoding = {"content-encoding": "gzip"} if form.is_gzipped else {}
        return Response(
            200, body, {"content-type": form.content_type, "vary": "Accept, Accept-Encoding", **encoding}
        )

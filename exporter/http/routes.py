"""The routes, and what each answers."""

from collections import defaultdict
from collections.abc import Mapping

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router

from exporter.config.alerts import Alerts
from exporter.http.access import Access
from exporter.http.exposition import Format
from exporter.http.gate import Gate, plain, request_header
from exporter.http.scrape_cache import ScrapeCache
from exporter.http.status_routes import NO_SUCH_TARGET, StatusRoutes
from exporter.poller.snapshot import Snapshot
from exporter.poller.target import Target

_HEALTH_PATHS = ("/-/healthy", "/-/ready")
FIXED_PATHS = ("/", "/probe", *_HEALTH_PATHS)


class Routes:
    def __init__(
        self, targets: Mapping[str, Target], access: Access, telemetry_path: str, alerts: Alerts
    ) -> None:
        self.status = StatusRoutes(targets, telemetry_path, alerts)
        self._targets = targets
        self._caches: dict[str, ScrapeCache] = defaultdict(ScrapeCache)
        routes = [
            # First, so that the metrics may take the path of the API or the runbooks.
            Route(telemetry_path, self._metrics),
            Route("/probe", self._probe),
            Route("/-/healthy", self._healthy),
            Route("/-/ready", self._ready),
            *self.status.routes,
        ]
        router = Router(routes, redirect_slashes=False, default=plain(404, "Not found."))
        self.application = Gate(router, access, open_paths=_HEALTH_PATHS)

    def poll_finished(self, name: str) -> None:
        if cache := self._caches.get(name):
            cache.prepare(self._snapshot(name), self.status.reload_succeeded)

    def forget(self, name: str) -> None:
        """Frees the last snapshot and bodies of a target that is gone."""
        self._caches.pop(name, None)
        self.status.forget(name)

    async def _metrics(self, request: Request) -> Response:
        return await self._scrape("", request)

    async def _probe(self, request: Request) -> Response:
        # The empty name is the main server's, which is no entry of `targets`.
        names = [name for name in request.query_params.getlist("target") if name]
        if len(names) != 1:
            return plain(400, "Give one target: /probe?target=NAME")
        if names[0] not in self._targets:
            return plain(404, NO_SUCH_TARGET)
        return await self._scrape(names[0], request)

    async def _healthy(self, _: Request) -> Response:
        return plain(200, "Healthy.")

    async def _ready(self, _: Request) -> Response:
        # Ready whatever the poll found: a sidecar that is not would take its pod out of service.
        is_ready = any(target.snapshot for target in self._targets.values())
        return plain(200, "Ready.") if is_ready else plain(503, "The first poll is under way.")

    async def _scrape(self, name: str, request: Request) -> Response:
        accept, encodings = (request_header(request.scope, key) for key in ("accept", "accept-encoding"))
        form = Format.negotiate(accept, encodings)
        body = await self._caches[name].body(self._snapshot(name), self.status.reload_succeeded, form)
        encoding = {"content-encoding": "gzip"} if form.is_gzipped else {}
        headers = {"content-type": form.content_type, "vary": "Accept, Accept-Encoding", **encoding}
        return Response(body, headers=headers)

    def _snapshot(self, name: str) -> Snapshot | None:
        return self._targets[name].snapshot if name in self._targets else None

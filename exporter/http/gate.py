"""What applies to every request before it is routed: the method, the password and the configured headers."""

from collections.abc import Collection, Mapping

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from exporter.http.access import Access


def plain(status: int, text: str, headers: Mapping[str, str] | None = None) -> Response:
    return PlainTextResponse(f"{text}\n", status, headers)


def request_header(scope: Scope, name: str) -> str:
    """The last of that name, or nothing."""
    return "".join(Headers(scope=scope).getlist(name)[-1:])


class Gate:
    """Outside the router, so that a route asks for the password unless it is listed as open."""

    def __init__(self, router: ASGIApp, access: Access, open_paths: Collection[str]) -> None:
        self._router = router
        self._access = access
        self._open_paths = open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._access.config.headers)
            await send(message)

        respond = await self._refusal(scope) or self._router
        await respond(scope, receive, send_with_headers)

    async def _refusal(self, scope: Scope) -> Response | None:
        if scope["method"] not in ("GET", "HEAD"):
            return plain(405, "Use GET.", {"allow": "GET, HEAD"})
        is_open = scope["path"] in self._open_paths
        if not is_open and not await self._access.allows(request_header(scope, "authorization")):
            return plain(401, "Unauthorized.", {"www-authenticate": 'Basic realm="pg-queue-exporter"'})
        return None

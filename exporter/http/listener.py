"""The listening socket: uvicorn's HTTP, with limits on clients that hold a connection and do nothing."""

import asyncio
import ssl
from typing import Any, ClassVar

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

_FIRST_REQUEST_SECONDS = 15
_KEEP_ALIVE_SECONDS = 130
_MAX_CONNECTIONS = 512


class _Connection(H11Protocol):
    # Longest unanswered first.
    _deadlines: ClassVar[dict["_Connection", asyncio.TimerHandle]] = {}

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        if len(self._deadlines) >= _MAX_CONNECTIONS:
            next(iter(self._deadlines))._drop()
        self._expect_a_response_within(_FIRST_REQUEST_SECONDS)

    def on_response_complete(self) -> None:
        if self in self._deadlines:
            self._expect_a_response_within(_KEEP_ALIVE_SECONDS)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget()
        super().connection_lost(exc)

    def _expect_a_response_within(self, seconds: float) -> None:
        self._forget()
        self._deadlines[self] = self.loop.call_later(seconds, self._drop)

    def _drop(self) -> None:
        self._forget()
        self.transport.abort()

    def _forget(self) -> None:
        if deadline := self._deadlines.pop(self, None):
            deadline.cancel()


async def listen(application: Any, host: str, port: int, tls: ssl.SSLContext | None) -> asyncio.Server:
    config = uvicorn.Config(
        application,
        http=_Connection,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    config.load()
    state = ServerState()
    return await asyncio.get_running_loop().create_server(
        lambda: _Connection(config, state, {}),
        host or None,
        port,
        ssl=tls,
        ssl_handshake_timeout=_FIRST_REQUEST_SECONDS if tls else None,
        backlog=_MAX_CONNECTIONS,
    )

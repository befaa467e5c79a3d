"""The listening socket: uvicorn's HTTP, with limits on clients that hold a connection and do nothing."""

import asyncio
import ssl
from collections.abc import Callable
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

_FIRST_REQUEST_SECONDS = 15
_KEEP_ALIVE_SECONDS = 130
_MAX_CONNECTIONS = 512


class _Deadlines:
    """Drops connections that go unanswered. uvicorn has no timeout for a request that never ends."""

    def __init__(self) -> None:
        # Longest unanswered first.
        self._timers: dict[asyncio.Transport, asyncio.TimerHandle] = {}

    def admit(self, transport: asyncio.Transport) -> None:
        if len(self._timers) >= _MAX_CONNECTIONS:
            self._drop(next(iter(self._timers)))
        self._start(transport, _FIRST_REQUEST_SECONDS)

    def renew(self, transport: asyncio.Transport) -> None:
        if transport in self._timers:
            self.forget(transport)
            self._start(transport, _KEEP_ALIVE_SECONDS)

    def forget(self, transport: asyncio.Transport) -> None:
        if timer := self._timers.pop(transport, None):
            timer.cancel()

    def _start(self, transport: asyncio.Transport, seconds: float) -> None:
        self._timers[transport] = asyncio.get_running_loop().call_later(seconds, self._drop, transport)

    def _drop(self, transport: asyncio.Transport) -> None:
        self.forget(transport)
        transport.abort()


class _Connection(asyncio.Protocol):
    """Keeps one connection's deadline, and passes all else on to the HTTP protocol."""

    def __init__(self, deadlines: _Deadlines, new_http: Callable[..., asyncio.Protocol]) -> None:
        self._deadlines = deadlines
        self._new_http = new_http

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._http = self._new_http(app_state={"transport": transport})
        self._http.connection_made(transport)
        self._deadlines.admit(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadlines.forget(self._transport)
        self._http.connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._http.data_received(data)

    def eof_received(self) -> bool | None:
        return self._http.eof_received()

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._http.resume_writing()


async def listen(application: ASGIApp, host: str, port: int, tls: ssl.SSLContext | None) -> asyncio.Server:
    deadlines = _Deadlines()

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        await application(scope, receive, send)
        deadlines.renew(scope["state"]["transport"])

    config = uvicorn.Config(
        answer,
        http="h11",
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    config.load()
    # uvicorn's own serve() would take over the signals, and cannot limit a TLS handshake.
    http_protocol: Callable[..., asyncio.Protocol] = config.http_protocol_class
    new_http = partial(http_protocol, config=config, server_state=uvicorn.Server(config).server_state)
    return await asyncio.get_running_loop().create_server(
        lambda: _Connection(deadlines, new_http),
        host or None,
        port,
        ssl=tls,
        ssl_handshake_timeout=_FIRST_REQUEST_SECONDS if tls else None,
        backlog=_MAX_CONNECTIONS,
    )

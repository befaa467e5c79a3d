"""A loopback TCP proxy that can freeze: it keeps every socket open and passes nothing on."""

import socket
import threading
from contextlib import suppress
from typing import Self


class Proxy:
    def __init__(self, upstream_port: int) -> None:
        self.flowing = threading.Event()
        self.flowing.set()
        self._upstream = ("127.0.0.1", upstream_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.port = int(self._listener.getsockname()[1])

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        for held in self._sockets:
            with suppress(OSError), held:
                held.shutdown(socket.SHUT_RDWR)
        self.flowing.set()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._sockets.append(client)
                self.flowing.wait()
                server = socket.create_connection(self._upstream)
                self._sockets.append(server)
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                self.flowing.wait()
                sink.sendall(data)
        self.flowing.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

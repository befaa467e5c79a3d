"""TLS and basic auth, from a web config that is read again whenever one of its files changes."""

import asyncio
import base64
import hashlib
import ssl
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bcrypt

from exporter.config.errors import ConfigError
from exporter.config.web import WebConfig, load_web_config
from exporter.logs import fields, log

_BCRYPT_MAX_BYTES = 72


def _versions(files: Iterable[Path]) -> list[tuple[int, int, int] | None]:
    def version(file: Path) -> tuple[int, int, int] | None:
        try:
            status = file.stat()
        except OSError:
            return None
        return status.st_ino, status.st_ctime_ns, status.st_size

    return [version(file) for file in files]


class Access:
    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._config = load_web_config(file) if file else WebConfig()
        self._versions = _versions(self._config.files)
        self._accepted: set[bytes] = set()
        self._one_check_at_a_time = asyncio.Lock()

    @property
    def config(self) -> WebConfig:
        versions = _versions(self._config.files)
        if self._file and versions != self._versions:
            self._versions = versions
            self._reload(self._file)
        return self._config

    def _reload(self, file: Path) -> None:
        try:
            config = load_web_config(file)
            # A file caught empty while it is being rewritten must not open the port.
            if bool(config.tls) != bool(self._config.tls) or (
                self._config.password_hashes and not config.password_hashes
            ):
                raise ConfigError(f"{file}: turning TLS on or off, or passwords off, takes a restart")
        except ConfigError as error:
            log.error("keeping the old web config", extra=fields(error=error))
            return
        if config.files != self._config.files:
            self._versions = _versions(config.files)
        self._config, self._accepted = config, set()
        log.info("web config reloaded")

    def tls(self) -> ssl.SSLContext | None:
        access = self

        class Current(ssl.SSLContext):
            """asyncio keeps one context per listener; this one hands each connection to the latest."""

            def wrap_bio(self, *arguments: Any, **options: Any) -> ssl.SSLObject:
                context = access.config.tls
                assert context
                return context.wrap_bio(*arguments, **options)

        return Current(ssl.PROTOCOL_TLS_SERVER) if self._config.tls else None

    async def allows(self, authorization: str) -> bool:
        hashes = self.config.password_hashes
        accepted = self._accepted
        digest = hashlib.sha256(authorization.encode()).digest()
        # bcrypt is slow on purpose, so only a first or a wrong attempt pays for it.
        if not hashes or digest in accepted:
            return True
        scheme, _, encoded = authorization.partition(" ")
        if scheme.lower() != "basic":
            return False
        try:
            user, _, password = base64.b64decode(encoded, validate=True).partition(b":")
        except ValueError:
            return False
        # An unknown user takes as long as a known one.
        expected = hashes.get(user) or next(iter(hashes.values()))
        async with self._one_check_at_a_time:
            matches = await asyncio.to_thread(bcrypt.checkpw, password[:_BCRYPT_MAX_BYTES], expected)
        if matches and user in hashes:
            accepted.add(digest)
        return digest in accepted

"""Turns DSNs, variables and secret files into connection parameters without ever quoting them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

from exporter.config.errors import ConfigError

_MAX_SECRET_CHARACTERS = 65536
_URI_SCHEME = re.compile(r"postgres(?:ql)?://", re.IGNORECASE)
_DSN_ADVICE = (
    "not a valid connection string; write postgresql://user@host:5432/database or 'host=... dbname=...',"
    " and percent-encode @ / % and spaces in a password, or move it to password_file or DATA_SOURCE_PASS"
)


@dataclass(frozen=True)
class Secret:
    """A value or a file, read anew each time so that it can rotate. Errors name only its `origin`."""

    origin: str
    source: str | Path = field(repr=False)

    def read(self) -> str:
        if isinstance(self.source, str):
            return self.source
        try:
            with self.source.open(encoding="utf-8-sig", newline="") as stream:
                text = stream.read(_MAX_SECRET_CHARACTERS + 1)
        except OSError as error:
            raise ConfigError(f"{self.origin}: cannot read the file it names: {error.strerror}") from None
        except UnicodeError:
            raise ConfigError(f"{self.origin}: the file it names is not UTF-8; save it as UTF-8") from None
        if len(text) > _MAX_SECRET_CHARACTERS or not text.strip("\r\n"):
            raise ConfigError(f"{self.origin}: the file it names is empty or over 64 KiB; check the path")
        return text.rstrip("\r\n")


def _has_stray_at_sign(uri_rest: str) -> bool:
    """libpq would take the tail of such a password for a host or database, and errors name those."""
    if "@" in uri_rest.partition("/")[0]:
        return uri_rest.count("@") > 1
    address = uri_rest.partition("?")[0]
    return "@" in address or ("@" in uri_rest and bool(re.match(r"[^/:]*:[^/]*/[^?]*[^\w?]", address)))


def _parse_dsn(origin: str, dsn: str) -> dict[str, str]:
    dsn = dsn.strip()
    scheme = _URI_SCHEME.match(dsn)
    rest = dsn[scheme.end() :] if scheme else ""
    try:
        parsed = conninfo_to_dict(f"postgresql://{rest}" if scheme else dsn)
    except (psycopg.Error, ValueError):
        raise ConfigError(f"{origin}: {_DSN_ADVICE}") from None
    parameters = {key: str(value) for key, value in parsed.items()}
    if "\0" in dsn or _has_stray_at_sign(rest) or not re.fullmatch("[0-9,]*", parameters.get("port", "")):
        raise ConfigError(f"{origin}: {_DSN_ADVICE}")
    if any("password=" in value.lower() for key, value in parameters.items() if "password" not in key):
        raise ConfigError(f"{origin}: a password has run into another parameter; check the separators")
    return parameters


@dataclass(frozen=True)
class Connection:
    """libpq fills in from its PG* variables whatever this leaves out."""

    dsn: Secret | None = None
    scheme_is_optional: bool = False
    user: Secret | None = None
    password: Secret | None = None
    outranked_by_dsn: frozenset[str] = frozenset()

    def parameters(self) -> dict[str, str]:
        parameters = {}
        if self.dsn:
            text = self.dsn.read().strip()
            if self.scheme_is_optional and not _URI_SCHEME.match(text):
                text = f"postgresql://{text}"
            parameters = _parse_dsn(self.dsn.origin, text)
        for key, secret in (("user", self.user), ("password", self.password)):
            if secret and not (key in self.outranked_by_dsn and key in parameters):
                parameters[key] = secret.read()
                if re.search("[\0\ud800-\udfff]", parameters[key]):
                    raise ConfigError(f"{secret.origin}: not UTF-8 text; save it as UTF-8")
        return parameters

    def address(self) -> tuple[str | None, ...] | None:
        """What tells one server from another. None while the DSN cannot be read."""
        try:
            parameters = self.parameters()
        except ConfigError:
            return None
        return tuple(parameters.get(key) for key in ("host", "hostaddr", "port", "service"))


def _variable(environment: Mapping[str, str], name: str) -> Secret | None:
    if file := environment.get(f"{name}_FILE"):
        return Secret(f"{name}_FILE", Path(file))
    return Secret(name, environment[name]) if environment.get(name) else None


def layered(flag: str | None, environment: Mapping[str, str], file: Connection) -> Connection:
    """Flag beats environment beats file, for the DSN, the user and the password alike."""
    whole = Secret("--dsn", flag) if flag else _variable(environment, "DATA_SOURCE_NAME")
    uri = None if whole else _variable(environment, "DATA_SOURCE_URI")
    password = _variable(environment, "DATA_SOURCE_PASS")
    outranked = {"user", "password"} if whole else {"password"} if uri and not password else set()
    return Connection(
        dsn=whole or uri or file.dsn,
        scheme_is_optional=uri is not None,
        user=_variable(environment, "DATA_SOURCE_USER"),
        password=password or file.password,
        outranked_by_dsn=frozenset(outranked),
    )

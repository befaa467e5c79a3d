"""A throwaway PostgreSQL server on a free loopback port."""

import atexit
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from lab.process import Process, free_port, hand_to_server_user, unprivileged
from lab.tools import postgres_bin, program_environment

Connection = psycopg.Connection[tuple[Any, ...]]

DEFAULT_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "shared_preload_libraries": "pg_stat_statements",
    "max_prepared_transactions": "10",
    "wal_level": "logical",
    "fsync": "off",
}

PROVIDER = "provider"
# What a provider's console or hooks do for an administrator whom plain PostgreSQL would refuse.
_PROVIDERS_WORK = re.compile(
    r"""(?:^|(?<=;)) \s* (
        (?: CREATE\ EXTENSION | CHECKPOINT | SELECT\ (?:\w+\.)?pg_(?:stat_\w*reset|switch_wal|promote)
          | (?:GRANT|REVOKE)\ EXECUTE\ ON\ FUNCTION\ pg_ ) [^;]* )""",
    re.VERBOSE,
)
_MAINTENANCE = re.compile(r"\s*(VACUUM|ANALYZE)\b")
_STATISTICS_LAG_SECONDS = 0.5
"""Before PostgreSQL 15, statistics come from a file that may be this old."""
_ROLES = """
CREATE ROLE postgres LOGIN CREATEROLE CREATEDB REPLICATION {rank} IN ROLE pg_signal_backend;
GRANT pg_monitor TO postgres WITH ADMIN OPTION;
ALTER DATABASE postgres OWNER TO postgres;
SET ROLE postgres;
CREATE ROLE monitor LOGIN IN ROLE pg_monitor"""


def _new_folder() -> Path:
    return hand_to_server_user(Path(tempfile.mkdtemp(prefix="pgqueue-lab-")))


def _run(program: Path, *arguments: str | Path) -> None:
    command = unprivileged([program, *arguments])
    done = subprocess.run(command, env=program_environment(program), cwd="/", capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{program.name} failed:\n{done.stderr}")


@contextmanager
def _to_its_end(connection: Connection) -> Iterator[Connection]:
    """Waits for the backend to exit. It hands in its statistics only then, and their order changes their sums."""
    with socket.socket(fileno=os.dup(connection.fileno())) as line:
        with connection:
            yield connection
        line.settimeout(60)
        with suppress(ConnectionResetError):
            while line.recv(4096):
                pass


def _rows(connection: Connection, statement: str | sql.Composed) -> list[tuple[Any, ...]]:
    cursor = connection.execute(statement)
    return cursor.fetchall() if cursor.description else []


@cache
def _empty_cluster() -> Path:
    """Servers start from a copy, which costs a tenth of an initdb."""
    folder = _new_folder()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    options = ("-U", PROVIDER, "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
    _run(postgres_bin() / "initdb", "-D", folder / "data", *options)
    return folder / "data"


class Postgres:
    """Trusts every loopback login. `provider` is a superuser, and `monitor` has pg_monitor and no more.

    `postgres` is the administrator, who does whatever names no other role. On a managed server it is no superuser.
    """

    managed = False

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        *,
        managed: bool | None = None,
        primary: Self | None = None,
    ) -> None:
        self.settings = {**DEFAULT_SETTINGS, **(settings or {})}
        self.managed = self.managed if managed is None else managed
        self.port = free_port()
        self.folder = _new_folder()
        self.data = self.folder / "data"
        self.process: Process | None = None
        self.environment: dict[str, str] = {}
        self._primary = primary

    def __enter__(self) -> Self:
        try:
            if self._primary:
                source = self._primary.dsn(application_name="standby")
                options = ("-R", "--no-sync", "-c", "fast")
                _run(postgres_bin() / "pg_basebackup", "-D", self.data, "-d", source, *options)
            else:
                _run(Path("cp"), "-a", _empty_cluster(), self.data)
            self.configure()
            self.start()
            if not self._primary:
                self.execute(
                    _ROLES.format(rank="NOSUPERUSER" if self.managed else "SUPERUSER"), user=PROVIDER
                )
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)

    def configure(self, **settings: object) -> None:
        """Writes postgresql.conf (ALTER SYSTEM still overrides it) and reloads a running server."""
        self.settings |= settings
        lines = (f"{name} = '{value}'\n" for name, value in {**self.settings, "port": self.port}.items())
        (self.data / "postgresql.conf").write_text("".join(lines))
        if self.process:
            self.process.popen.send_signal(signal.SIGHUP)

    def start(self) -> None:
        self.process = Process(
            [postgres_bin() / "postgres", "-D", self.data], env=self.environment, drop_root=True
        )
        self.process.wait_ready(self._accepts_connections, "PostgreSQL")

    def _accepts_connections(self) -> bool:
        return psycopg.pq.PGconn.ping(self.dsn(user=PROVIDER).encode()) == psycopg.pq.Ping.OK

    def stop(self, stop_signal: signal.Signals = signal.SIGINT) -> None:
        if self.process:
            self.process.stop(stop_signal)
            self.process = None

    def crash(self) -> None:
        self.stop(signal.SIGQUIT)

    def standby(self, settings: Mapping[str, object] | None = None) -> Self:
        """A streaming standby (application_name `standby`), started by `with`."""
        return type(self)({**self.settings, **(settings or {})}, managed=self.managed, primary=self)

    def dsn(self, database: str = "postgres", user: str = "postgres", **options: str) -> str:
        return make_conninfo(host="127.0.0.1", port=self.port, dbname=database, user=user, **options)

    def connect(self, database: str = "postgres", user: str = "postgres", **options: str) -> Connection:
        """In autocommit mode: say BEGIN to open a transaction."""
        return psycopg.connect(self.dsn(database, user, **options), autocommit=True)

    def execute(
        self, statement: str | sql.Composed, database: str = "postgres", user: str = "postgres"
    ) -> list[tuple[Any, ...]]:
        """On a managed server the provider steps in for its own work, which then ends the transaction."""
        parts = (
            _PROVIDERS_WORK.split(statement) if self.managed and isinstance(statement, str) else [statement]
        )
        with _to_its_end(self.connect(database, user)) as connection:
            results = [
                self._as_provider(part, database) if position % 2 else _rows(connection, part)
                for position, part in enumerate(parts)
                if part
            ]
        if isinstance(statement, str) and _MAINTENANCE.match(statement) and self.version < 15:
            time.sleep(_STATISTICS_LAG_SECONDS)
        return results[0] if results else []

    def _as_provider(self, statement: str | sql.Composed, database: str) -> list[tuple[Any, ...]]:
        with self.connect(database, PROVIDER) as connection:
            return _rows(connection, statement)

    def create_database(self, name: str, options: str = "") -> "Database":
        """`monitor` may read every table that `postgres` then creates in it."""
        self.execute(sql.SQL("CREATE DATABASE {} {}").format(sql.Identifier(name), sql.SQL(options)))
        self.execute(
            "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO monitor;"
            "ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO monitor",
            name,
        )
        return Database(self, name)

    @property
    def version(self) -> int:
        return int((self.data / "PG_VERSION").read_text())


class Database:
    def __init__(self, server: Postgres, name: str) -> None:
        self.server = server
        self.name = name

    def dsn(self, user: str = "postgres", **options: str) -> str:
        return self.server.dsn(self.name, user, **options)

    def connect(self, user: str = "postgres", **options: str) -> Connection:
        return self.server.connect(self.name, user, **options)

    def execute(self, statement: str | sql.Composed, user: str = "postgres") -> list[tuple[Any, ...]]:
        return self.server.execute(statement, self.name, user)

    def value(self, statement: str) -> Any:
        return self.execute(statement)[0][0]

    def drop(self) -> None:
        statement = sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(self.name))
        self.server.execute(statement, user=PROVIDER)

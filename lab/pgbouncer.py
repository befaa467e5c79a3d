"""PgBouncer in transaction mode before a throwaway server."""

from collections.abc import Iterator
from contextlib import contextmanager

from lab.postgres import Postgres
from lab.process import Process, free_port, port_is_open
from lab.tools import program


@contextmanager
def pgbouncer(server: Postgres, pool_size: int) -> Iterator[int]:
    """Yields its port."""
    port = free_port()
    users, settings = server.folder / "users.txt", server.folder / "pgbouncer.ini"
    users.write_text('"monitor" ""\n')
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = trust\nauth_file = {users}\npool_mode = transaction\ndefault_pool_size = {pool_size}\n"
    )
    with Process([program("pgbouncer"), settings], drop_root=True) as process:
        process.wait_ready(lambda: port_is_open(port), "PgBouncer")
        yield port

"""Child processes on loopback that end with their `with` block."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from lab.tools import program_environment

T = TypeVar("T")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def cpu_seconds(pid: int, of_children: bool = False) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    ticks = fields[13:15] if of_children else fields[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def port_is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(check: Callable[[], T | None], what: str, timeout: float = 60, pause: float = 0.05) -> T:
    """The first truthy result. The timeout only ends a hang; it is no claim about speed."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(pause)
    return result


def hand_to_server_user(path: Path) -> Path:
    """PostgreSQL and PgBouncer refuse to run as root, so root's files go to `nobody`."""
    if os.geteuid() == 0:
        for item in (path, *path.rglob("*")):
            shutil.chown(item, "nobody")
    return path


def unprivileged(command: Sequence[str | Path]) -> list[str | Path]:
    """As `nobody` when we are root."""
    if os.geteuid() != 0:
        return list(command)
    nobody = pwd.getpwnam("nobody")
    drop = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
    return [*drop, *command]


class Process:
    """Runs in its own session, so that Ctrl-C reaches only the lab, which then stops it in order."""

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        drop_root: bool = False,
        stop_signal: signal.Signals = signal.SIGTERM,
    ) -> None:
        self._stop_signal = stop_signal
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115 - read after the process ends
        environment = program_environment(Path(command[0]))
        if drop_root:
            # Set after root is dropped: a preloaded library would otherwise first run as root.
            command = unprivileged(["env", *(f"{k}={v}" for k, v in (env or {}).items()), *command])
        else:
            environment |= env or {}
        self.popen = subprocess.Popen(
            command,
            env=environment,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    @property
    def pid(self) -> int:
        return self.popen.pid

    @property
    def log(self) -> str:
        descriptor = self._output.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def wait_ready(self, check: Callable[[], object], what: str) -> None:
        def ready() -> object:
            if self.popen.poll() is not None:
                raise RuntimeError(f"{what} exited with {self.popen.returncode}:\n{self.log}")
            return check()

        try:
            wait_until(ready, what)
        except BaseException:
            self.stop()
            raise

    def stop(self, stop_signal: signal.Signals | None = None) -> int:
        self.popen.send_signal(stop_signal or self._stop_signal)
        try:
            return self.popen.wait(20)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            return self.popen.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

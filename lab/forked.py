"""One-shot commands without their start-up, which costs more than most polls."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from exporter.cli import main

_forks = multiprocessing.get_context("forkserver")
# No more than the command imports at its start, so that an import missing later still fails.
_forks.set_forkserver_preload(["exporter.cli.commands", __name__])


def _become(command: list[str], environment: Mapping[str, str], outputs: Sequence[Path]) -> None:
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = command
    main()


def fork(
    command: list[str], environment: Mapping[str, str], timeout: float
) -> subprocess.CompletedProcess[str]:
    """The command in a process of its own, which is a copy of one that has done the imports."""
    with tempfile.TemporaryDirectory() as folder:
        stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
        child = _forks.Process(target=_become, args=(command, environment, (stdout, stderr)), daemon=True)
        child.start()
        child.join(timeout)
        if child.exitcode is None:
            child.kill()
            raise subprocess.TimeoutExpired(command, timeout)
        return subprocess.CompletedProcess(command, child.exitcode, stdout.read_text(), stderr.read_text())

"""Follows the tutorial command by command, in an empty folder, from a wheel."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from lab.postgres import PROVIDER
from lab.process import free_port
from lab.prometheus import prometheus_command
from lab.tools import ROOT, postgres_bin, program_environment

STEPS = re.findall(r"```(sh|text)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)


def build_wheel(source):
    for folder in ("exporter", "docs"):
        shutil.copytree(ROOT / folder, source / folder, symlinks=True)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--wheel"], cwd=source, check=True, capture_output=True)
    return next(source.glob("dist/*.whl"))


def put_on_path(folder, name, command):
    libraries = program_environment(Path(command[0])).get("LD_LIBRARY_PATH", "")
    script = (
        f'#!/bin/sh\nLD_LIBRARY_PATH={shlex.quote(libraries)} exec {shlex.join(map(str, command))} "$@"\n'
    )
    (folder / name).write_text(script)
    (folder / name).chmod(0o755)


@pytest.mark.slow
def test_the_tutorial_leads_to_its_alert(own_server, tmp_path):
    # The grants end in a line that only a superuser may run, and this psql stops at any error.
    own_server.execute("ALTER ROLE postgres SUPERUSER", user=PROVIDER)
    programs, home = tmp_path / "bin", tmp_path / "home"
    for folder in (programs, home):
        folder.mkdir()
    put_on_path(programs, "psql", [postgres_bin() / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1"])
    put_on_path(programs, "prometheus", prometheus_command())
    put_on_path(programs, "python3", [sys.executable])
    environment = os.environ | {
        "PATH": f"{programs}:{os.defpath}",
        "PACKAGE": str(build_wheel(tmp_path / "source")),
        "PGHOST": "127.0.0.1",
        "PGPORT": str(own_server.port),
        "PGUSER": "postgres",
        "no_proxy": ",".join(filter(None, (os.environ.get("no_proxy"), "127.0.0.1"))),
    }
    script = "".join(f"echo '<<{n}>>'\n{text}" for n, (kind, text) in enumerate(STEPS) if kind == "sh")
    for port in ("10187", "9090"):
        script = script.replace(f"127.0.0.1:{port}", f"127.0.0.1:{free_port()}")

    with (tmp_path / "output").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", script],
            cwd=home,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            shell.wait(600)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    printed = (tmp_path / "output").read_text()
    assert shell.returncode == 0, printed
    by_step = {int(n): text for n, text in re.findall(r"<<(\d+)>>\n(.*?)(?=<<\d+>>|\Z)", printed, re.DOTALL)}
    shown = [
        (n, line) for n, (kind, text) in enumerate(STEPS) if kind == "text" for line in text.splitlines()
    ]
    assert shown
    for number, line in shown:
        assert line in by_step[number - 1]

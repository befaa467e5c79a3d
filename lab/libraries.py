"""Installs real queue libraries, at pinned versions, into the lab's tools folder."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from lab.tools import TOOLS, MissingTool, conda_prefix, installing, program_environment

PYTHON_PACKAGES = (
    "procrastinate==3.10.0",
    "pgqueuer==1.6.0",
    "oban==0.7.0",
    "pgmq==1.1.4",
    "django-tasks-db[compat]==0.13.0",
    "django==5.2.*",
    "dbos==3.9.0",
    "psycopg[binary,pool]==3.3.*",
)

NODE_PACKAGES = (
    "pg-boss-9@npm:pg-boss@9.0.3",
    "pg-boss-10@npm:pg-boss@10.4.2",
    "pg-boss-11@npm:pg-boss@11.1.2",
    "pg-boss-12@npm:pg-boss@12.40.0",
    "graphile-worker-0.13@npm:graphile-worker@0.13.0",
    "graphile-worker-0.15@npm:graphile-worker@0.15.1",
    "graphile-worker-0.16@npm:graphile-worker@0.16.6",
    "graphile-worker-0.18@npm:graphile-worker@0.18.0",
)


def _run(program: Path, *arguments: str | Path) -> None:
    # npm finds its node on PATH.
    path = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
    environment = program_environment(program) | {"PATH": path}
    done = subprocess.run([program, *arguments], env=environment, capture_output=True, text=True)
    if done.returncode:
        raise MissingTool(f"Could not install the queue libraries:\n{done.stderr}")


def _installed(name: str, packages: tuple[str, ...], install: Callable[[Path], None]) -> Path:
    """A folder named after its packages, so that a new pin installs afresh."""
    folder = TOOLS / f"{name}-{hashlib.sha256(repr(packages).encode()).hexdigest()[:8]}"
    with installing():
        if not (folder / ".complete").exists():
            print(f"Installing {' '.join(packages)} into {folder}", file=sys.stderr)
            install(folder)
            (folder / ".complete").touch()
    return folder


def python_environment() -> Path:
    """The python of a venv that holds PYTHON_PACKAGES. Oban needs a newer Python than we do."""
    base = conda_prefix("python-3.13", "python=3.13") / "bin/python"

    def install(venv: Path) -> None:
        _run(base, "-m", "venv", "--clear", venv)
        _run(venv / "bin/python", "-m", "pip", "install", "--disable-pip-version-check", *PYTHON_PACKAGES)

    return _installed("python-libraries", PYTHON_PACKAGES, install) / "bin/python"


def node() -> Path:
    return conda_prefix("nodejs-24.16.0", "nodejs=24.16.0") / "bin/node"


def node_modules() -> Path:
    """Holds NODE_PACKAGES, each under the alias before its `@`."""
    npm = node().with_name("npm")

    def install(project: Path) -> None:
        options = ("--no-package-lock", "--ignore-scripts", "--no-audit")
        _run(npm, "install", "--prefix", project, *options, *NODE_PACKAGES)

    return _installed("node-libraries", NODE_PACKAGES, install) / "node_modules"

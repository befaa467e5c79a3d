"""Fetches the programs that check the dashboard and the deployment files."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from lab.tools import TOOLS, MissingTool, conda_prefix, installing, program_environment, unpack_debian

CONDA_VERSIONS = {
    "docker-compose": "5.5.1",
    "etcd": "3.4.16",
    "kubernetes-client": "1.34.3",
    "kubernetes-helm": "4.2.0",
    "kubernetes-server": "1.34.3",
    "nodejs": "24.16.0",
}

NPM_PACKAGES = (
    "typescript@5.9.3",
    "grafana-10@npm:@grafana/schema@10.4.19",
    "grafana-13@npm:@grafana/schema@13.2.3",
    "kubernetes-models@5.1.0",
    "@kubernetes-models/prometheus-operator@6.0.0",
)


def conda_program(package: str, name: str) -> Path:
    version = CONDA_VERSIONS[package]
    return conda_prefix(f"{package}-{version}", f"{package}={version}") / "bin" / name


def debian_program(package: str, name: str) -> Path:
    return Path(shutil.which(name) or unpack_debian(package) / "usr/bin" / name)


def run(
    program: Path, *arguments: str | Path, cwd: Path | None = None, **variables: str
) -> subprocess.CompletedProcess[str]:
    """With the program's folder first on PATH, which is how npm and tsc find their node."""
    path = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
    environment = program_environment(program) | {"PATH": path} | variables
    return subprocess.run([program, *arguments], cwd=cwd, env=environment, capture_output=True, text=True)


def node_project() -> Path:
    """A folder whose node_modules holds NPM_PACKAGES. It is named after them, so a new pin reinstalls."""
    npm = conda_program("nodejs", "npm")
    project = TOOLS / f"npm-{hashlib.sha256(repr(NPM_PACKAGES).encode()).hexdigest()[:8]}"
    done = project / ".complete"
    with installing(f"{project.name}.lock"):
        if not done.exists():
            project.mkdir(exist_ok=True)
            options = ("--prefix", str(project), "--no-package-lock", "--ignore-scripts", "--no-audit")
            result = run(npm, "install", *options, *NPM_PACKAGES)
            if result.returncode:
                raise MissingTool(f"npm could not install {' '.join(NPM_PACKAGES)}:\n{result.stderr}")
            done.touch()
    return project


def main() -> None:
    """Fetches ahead what `make test` needs of these."""
    try:
        for package in ("docker-compose", "kubernetes-client", "kubernetes-helm"):
            conda_program(package, "")
        node_project()
    except MissingTool as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

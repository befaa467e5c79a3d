"""Builds the Dockerfile with buildah and runs the result, with no container engine or image registry."""

import json
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lab.process import Process
from lab.tools import ROOT, TOOLS, MissingTool

# Mounts the image ($1) read-only, then becomes the image's command, which so inherits PID 1.
_ENTER_IMAGE = """
root=$1 user=$2; shift 2
mount --bind "$root" "$root"
mount -o remount,bind,ro "$root"
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
exec chroot --userspec="$user" --groups= "$root" env -i "$@"
"""


def _output(program: str, *arguments: str | Path, **variables: str) -> str:
    done = subprocess.run([program, *arguments], env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def _base_archive() -> Path:
    """This machine's Debian release with Python, from the mirrors and proxy that its apt uses."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    archive = TOOLS / f"image-base-{release}.tar"
    if not archive.exists():
        sources = _output(
            "apt-get",
            *("indextargets", "--no-release-info", "--format", "deb $(REPO_URI) $(RELEASE) main"),
            *("Created-By: Packages", f"Release: {release}", "Component: main"),
        )
        proxies = _output("apt-config", "dump", "Acquire::http", "Acquire::https")
        TOOLS.mkdir(exist_ok=True)
        partial = archive.with_suffix(".partial.tar")
        _output(
            "mmdebstrap",
            *("--variant=essential", "--include=python3,python3-venv,ca-certificates"),
            *(f"--aptopt={line}" for line in proxies.splitlines()),
            *(release, str(partial), *dict.fromkeys(sources.splitlines())),
        )
        partial.rename(archive)
    return archive


def _pip_mounts(folder: Path) -> list[str]:
    """Options that lend the build this machine's package index and certificates, and leave no trace."""
    listed = _output(sys.executable, "-m", "pip", "config", "list")
    settings = {}
    # Reversed, so that the environment's settings, listed first, win.
    for line in reversed(listed.splitlines()):
        key, _, value = line.partition("=")
        settings[key.rpartition(".")[2]] = shlex.split(value)[0]
    lent = [f"{key} = {settings[key]}" for key in settings.keys() & {"index-url", "proxy", "trusted-host"}]
    mounts = [f"--volume={folder / 'pip.conf'}:/etc/pip.conf:ro"]
    if "cert" in settings:
        lent.append("cert = /etc/pip.pem")
        mounts.append(f"--volume={settings['cert']}:/etc/pip.pem:ro")
    (folder / "pip.conf").write_text("\n".join(["[global]", *lent, ""]))
    return mounts


class Image:
    """The checkout, built. Everything buildah stores stays in `folder`."""

    def __init__(self, folder: Path) -> None:
        if os.geteuid() != 0 or not (shutil.which("buildah") and shutil.which("mmdebstrap")):
            raise MissingTool("Run this as root on Debian, after `apt-get install buildah mmdebstrap`.")
        self._folder = folder

        base = self._buildah("from", "scratch")
        self._buildah("add", base, _base_archive(), "/")
        self._buildah("config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", base)
        self._buildah("commit", "--rm", base, "localhost/base")
        # The OCI format has no health check.
        options = ("--format=docker", "--pull-never", "--build-arg=BASE_IMAGE=localhost/base")
        self._buildah("build", *options, *_pip_mounts(folder), "--tag=localhost/built", ROOT)

        inspected = json.loads(self._buildah("inspect", "--type=image", "localhost/built"))
        self.config: dict[str, Any] = inspected["Docker"]["config"]
        self.root = Path(self._buildah("mount", self._buildah("from", "localhost/built")))

    def _buildah(self, *arguments: str | Path) -> str:
        storage = (f"--root={self._folder / 'storage'}", f"--runroot={self._folder / 'run'}")
        return _output("buildah", "--storage-driver=vfs", *storage, *arguments, BUILDAH_ISOLATION="chroot")

    def start(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> "Container":
        """As the image's user, on a read-only root, as PID 1, on this machine's network."""
        variables = [*self.config["Env"], *(f"{name}={value}" for name, value in (env or {}).items())]
        isolate = ("unshare", "--mount", "--pid", "--fork")
        enter = ("sh", "-ec", _ENTER_IMAGE, "sh", str(self.root), self.config["User"])
        return Container([*isolate, *enter, *variables, *command])


class Container(Process):
    @property
    def init_pid(self) -> int:
        """Its PID 1, as numbered outside."""
        return int(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text())

    def wait(self) -> int:
        return self.popen.wait(60)

    def __exit__(self, *_: object) -> None:
        # unshare passes no signal on, so end its whole process group.
        if self.popen.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
        self.popen.wait()

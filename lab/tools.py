"""Finds the programs the lab runs, and unpacks missing ones into the git-ignored .tools/."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Root runs servers as `nobody`, who cannot reach programs in a checkout under, say, /root.
_CLOSED_TO_NOBODY = os.geteuid() == 0 and any(not f.stat().st_mode & 0o001 for f in (ROOT, *ROOT.parents))
TOOLS = Path("/var/cache/pg-queue-exporter-lab") if _CLOSED_TO_NOBODY else ROOT / ".tools"
DEBIAN_ROOT = TOOLS / "debian"
UNRELEASED_POSTGRES = "19"

# program -> (Debian package, the program's name in it)
DEBIAN_PROGRAMS = {
    "prometheus": ("prometheus", "prometheus"),
    "promtool": ("prometheus", "promtool"),
    "alertmanager": ("prometheus-alertmanager", "prometheus-alertmanager"),
    "amtool": ("prometheus-alertmanager", "amtool"),
    "pgbouncer": ("pgbouncer", "pgbouncer"),
    "postgres_exporter": ("prometheus-postgres-exporter", "prometheus-postgres-exporter"),
    "sql_exporter": ("prometheus-sql-exporter", "prometheus-sql-exporter"),
    "chromium": ("chromium", "chromium"),
    "openssl": ("openssl", "openssl"),
}


class MissingTool(Exception):
    """Says what to install."""


@contextmanager
def installing(lock_name: str = "lock") -> Iterator[None]:
    """One installer at a time, across parallel test processes."""
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / lock_name).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _run(*command: str | Path, advice: str, cwd: str | None = None) -> str:
    try:
        return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout
    except FileNotFoundError:
        raise MissingTool(f"{advice} ({command[0]} is not here to fetch it)") from None
    except subprocess.CalledProcessError as error:
        raise MissingTool(f"{advice}\n{error.stderr.strip()}") from None


def unpack_debian_into(root: Path, *packages: str) -> None:
    """Unpacks packages and the libraries they lack, without root and without starting a service."""
    advice = f"Install {' '.join(packages)} (Debian: apt-get install) and put the programs on PATH."
    with tempfile.TemporaryDirectory() as downloads:
        Path(downloads, "lists/partial").mkdir(parents=True)
        apt = ["apt-get", "-o", f"Dir::State::Lists={downloads}/lists", "-o", f"Dir::Cache={downloads}"]
        _run(*apt, "update", advice=advice)
        plan = _run(*apt, "--simulate", "--no-install-recommends", "install", *packages, advice=advice)
        needed = re.findall(r"^Inst (\S+) \(", plan, re.MULTILINE)
        _run(*apt, "download", *{*packages, *needed}, advice=advice, cwd=downloads)
        root.mkdir(exist_ok=True)
        for archive in Path(downloads).glob("*.deb"):
            _run("dpkg", "-x", archive, root, advice=advice)


def unpack_debian(*packages: str) -> Path:
    with installing("debian.lock"):
        if missing := [package for package in packages if not (DEBIAN_ROOT / f".{package}").exists()]:
            print(f"Unpacking {' '.join(missing)} into {DEBIAN_ROOT}", file=sys.stderr)
            unpack_debian_into(DEBIAN_ROOT, *missing)
            for package in missing:
                (DEBIAN_ROOT / f".{package}").touch()
    return DEBIAN_ROOT


def _apt_for(folder: str, *suites: str, advice: str) -> list[str]:
    """An apt-get that knows only these suites of this machine's mirror, and checks them with its keys."""
    listed = _run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", advice=advice)
    mirrors = (uri for uri in listed.split() if "security" not in uri)
    mirror = next((uri for uri in mirrors if uri.rstrip("/").endswith("/debian")), None)
    if not mirror:
        raise MissingTool(advice)
    Path(folder, "sources.list").write_text("".join(f"deb {mirror} {suite} main\n" for suite in suites))
    Path(folder, "lists/partial").mkdir(parents=True)
    Path(folder, "status").touch()
    places = {
        "Etc::SourceList": "sources.list",
        "Etc::SourceParts": "none",
        "State::Lists": "lists",
        "State::status": "status",
        "Cache": "",
    }
    apt = ["apt-get", *(f"-oDir::{key}={folder}/{name}" for key, name in places.items())]
    _run(*apt, "update", advice=advice)
    return apt


def _unpack_with(apt: list[str], folder: str, root: Path, *packages: str, advice: str) -> None:
    _run(*apt, "download", *packages, advice=advice, cwd=folder)
    for archive in sorted(Path(folder).glob("*.deb")):
        _run("dpkg", "-x", archive, root, advice=advice)


def _from_debian_forky(name: str, needed: str, *packages: str) -> Path:
    """The folder with the programs of packages that bookworm has too old, from this machine's mirror."""
    root = TOOLS / name
    advice = f"Put the programs of Debian forky's {' and '.join(packages)} in {root / 'usr/bin'}."
    with installing(f"{name}.lock"), tempfile.TemporaryDirectory() as folder:
        if not (root / "usr/bin" / needed).exists():
            print(f"Unpacking {name} into {root}", file=sys.stderr)
            _unpack_with(_apt_for(folder, "forky", advice=advice), folder, root, *packages, advice=advice)
    return root / "usr/bin"


def _libraries_of(apt: list[str], packages: Collection[str], advice: str) -> set[str]:
    """Not by planning an installation, which fails whenever sid is halfway through a transition."""
    found: set[str] = set()
    while packages:
        listed = _run("apt-cache", *apt[1:], "depends", "--important", *packages, advice=advice)
        packages = set(re.findall(r"Depends: (z?lib(?!\S*perl)\S+)", listed)) - found
        found.update(packages)
    return found


def _postgres_from_debian_experimental(version: str) -> Path:
    """It is built against sid's C library, so its programs are pointed at a copy of sid's libraries."""
    name = f"postgresql-{version}"
    root = TOOLS / name
    programs, done = root / f"usr/lib/postgresql/{version}/bin", root / ".complete"
    advice = f"Install PostgreSQL {version}, put its initdb on PATH, and leave PG_VERSION unset."
    with installing(f"{name}.lock"), tempfile.TemporaryDirectory() as folder:
        if not done.exists():
            print(f"Unpacking {name} into {root}", file=sys.stderr)
            shutil.rmtree(root, ignore_errors=True)
            apt = _apt_for(folder, "sid", "experimental", advice=advice)
            wanted = (name, f"postgresql-client-{version}", "libpq5/experimental", "patchelf")
            libraries = _libraries_of(apt, wanted, advice) - {"libpq5"}
            _unpack_with(apt, folder, root, *wanted, *libraries, advice=advice)
            loader = next(root.resolve().glob("usr/lib/*-linux-gnu/ld-linux*"))
            patchelf = (loader, "--library-path", loader.parent, root / "usr/bin/patchelf")
            # Unlike a RUNPATH, an RPATH also finds the libraries' own libraries.
            changes = ("--set-interpreter", loader, "--force-rpath", "--set-rpath", loader.parent)
            for path in programs.iterdir():
                _run(*patchelf, *changes, path, advice=advice)
            done.touch()
    return programs


@cache
def prometheus_3() -> Path:
    """The folder with Prometheus 3's prometheus and promtool."""
    return _from_debian_forky("prometheus-3", "promtool", "prometheus", "promtool")


@cache
def victoria_metrics() -> Path:
    """The folder with victoria-metrics and vmalert."""
    return _from_debian_forky("victoria-metrics", "vmalert", "victoria-metrics")


def conda_prefix(name: str, *packages: str) -> Path:
    """A conda-forge environment under .tools/."""
    prefix = TOOLS / name
    done = prefix / ".complete"
    with installing():
        if not done.exists():
            print(f"Installing {' '.join(packages)} into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            _run(
                *("micromamba", "create", "--yes", "--root-prefix", TOOLS / "mamba", "--prefix", prefix),
                *("--override-channels", "--channel", "conda-forge", *packages),
                advice=f"Install micromamba, which fetches {' '.join(packages)} from conda-forge.",
            )
            done.touch()
    return prefix


def _installed(name: str) -> str | None:
    return shutil.which(name) or shutil.which(DEBIAN_PROGRAMS[name][1])


@cache
def program(name: str) -> Path:
    """The installed program, else Debian's, unpacked. Run it with `program_environment()`."""
    package, debian_name = DEBIAN_PROGRAMS[name]
    if found := _installed(name):
        return Path(found)
    root = unpack_debian(package)
    # Debian's /usr/bin/chromium is a script that only works from /usr.
    places = (root / folder / debian_name for folder in (f"usr/lib/{package}", "usr/bin", "usr/sbin"))
    return next(place for place in places if place.is_file())


def program_environment(path: Path) -> dict[str, str]:
    """The caller's environment without its database settings, plus an unpacked program's libraries."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PG", "DATA_SOURCE_"))}
    if path.is_relative_to(DEBIAN_ROOT):
        patterns = ("usr/lib/*-linux-gnu", "lib/*-linux-gnu", "usr/lib/*-linux-gnu/pulseaudio")
        folders = (str(folder) for pattern in patterns for folder in DEBIAN_ROOT.glob(pattern))
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(folders)
    return environment


def _newest_debian_postgres(root: Path) -> Path | None:
    found = root.glob("usr/lib/postgresql/1[3-9]/bin/initdb")
    return max((initdb.parent for initdb in found), default=None)


@cache
def postgres_bin() -> Path:
    """PostgreSQL's programs: version $PG_VERSION from conda-forge or Debian, else whichever is at hand."""
    if version := os.environ.get("PG_VERSION"):
        if version == UNRELEASED_POSTGRES:
            return _postgres_from_debian_experimental(version)
        return conda_prefix(f"postgresql-{version}", f"postgresql={version}") / "bin"
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    if installed := _newest_debian_postgres(Path("/")):
        return installed
    if shutil.which("micromamba"):
        return conda_prefix("postgresql-17", "postgresql=17") / "bin"
    if unpacked := _newest_debian_postgres(unpack_debian("postgresql")):
        return unpacked
    raise MissingTool("Install PostgreSQL 13 or newer and put its initdb on PATH.")


def main() -> None:
    """Fetches what `make test` needs, so that a missing tool stops it with one message."""
    names = ("prometheus", "promtool", "alertmanager", "amtool", "pgbouncer", "chromium", "openssl")
    packages = sorted({"libfaketime", *(DEBIAN_PROGRAMS[name][0] for name in names if not _installed(name))})
    try:
        with ThreadPoolExecutor() as pool:
            fetches = [pool.submit(fetch) for fetch in (postgres_bin, prometheus_3, victoria_metrics)]
            unpack_debian(*packages)
            for fetch in fetches:
                fetch.result()
    except MissingTool as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

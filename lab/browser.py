"""Loads a page in headless Chromium."""

import os
import subprocess
import tempfile
from pathlib import Path

from lab.tools import program, program_environment

_QUIET = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--hide-scrollbars"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


def render_page(url: str, screenshot: Path, size: str = "1180,620") -> str:
    """The DOM once it has loaded, after any script in it would have run."""
    chromium = program("chromium")
    # The sandbox refuses root, and an unpacked Chromium has no setuid helper for it.
    is_unpacked = "LD_LIBRARY_PATH" in program_environment(chromium)
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 or is_unpacked else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = [
            f"--user-data-dir={profile}",
            f"--window-size={size}",
            f"--screenshot={screenshot}",
            "--dump-dom",
        ]
        return subprocess.run(
            [chromium, *_QUIET, *sandbox, *options, url],
            env=program_environment(chromium) | {"HOME": profile},
            check=True,
            capture_output=True,
            text=True,
            timeout=120,
        ).stdout

"""Drives one tab of headless Chromium through its debugging pipe."""

import base64
import json
import os
import select
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from lab.process import wait_until
from lab.tools import program, program_environment

_QUIET = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--hide-scrollbars"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# Chromium reads commands from descriptor 3 and answers on 4.
_WITH_PIPES = ("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh")
_ANSWER_SECONDS = 120


class Browser:
    def __init__(self) -> None:
        chromium = program("chromium")
        # The sandbox refuses root, and an unpacked Chromium has no setuid helper for it.
        is_unpacked = "LD_LIBRARY_PATH" in program_environment(chromium)
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 or is_unpacked else []
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        options = [*_QUIET, *sandbox, f"--user-data-dir={self._profile.name}", "--remote-debugging-pipe"]
        self._process = subprocess.Popen(
            [*_WITH_PIPES, chromium, *options],
            env=program_environment(chromium) | {"HOME": self._profile.name},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self._unread = b""
        self._calls = 0
        self._tab: dict[str, str] = {}

    def __enter__(self) -> Self:
        tab = self.call("Target.createTarget", url="about:blank")
        self._tab = self.call("Target.attachToTarget", flatten=True, **tab)
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        return self

    def __exit__(self, *_: object) -> None:
        with self._profile, self._process, suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def call(self, method: str, **parameters: object) -> Any:
        """One command of the DevTools protocol."""
        assert self._process.stdin
        self._calls += 1
        command = {"id": self._calls, "method": method, "params": parameters, **self._tab}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self._next_message()).get("id") != self._calls:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def _next_message(self) -> Any:
        pipe = self._process.stdout
        assert pipe
        while b"\0" not in self._unread:
            if not select.select([pipe], [], [], _ANSWER_SECONDS)[0] or not (chunk := pipe.read(1 << 16)):
                raise RuntimeError("Chromium does not answer")
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def open(self, url: str, width: int = 1180, height: int = 800, scheme: str = "light") -> None:
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.evaluate("window.isLeftBehind = true")
        self.call("Page.navigate", url=url)
        self.wait_for("!window.isLeftBehind && document.readyState === 'complete'")

    def evaluate(self, script: str) -> Any:
        outcome = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in outcome:
            raise RuntimeError(outcome["result"].get("description"))
        return outcome["result"].get("value")

    def wait_for(self, script: str) -> Any:
        return wait_until(lambda: self.evaluate(script), script, pause=0.2)

    def texts(self, selector: str) -> list[str]:
        """As a reader sees them: of the visible matches only."""
        matches = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return list(self.evaluate(f"{matches}.filter(e => e.checkVisibility()).map(e => e.innerText)"))

    def screenshot(self, file: Path) -> None:
        """Of the whole page."""
        clip = self.call("Page.getLayoutMetrics")["cssContentSize"] | {"scale": 1}
        picture = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        file.write_bytes(base64.b64decode(picture["data"]))

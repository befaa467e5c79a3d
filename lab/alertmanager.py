"""A real Alertmanager with the project's example configuration, delivering to a webhook on loopback."""

import json
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self

import yaml

from lab.prometheus import ALERTS, Server
from lab.tools import DEBIAN_ROOT, MissingTool, program

EXAMPLE = ALERTS / "alertmanager.yml"


@dataclass(frozen=True)
class Delivery:
    """One alert in one notification."""

    time: float
    receiver: str
    firing: bool
    labels: dict[str, str]
    annotations: dict[str, str]

    @property
    def name(self) -> str:
        return self.labels["alertname"]

    @property
    def severity(self) -> str:
        return self.labels["severity"]

    @property
    def summary(self) -> str:
        return self.annotations["summary"]

    def __str__(self) -> str:
        if self.firing:
            return f"{self.severity.upper()} {self.name}: {self.summary}"
        return f"RESOLVED {self.name} ({self.severity})"


class Webhook:
    """Keeps each change that it is told of. A group's notification repeats the alerts that did not change."""

    def __init__(self, on_delivery: Callable[[Delivery], object] = lambda _: None) -> None:
        self.deliveries: list[Delivery] = []
        firing: dict[str, bool] = {}
        deliveries = self.deliveries

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                for alert in body["alerts"]:
                    now_firing = alert["status"] == "firing"
                    if firing.get(alert["fingerprint"]) != now_firing:
                        firing[alert["fingerprint"]] = now_firing
                        facts = (body["receiver"], now_firing, alert["labels"], alert["annotations"])
                        deliveries.append(delivery := Delivery(time.time(), *facts))
                        on_delivery(delivery)
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


class Alertmanager(Server):
    """Only the receivers' addresses differ from the example."""

    def __init__(self, webhook: Webhook) -> None:
        super().__init__()
        config = yaml.safe_load(EXAMPLE.read_text())
        for receiver in config["receivers"]:
            for hook in receiver.get("webhook_configs", []):
                hook["url"] = webhook.url
        flags = (f"--storage.path={self.folder}", "--cluster.listen-address=")
        self._start("Alertmanager", _command(), config, *flags)


def _command() -> list[str | Path]:
    """Debian's build reads its templates from /usr/share, so an unpacked one gets a private mount there."""
    path = program("alertmanager")
    if not path.is_relative_to(DEBIAN_ROOT):
        return [path]
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        raise MissingTool(
            "Install Alertmanager (Debian: apt-get install prometheus-alertmanager) and put it on PATH."
            " An unpacked copy needs user namespaces, which this machine does not allow."
        )
    script = 'mount --bind "$0" /usr/share && exec "$@"'
    return [*private, "sh", "-c", script, DEBIAN_ROOT / "usr/share", path]

"""Real VictoriaMetrics and vmalert on free loopback ports."""

import json
import urllib.request
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lab.exporter import http_get
from lab.process import Process, free_port, port_is_open
from lab.tools import victoria_metrics


class _Server(Process):
    def __init__(self, name: str, *flags: str) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        super().__init__([victoria_metrics() / name, f"-httpListenAddr=127.0.0.1:{port}", *flags])
        self.wait_ready(lambda: port_is_open(port), name)


class VictoriaMetrics(_Server):
    """Shows a sample as soon as it is stored, where the default waits 30 s."""

    def __init__(self, data: Path) -> None:
        flags = (f"-storageDataPath={data}", "-search.latencyOffset=1ms", "-search.disableCache")
        super().__init__("victoria-metrics", *flags)

    def load(self, openmetrics_lines: Iterable[str]) -> None:
        body = "".join(openmetrics_lines).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.open(f"{self.url}/api/v1/import/prometheus", body, timeout=60).close()
        self.flush()

    def flush(self) -> None:
        http_get(f"{self.url}/internal/force_flush")


class Vmalert(_Server):
    def __init__(self, storage: VictoriaMetrics, rules: Path) -> None:
        super().__init__(
            "vmalert",
            f"-rule={rules}",
            f"-datasource.url={storage.url}",
            f"-remoteWrite.url={storage.url}",
            "-remoteWrite.flushInterval=200ms",
            "-rule.evalDelay=0s",
            "-notifier.blackhole",
        )

    def rules(self) -> list[dict[str, Any]]:
        """Each has `name`, `lastError`, and if it is an alert's, any `alerts`."""
        groups = json.loads(http_get(f"{self.url}/api/v1/rules"))["data"]["groups"]
        return [rule for group in groups for rule in group["rules"]]

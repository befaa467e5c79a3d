"""The benchmark's results, as the tables in docs/benchmark.md."""

import os
import platform
import re
from dataclasses import dataclass, field
from pathlib import Path

from lab.bench.contenders import Result
from lab.tools import ROOT

PAGE = ROOT / "docs/benchmark.md"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


@dataclass
class Report:
    postgres_version: str
    targets: list[str] = field(default_factory=list)
    peers: list[str] = field(default_factory=list)
    missed: int = 0

    def judge(self, case: str, target: str, measured: str, is_met: bool) -> None:
        self.missed += not is_met
        self.targets.append(f"| {case} | {target} | {measured} | {'met' if is_met else '**missed**'} |")
        print(self.targets[-1], flush=True)

    def compare(self, case: str, results: dict[str, Result]) -> None:
        for name, (cost, scrape_ms, memory) in results.items():
            figures = map(figure, (cost.database_ms, cost.buffers, scrape_ms, cost.cpu_ms, memory))
            self.peers.append(f"| {case} | {name} | {' | '.join(figures)} |")
            print(self.peers[-1], flush=True)

    def publish(self) -> None:
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [
            platform.machine()
        ]
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
        lines = [
            f"On {os.cpu_count()} cores of {processor[0]} with {memory:.0f} GiB, shared by server, exporter and load;"
            f" PostgreSQL {self.postgres_version}, Python {platform.python_version()}.",
            "",
            "| Case | Target | Measured | |\n|---|---|---|---|",
            *self.targets,
            "",
            "Per poll, or per scrape for postgres_exporter:",
            "",
            "| Case | Exporter | Database ms | Buffers | Scrape ms | Own CPU ms | Memory MiB |",
            "|---|---|--:|--:|--:|--:|--:|",
            *self.peers,
        ]
        before, _, after = re.split(r"<!-- /?results -->", PAGE.read_text())
        PAGE.write_text(
            "".join([before, "<!-- results -->\n", "\n".join(lines), "\n<!-- /results -->", after])
        )

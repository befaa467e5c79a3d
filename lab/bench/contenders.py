"""The three exporters, each measured alone on the same server."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import yaml

from lab.bench.meters import Cost, cost_per_cycle, memory_mib, scrape_seconds
from lab.exporter import Exporter, Metrics, http_get
from lab.postgres import Database
from lab.process import Process, free_port, port_is_open, wait_until
from lab.tools import program

PEER_QUERIES = Path(__file__).with_name("peer-queries.yml")
PEER_ROLE = "peer"

# Twenty times the default pace. Budgets and NOTIFY samples are per poll, so the cost per poll is the same.
INTERVAL = 0.5
_AT_THAT_PACE = {"discovery_interval": f"{45 * INTERVAL / 10}s"}
_ROUNDS = 3


class Result(NamedTuple):
    cost: Cost
    scrape_ms: float
    memory_mib: float


def _result(process: Process, port: int, costs: list[Cost], scrapes: int) -> Result:
    scrape_ms = statistics.median(scrape_seconds(port, scrapes, pause=INTERVAL)) * 1000
    return Result(Cost.median(costs), scrape_ms, memory_mib(process.pid))


def our_polls(exporter: Exporter, count: int) -> float:
    before = exporter.scrape().get("polls_total") or 0
    time.sleep(count * INTERVAL)
    return (exporter.scrape().get("polls_total") or 0) - before


@contextmanager
def running_ours(database: Database) -> Iterator[Exporter]:
    with Exporter(database.dsn("monitor"), config=_AT_THAT_PACE, poll_interval=f"{INTERVAL}s") as exporter:
        exporter.after_polls(4)
        yield exporter


def ours(database: Database, polls_per_round: int = 10, scrapes: int = 1) -> tuple[Result, Metrics]:
    with running_ours(database) as exporter:
        costs = [
            cost_per_cycle(
                database.server, "monitor", exporter.pid, lambda: our_polls(exporter, polls_per_round)
            )
            for _ in range(_ROUNDS)
        ]
        metrics = exporter.scrape()
        if metrics.failing():
            raise RuntimeError(f"a failed reading costs nothing, so this run means nothing:\n{exporter.log}")
        return _result(exporter, exporter.port, costs, scrapes), metrics


def _peer_uri(database: Database) -> str:
    return f"postgres://{PEER_ROLE}@127.0.0.1:{database.server.port}/{database.name}?sslmode=disable"


def _wait_for_depth(process: Process, port: int) -> None:
    process.wait_ready(lambda: port_is_open(port), "the peer")
    wait_until(lambda: "depth" in http_get(f"http://127.0.0.1:{port}/metrics"), "the peer's first reading")


def postgres_exporter(database: Database, scrapes: int = 1) -> Result:
    """With its built-in collectors off, which is the cheapest way to run it."""
    port = free_port()
    flags = [f"--web.listen-address=127.0.0.1:{port}", f"--extend.query-path={PEER_QUERIES}"]
    flags += ["--disable-default-metrics", "--disable-settings-metrics"]
    flags += ["--no-collector.database", "--no-collector.bgwriter"]
    with Process(
        [program("postgres_exporter"), *flags], env={"DATA_SOURCE_NAME": _peer_uri(database)}
    ) as process:
        _wait_for_depth(process, port)
        costs = [
            cost_per_cycle(
                database.server, PEER_ROLE, process.pid, lambda: len(scrape_seconds(port, 5, INTERVAL))
            )
            for _ in range(_ROUNDS)
        ]
        return _result(process, port, costs, scrapes)


def sql_exporter(database: Database, scrapes: int = 1) -> Result:
    """Runs the same queries on a timer, and serves them from its cache."""
    queries = []
    for name, definition in yaml.safe_load(PEER_QUERIES.read_text()).items():
        usage = {column: how["usage"] for metric in definition["metrics"] for column, how in metric.items()}
        labels = [column for column in usage if usage[column] == "LABEL"]
        values = [column for column in usage if column not in labels]
        query = {"name": name, "help": name, "labels": labels, "values": values, "query": definition["query"]}
        queries.append(query | {"allow_zero_rows": True})
    job = {
        "name": "queue",
        "interval": f"{INTERVAL}s",
        "connections": [_peer_uri(database)],
        "queries": queries,
    }
    config, port = database.server.folder / "sql_exporter.yml", free_port()
    config.write_text(yaml.safe_dump({"jobs": [job]}))

    def runs() -> float:
        time.sleep(5 * INTERVAL)
        counted = f"SELECT calls FROM pg_stat_statements WHERE userid = '{PEER_ROLE}'::regrole AND query ~ 'AS depth'"
        return float(database.server.execute(counted)[0][0])

    flags = [f"-config.file={config}", f"-web.listen-address=127.0.0.1:{port}"]
    with Process([program("sql_exporter"), *flags]) as process:
        _wait_for_depth(process, port)
        costs = [cost_per_cycle(database.server, PEER_ROLE, process.pid, runs) for _ in range(_ROUNDS)]
        return _result(process, port, costs, scrapes)

"""Cases about the exporter's own time and memory, and its effect on the workers."""

import re
import statistics
from concurrent.futures import ThreadPoolExecutor

from lab.bench import contenders
from lab.bench.database_cost import add, reference_queue
from lab.bench.meters import cost_per_cycle, memory_mib, scrape_seconds
from lab.bench.report import Report, figure
from lab.exporter import Exporter
from lab.postgres import Database, Postgres
from lab.workload import CLAIM, ENQUEUE, load

_SCRAPERS = 50
_MEMORY_POLLS = 10_000
_FLAT_MIB = 1


def scraping(server: Postgres, report: Report) -> None:
    with reference_queue(server) as database:
        add(database, 100)
        cached = contenders.sql_exporter(database, scrapes=21).scrape_ms
        served = contenders.ours(database, polls_per_round=2, scrapes=21)[0].scrape_ms
        measured = f"{figure(served)} ms against {figure(cached)}"
        report.judge("Scrape, median", "no slower than cached sql_exporter", measured, served <= cached)
        with contenders.running_ours(database) as exporter, ThreadPoolExecutor(_SCRAPERS) as scrapers:

            def round_trips() -> float:
                return cost_per_cycle(
                    server, "monitor", exporter.pid, lambda: contenders.our_polls(exporter, 20)
                ).round_trips

            alone = round_trips()
            crowd = [scrapers.submit(scrape_seconds, exporter.port, 44, 0.25) for _ in range(_SCRAPERS)]
            crowded = round_trips()
            scrapes = sum(len(scraper.result()) for scraper in crowd)
    measured = f"{crowded:.1f} queries a poll during {scrapes:,} scrapes; {alone:.1f} without"
    report.judge("50 scrapers", "no database work added", measured, crowded <= alone + 1)


def _wait_for_poll(exporter: Exporter, number: int) -> None:
    exporter.wait_for(lambda metrics: (metrics.get("polls_total") or 0) >= number, timeout=1000)


def memory(server: Postgres, report: Report) -> None:
    churn = (
        "INSERT INTO jobs (queue) VALUES (md5(random()::text));"
        "DELETE FROM jobs WHERE id <= (SELECT max(id) - 30 FROM jobs);"
    )
    with reference_queue(server) as database:
        database.execute("ALTER TABLE jobs ADD queue text")
        with (
            load(database, churn, name="churn", rate=50, seconds=1200),
            Exporter(database.dsn("monitor"), poll_interval="10ms") as exporter,
        ):
            sizes = []
            for polls in (_MEMORY_POLLS // 10, _MEMORY_POLLS):
                _wait_for_poll(exporter, polls)
                sizes.append(memory_mib(exporter.pid))
            peak = memory_mib(exporter.pid, "VmHWM")
    report.judge("Memory, one server", "at most 55 MiB", f"{peak:.1f} MiB at its peak", peak <= 55)
    measured = f"{sizes[1] - sizes[0]:+.1f} MiB from poll 1,000 to 10,000"
    report.judge(
        "Memory, queue names churning", "flat (within 1 MiB)", measured, sizes[1] - sizes[0] <= _FLAT_MIB
    )


def _jobs_per_second(database: Database) -> float:
    database.execute("TRUNCATE jobs")
    with load(
        database, ENQUEUE + CLAIM.format(batch=1), name="worker", rate=None, clients=4, seconds=10
    ) as workers:
        workers.popen.wait()
        return float(re.findall(r"tps = ([0-9.]+)", workers.log)[-1])


def workers(server: Postgres, report: Report) -> None:
    """Each run spans one default poll interval. Runs alternate, so that drift hits both alike."""
    without, beside = [], []
    with reference_queue(server) as database:
        # Lets the writes of earlier cases settle.
        database.execute("CHECKPOINT")
        _jobs_per_second(database)
        for _ in range(5):
            without.append(_jobs_per_second(database))
            with Exporter(database.dsn("monitor"), poll_interval=None) as exporter:
                exporter.wait_for(lambda m: m.get("polls_total"))
                beside.append(_jobs_per_second(database))
    base = statistics.median(without)
    change, noise = statistics.median(beside) / base - 1, (max(without) - min(without)) / base
    measured = f"{change:+.1%} of {base:,.0f} jobs/s; five runs without it spread over {noise:.1%}"
    report.judge("Workers' throughput", "within run-to-run noise", measured, abs(change) <= noise)

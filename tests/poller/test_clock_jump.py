from pathlib import Path

import pytest

from lab.exporter import Exporter
from lab.tools import unpack_debian
from lab.workload import REFERENCE_QUEUE


@pytest.mark.parametrize("jump", [2, -2])
@pytest.mark.parametrize("whose", ["exporter", "server"])
def test_a_wall_clock_jumps(own_server, whose, jump):
    offset = own_server.folder / "offset"
    # Always behind the real clock: ahead of it, libfaketime stalls PostgreSQL 13's own timers.
    offset.write_text("-4h")
    faked = {
        "LD_PRELOAD": str(next(unpack_debian("libfaketime").rglob("libfaketimeMT.so.1"))),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "NO_FAKE_STAT": "1",
    }
    if whose == "server":
        own_server.stop()
        own_server.environment = faked
        own_server.start()
    queue = own_server.create_database("app")
    queue.execute(REFERENCE_QUEUE)
    env = faked if whose == "exporter" else {}
    with Exporter(queue.dsn("monitor"), env=env) as exporter, queue.connect() as holder:
        exporter.after_polls()
        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        queue.execute("INSERT INTO jobs (run_at) VALUES (now() - interval '3 hours')")
        before = exporter.after_polls(2)
        (own_server.folder / "next").write_text(f"{jump - 4}h")
        (own_server.folder / "next").replace(offset)
        after = exporter.after_polls(3)
    for pid in (exporter.pid, own_server.process.pid):
        for leftover in Path("/dev/shm").glob(f"*faketime_*_{pid}"):
            leftover.unlink()
    assert before.get("horizon_age_seconds") < after.get("horizon_age_seconds") < 3600
    assert after.get("reading_age_seconds", collector="depth") < 3600
    assert (after.failing(), [sample for sample in after.samples if sample.value < 0]) == (set(), [])
    # Jobs fall due by the server's clock, so their age follows that one alone.
    hours = 3 + (jump if whose == "server" else 0)
    assert after.get("oldest_ready_age_seconds") // 3600 == hours
    log_hours = [line[16:18] for line in exporter.log.splitlines()]
    assert whose == "server" or log_hours[0] != log_hours[-1], "the clock did not jump"

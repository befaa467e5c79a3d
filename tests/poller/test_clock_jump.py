import pytest

from lab.exporter import Exporter
from lab.tools import unpack_debian


@pytest.mark.parametrize("jump", ["+2h", "-2h"])
def test_the_exporter_s_wall_clock_jumps(queue, tmp_path, jump):
    offset = tmp_path / "offset"
    offset.write_text("+0")
    env = {
        "LD_PRELOAD": str(next(unpack_debian("libfaketime").rglob("libfaketimeMT.so.1"))),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    with Exporter(queue.dsn("monitor"), env=env) as exporter, queue.connect() as holder:
        exporter.after_polls()
        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        queue.execute("INSERT INTO jobs DEFAULT VALUES")
        before = exporter.after_polls(2)
        (tmp_path / "next").write_text(jump)
        (tmp_path / "next").replace(offset)
        after = exporter.after_polls(3)
    for age in ("horizon_age_seconds", "oldest_ready_age_seconds"):
        assert before.get(age) < after.get(age) < 3600
    assert 0 <= after.get("reading_age_seconds", collector="depth") < 3600
    assert after.series("collector_errors_total") == []
    started, stopped = (line[16:18] for line in exporter.log.splitlines())
    assert started != stopped, "the clock did not jump"

import re
import signal
import sys
from pathlib import Path

from lab.exporter import Metrics, http_get
from lab.process import Process, port_is_open, wait_until
from lab.tools import ROOT


def demo(*arguments):
    return Process([sys.executable, "-m", "lab.demo", *arguments], env={"PYTHONPATH": str(ROOT)})


def test_an_incident_is_staged_and_ctrl_c_leaves_nothing_running():
    with demo("migration-lock") as process:
        process.wait_ready(lambda: "Expect PgQueueTableLocked" in process.log, "the demo")
        metrics = re.search(r"http://\S+/metrics", process.log)[0]
        wait_until(
            lambda: Metrics(http_get(metrics)).get("table_lock_holder_info", holder="migrate"),
            "the lock",
            pause=0.5,
        )
        assert all(http_get(url) for url in re.findall(r"http://\S+", process.log))
        ports = {int(port) for port in re.findall(r"(?:127\.0\.0\.1:|port=)(\d+)", process.log)}
        assert [port_is_open(port) for port in ports] == [True] * 4
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        assert len(children) > len(ports)
        assert process.stop(signal.SIGINT) == 0
    assert [pid for pid in children if Path(f"/proc/{pid}").exists()] == []
    assert not any(port_is_open(port) for port in ports)


def test_an_unknown_incident_lists_the_known_ones():
    with demo("nothing") as process:
        assert process.popen.wait(60) == 1
    assert "notify-stall" in process.log

import json
import signal
import socket
import subprocess

import pytest

from lab.exporter import Exporter, Metrics, run
from lab.process import free_port
from lab.tools import program
from lab.workload import CLAIM, ENQUEUE, REFERENCE_OUTBOX, load


def test_a_live_queue_under_load_with_no_config_passes_promtool(queue):
    queue.execute(REFERENCE_OUTBOX + "CREATE EXTENSION pg_stat_statements")
    with Exporter(queue.dsn("monitor")) as exporter:
        with load(queue, ENQUEUE, name="producer", rate=200, seconds=60):
            exporter.wait_for(lambda m: (m.get("jobs", relname="jobs", state="ready") or 0) > 50)
        with load(queue, CLAIM.format(batch=10), name="worker", rate=100, seconds=60):
            metrics = exporter.wait_for(
                lambda m: m.get("jobs", relname="jobs", state="ready") == 0 and m.get("claim_calls_total")
            )
    assert metrics.failing() == set()
    check = subprocess.run(
        [program("promtool"), "check", "metrics"], input=metrics.text, text=True, capture_output=True
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, "")


def test_collect_fails_when_the_server_is_down():
    result = run("collect", "--dsn", f"host=127.0.0.1 port={free_port()}", "--log.format", "JSON")
    assert (result.returncode, Metrics(result.stdout).get("up")) == (1, 0)
    assert json.loads(result.stderr)["reason"] == "connection"


def test_collect_reads_a_named_target(queue):
    config = {"targets": {"billing": {"dsn": queue.dsn("monitor")}}}
    assert (
        Metrics(run("collect", "--target", "billing", config=config).stdout).get("jobs", state="ready") == 0
    )
    assert "give one of the config's targets (billing)" in run("collect", config=config).stderr


def test_check_config_does_not_connect():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        result = run("check-config", config={"dsn": f"host=127.0.0.1 port={listener.getsockname()[1]}"})
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (result.returncode, result.stdout) == (0, "Valid. Servers: 1. Queue entries: 0.\n")


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["check-config", "--config.file", "/absent.yml"], 2, "/absent.yml: cannot be read"),
        (["check-config", "--poll-interval", "often"], 2, "--poll-interval': not a duration"),
        (["--web.listen-address", "localhost"], 2, "write host:port"),
        (["--web.telemetry-path", "/probe"], 2, "write a path such as /metrics"),
        (["--dsn", "host=127.0.0.1", "check-config"], 2, "options follow the command"),
        (["colect"], 2, "unknown command"),
        (["diagnose", "--format", "xml"], 3, "--format"),
        (["diagnose", "--config.file", "/absent.yml"], 3, "cannot be read"),
    ],
)
def test_usage_errors_are_one_line(arguments, code, message):
    result = run(*arguments, timeout=30)
    assert (result.returncode, result.stderr.count("\n"), result.stdout) == (code, 1, "")
    assert message in result.stderr


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_taken_port_is_explained_and_signals_stop_it_cleanly(queue, stop):
    with Exporter(queue.dsn("monitor")) as exporter:
        second = run(
            "--dsn", queue.dsn("monitor"), "--web.listen-address", f"127.0.0.1:{exporter.port}", timeout=30
        )
        exporter.after_polls()
        assert exporter.stop(stop) == 0
    assert second.returncode == 2
    assert "address already in use" in second.stderr
    assert "level=error" not in exporter.log

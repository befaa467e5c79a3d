"""Builds the image and runs it as PID 1, as its own user, on a read-only root."""

import os
import re
import shutil
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import bcrypt
import pytest

from exporter import __version__
from lab.deploy_tools import run
from lab.exporter import Metrics, http_get
from lab.image import Image
from lab.process import free_port, port_is_open, wait_until
from lab.tools import ROOT, program
from lab.workload import REFERENCE_QUEUE

pytestmark = pytest.mark.image


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    yield Image(folder)
    shutil.rmtree(folder)


@contextmanager
def serving(image, dsn, *arguments):
    port = free_port()
    command = [*image.config["Entrypoint"], f"--web.listen-address=127.0.0.1:{port}", *arguments]
    with image.start(command, {"DATA_SOURCE_NAME": dsn}) as container:
        container.wait_ready(lambda: port_is_open(port), "the image")
        yield container, f"127.0.0.1:{port}"


def scrape_when(address, check):
    def passing():
        metrics = Metrics(http_get(f"http://{address}/metrics"))
        return metrics if check(metrics) else None

    return wait_until(passing, "the metrics")


def output(image, *command, env=None):
    with image.start(command, env) as container:
        return container.wait(), container.log


def health(image, address, scheme="http", **env):
    [default] = (
        line.partition("=")[2] for line in image.config["Env"] if line.startswith("HEALTHCHECK_URL=")
    )
    url = default.replace("http://127.0.0.1:10187", f"{scheme}://{address}")
    kind, *command = image.config["Healthcheck"]["Test"]
    assert kind == "CMD"
    return output(image, *command, env=env | {"HEALTHCHECK_URL": url})


def seconds_to_exit_0(container):
    began = time.monotonic()
    os.kill(container.init_pid, signal.SIGTERM)
    assert container.wait() == 0, container.log
    seconds = time.monotonic() - began
    print(f"Exited {seconds:.2f} s after SIGTERM")
    return seconds


def test_it_serves_a_live_queue_as_an_unprivileged_pid_1(image, database):
    database.execute(f"{REFERENCE_QUEUE}; INSERT INTO jobs SELECT generate_series(1, 42)")
    with serving(image, database.dsn("monitor"), "--poll-interval=200ms") as (container, address):
        scrape_when(address, lambda metrics: metrics.get("jobs", state="ready") == 42)
        database.execute("DELETE FROM jobs WHERE id > 2")
        metrics = scrape_when(address, lambda metrics: metrics.get("jobs", state="ready") == 2)
        assert not metrics.failing()
        assert http_get(f"http://{address}/")

        status = Path(f"/proc/{container.init_pid}/status").read_text()
        assert re.search(r"^NSpid:.*\t1$", status, re.MULTILINE)
        assert re.search(r"^Uid:(\t65534){4}$", status, re.MULTILINE)
        print(re.search("VmRSS.*", status)[0])
        assert seconds_to_exit_0(container) < 2


def test_sigterm_does_not_wait_for_a_frozen_database(image, database):
    database.execute(REFERENCE_QUEUE)
    with serving(image, database.dsn("monitor"), "--poll-interval=200ms") as (container, address):
        scrape_when(address, lambda metrics: metrics.series("jobs"))
        backends = database.execute("SELECT pid FROM pg_stat_activity WHERE usename = 'monitor'")
        assert backends
        try:
            for (pid,) in backends:
                os.kill(pid, signal.SIGSTOP)
            time.sleep(1)  # several poll intervals, so that a query is in flight
            assert seconds_to_exit_0(container) < 2
        finally:
            for (pid,) in backends:
                os.kill(pid, signal.SIGCONT)


def test_the_root_that_these_tests_use_is_read_only(image):
    status, log = output(image, "touch", "/tmp/file")
    assert status
    assert "Read-only file system" in log


def test_the_health_check_follows_the_exporter_not_the_database(image):
    closed = f"127.0.0.1:{free_port()}"
    with serving(image, f"postgresql://monitor@{closed}/app") as (_, address):
        scrape_when(address, lambda metrics: metrics.get("up") == 0)
        assert health(image, address, http_proxy=f"http://{closed}") == (0, "")
    status, log = health(image, address)
    assert status == 1
    assert "set HEALTHCHECK_URL" in log


def test_the_health_check_works_with_tls_and_passwords(image, database):
    folder = image.root / "etc/pg-queue-exporter"
    folder.mkdir()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=exporter -keyout key.pem -out cert.pem"
    assert run(program("openssl"), *request.split(), cwd=folder).returncode == 0
    hashed = bcrypt.hashpw(b"secret", bcrypt.gensalt(4)).decode()
    (folder / "web.yml").write_text(
        "tls_server_config: {cert_file: cert.pem, key_file: key.pem}\n"
        f"basic_auth_users: {{user: '{hashed}'}}"
    )
    (folder / "key.pem").chmod(0o644)
    with serving(image, database.dsn("monitor"), "--web.config.file=/etc/pg-queue-exporter/web.yml") as (
        _,
        address,
    ):
        assert health(image, address, "https") == (0, "")
        assert health(image, address, "http")[0] == 1


def test_it_holds_the_pinned_packages_and_no_others(image):
    listing = "import importlib.metadata as m; print(*(f'{d.name}=={d.version}' for d in m.distributions()))"
    _, log = output(image, "python", "-c", listing)
    pinned = re.findall(r"^\S+==\S+", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    assert sorted(log.split()) == sorted([*pinned, f"pg-queue-exporter=={__version__}"])


def test_the_build_stage_leaves_nothing_behind(image):
    assert [path.name for path in (image.root / "opt").iterdir()] == ["pg-queue-exporter"]
    assert not (image.root / "src").exists()

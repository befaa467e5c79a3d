"""The unit, read by systemd-analyze and with its commands run by hand. No service manager is contacted."""

import re
import shlex
import subprocess

import pytest
import yaml

from lab.deploy_tools import debian_program, run
from lab.exporter import COMMAND, Exporter
from lab.tools import ROOT
from lab.workload import REFERENCE_QUEUE

UNIT = ROOT / "deploy/systemd/pg-queue-exporter.service"


@pytest.fixture
def unit(tmp_path):
    """With the command and the config folder where they are for this test."""
    text = UNIT.read_text().replace("/opt/pg-queue-exporter/bin/pg-queue-exporter", str(COMMAND))
    copy = tmp_path / UNIT.name
    copy.write_text(text.replace("/etc/pg-queue-exporter", str(tmp_path)))
    return copy


def analyze(*arguments):
    return run(debian_program("systemd", "systemd-analyze"), *arguments)


def verify(unit):
    # Without the option, an unknown key is a warning and the exit status 0.
    return analyze("verify", "--recursive-errors=no", unit)


def is_confined(unit):
    """Exposure of at most 2.0 on systemd's scale of 10."""
    done = analyze("security", "--offline=true", "--threshold=20", unit)
    assert "Overall exposure level" in done.stdout, done.stderr
    return done.returncode == 0


def commands(unit, key):
    return [shlex.split(line) for line in re.findall(rf"^{key}=(.*)", unit.read_text(), re.MULTILINE)]


def test_systemd_accepts_the_unit_and_rejects_an_unknown_key(unit):
    done = verify(unit)
    assert done.returncode == 0, done.stderr

    unit.write_text(unit.read_text().replace("ProtectHome=", "ProtectHouse="))
    done = verify(unit)
    assert done.returncode
    assert "ProtectHouse" in done.stderr


def test_the_service_is_confined(unit):
    assert is_confined(unit)

    unit.write_text(re.sub(r"(?m)^(CapabilityBoundingSet|SystemCallFilter)=.*", "", unit.read_text()))
    assert not is_confined(unit)


def test_its_commands_start_and_reload_the_exporter(unit, database, tmp_path):
    database.execute(REFERENCE_QUEUE)
    config = tmp_path / "config.yml"
    settings = {"dsn": database.dsn("monitor")}
    config.write_text(yaml.safe_dump(settings))
    [(_, *arguments)] = commands(unit, "ExecStart")

    def reload(pid):
        for command in commands(unit, "ExecReload"):
            subprocess.run([word.replace("$MAINPID", str(pid)) for word in command], check=True)

    with Exporter(None, *arguments) as exporter:
        exporter.wait_for(lambda metrics: metrics.get("jobs", state="ready") == 0)
        config.write_text(yaml.safe_dump(settings | {"queues": [{"table": "jobs", "expected_peak": 7}]}))
        reload(exporter.pid)
        exporter.wait_for(lambda metrics: metrics.get("expected_peak_jobs") == 7)

        config.write_text("no_such_key: 1")
        with pytest.raises(subprocess.CalledProcessError, match="check-config"):
            reload(exporter.pid)

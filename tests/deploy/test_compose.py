"""The Compose stack, as far as it can be checked with no engine."""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

from lab.deploy_tools import conda_program, run
from lab.exporter import Exporter
from lab.postgres import PROVIDER
from lab.prometheus import JOB, RULE_FILES, run_tool
from lab.tools import ROOT, postgres_bin

FILE = ROOT / "deploy/compose/compose.yaml"
PASSWORDS = {"POSTGRES_PASSWORD": "a", "MONITOR_PASSWORD": 'it\'s "50%" @/:\\', "GRAFANA_PASSWORD": "c"}


def compose_config(file=FILE, **passwords):
    compose = conda_program("docker-compose", "docker-compose")
    options = ("--env-file", os.devnull, "--file", file)
    return run(compose, *options, "config", "--format=json", **PASSWORDS | passwords)


@pytest.fixture(scope="module")
def services():
    done = compose_config()
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def mounted(service, folder):
    """Copies what the service mounts from the checkout, with `folder` for its root."""
    for volume in (v for v in service["volumes"] if v["type"] == "bind"):
        source, target = Path(volume["source"]), folder / volume["target"].lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, target)
    return folder


def address(services, name):
    return f"{name}:{services[name]['ports'][0]['target']}"


def test_compose_rejects_an_unknown_key(tmp_path):
    broken = tmp_path / "compose.yaml"
    broken.write_text(FILE.read_text().replace("read_only:", "readonly:"))
    done = compose_config(broken)
    assert done.returncode
    assert "readonly" in done.stderr


@pytest.mark.parametrize("name", PASSWORDS)
def test_no_password_has_a_default(name):
    done = compose_config(**{name: ""})
    assert done.returncode
    assert name in done.stderr


def test_ports_are_published_on_loopback_only(services):
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}


def test_the_exporter_is_built_from_this_checkout(services):
    build = services["exporter"]["build"]
    assert Path(build["context"], build["dockerfile"]) == ROOT / "Dockerfile"


def test_prometheus_loads_every_rule_and_points_at_the_other_services(services, tmp_path):
    file = mounted(services["prometheus"], tmp_path) / "etc/prometheus/prometheus.yml"
    assert f"{len(RULE_FILES)} rule files found" in run_tool("promtool", "check", "config", file)
    config = yaml.safe_load(file.read_text())
    [job], [alertmanager] = config["scrape_configs"], config["alerting"]["alertmanagers"]
    assert job == {"job_name": JOB, "static_configs": [{"targets": [address(services, "exporter")]}]}
    assert alertmanager == {"static_configs": [{"targets": [address(services, "alertmanager")]}]}

    file.write_text(file.read_text().replace("rule_files", "rules_files"))
    with pytest.raises(RuntimeError, match="rules_files"):
        run_tool("promtool", "check", "config", file)


def test_alertmanager_accepts_its_config(services, tmp_path):
    file = mounted(services["alertmanager"], tmp_path) / "etc/alertmanager/alertmanager.yml"
    assert "SUCCESS" in run_tool("amtool", "check-config", file)

    file.write_text(file.read_text().replace("receivers:", "recipients:"))
    with pytest.raises(RuntimeError, match="recipients"):
        run_tool("amtool", "check-config", file)


def test_grafana_is_provisioned_with_prometheus_and_the_dashboard(services, tmp_path):
    provisioning = mounted(services["grafana"], tmp_path) / "etc/grafana/provisioning"
    [sources], [providers] = (provisioning.glob(f"{kind}/*.yml") for kind in ("datasources", "dashboards"))
    [source] = yaml.safe_load(sources.read_text())["datasources"]
    [provider] = yaml.safe_load(providers.read_text())["providers"]
    [dashboard] = (tmp_path / provider["options"]["path"].lstrip("/")).iterdir()
    home = services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert source["url"] == f"http://{address(services, 'prometheus')}"
    assert json.loads(dashboard.read_text())["uid"] == "pg-queue-exporter"
    assert dashboard == tmp_path / home.lstrip("/")


def test_init_sql_lets_the_exporter_log_in_and_read_the_queue(services, password_server, tmp_path):
    postgres = services["postgres"]["environment"]
    # In the container, postgres is a superuser.
    password_server.execute("ALTER ROLE postgres SUPERUSER; DROP ROLE monitor", user=PROVIDER)
    password_server.execute(f"CREATE DATABASE {postgres['POSTGRES_DB']}")
    [script] = (mounted(services["postgres"], tmp_path) / "docker-entrypoint-initdb.d").iterdir()
    dsn = password_server.dsn(postgres["POSTGRES_DB"])
    done = run(postgres_bin() / "psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", script, dsn, **postgres)
    assert done.returncode == 0, done.stderr
    password_server.execute("INSERT INTO jobs DEFAULT VALUES", postgres["POSTGRES_DB"])

    env = dict(services["exporter"]["environment"])
    local = f"127.0.0.1:{password_server.port}"
    env["DATA_SOURCE_URI"] = env["DATA_SOURCE_URI"].replace(address(services, "postgres"), local)
    with Exporter(None, env=env) as exporter:
        exporter.wait_for(lambda metrics: metrics.get("jobs", state="ready") == 1 and not metrics.failing())
    with Exporter(None, env=env | {"DATA_SOURCE_PASS": "wrong"}) as exporter:
        assert exporter.after_polls().get("up") == 0

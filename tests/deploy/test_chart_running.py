"""The chart's container and scrapes and the recipes, on the real exporter, PostgreSQL and Prometheus."""

import json
import re
import shutil
from contextlib import ExitStack

import pytest
import yaml

from lab.certificates import Authority
from lab.exporter import Exporter, http_get, run
from lab.helm import one, template
from lab.postgres import PROVIDER
from lab.process import hand_to_server_user, wait_until
from lab.prometheus import JOB, RULE_FILES, run_tool
from lab.scraping import ConfiguredPrometheus, relabel_configs
from lab.tools import ROOT
from lab.workload import REFERENCE_QUEUE

pytestmark = pytest.mark.kubernetes

PASSWORD = "it's $ecret"
INSTANCE = "shop/pg-queue-exporter"
CLUSTER = yaml.safe_load((ROOT / "deploy/recipes/cloudnative-pg.yaml").read_text())
[TRIGGER] = yaml.safe_load((ROOT / "deploy/recipes/keda.yaml").read_text())["spec"]["triggers"]
[KEDA_VALUES] = (
    yaml.safe_load(block)
    for block in re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/kubernetes.md").read_text(), re.DOTALL)
    if "emails" in block
)


def container(manifests, secrets, folder, changes=()):
    """The exporter's arguments and variables, with its volume's files put in `folder` as a kubelet would."""
    pod = one(manifests, "Deployment")["spec"]["template"]["spec"]
    [spec], [volume] = pod["containers"], pod["volumes"]

    def here(text):
        for old, new in {spec["volumeMounts"][0]["mountPath"]: str(folder), **dict(changes)}.items():
            text = text.replace(old, new)
        return text

    config, *others = volume["projected"]["sources"]
    for name, text in one(manifests, "ConfigMap", config["configMap"]["name"])["data"].items():
        (folder / name).write_text(here(text))
    for source in others:
        for item in source["secret"]["items"]:
            (folder / item["path"]).write_text(secrets[source["secret"]["name"]][item["key"]])
    return list(map(here, spec["args"])), {each["name"]: here(each["value"]) for each in spec.get("env", ())}


def scrapes(manifests, ports):
    """A job for each of the ServiceMonitor's endpoints, with the labels that the Operator gives a pod."""
    added = {"namespace": "shop", "service": JOB, "container": JOB, "endpoint": "queue-metrics"}
    pods = [{"targets": [f"127.0.0.1:{port}"], "labels": added | {"pod": f"pod-{port}"}} for port in ports]
    jobs = [
        {
            "job_name": f"serviceMonitor/shop/pg-queue-exporter/{number}",
            "metrics_path": endpoint.get("path", "/metrics"),
            "params": endpoint.get("params", {}),
            "static_configs": pods,
            "relabel_configs": relabel_configs(endpoint["relabelings"]),
        }
        for number, endpoint in enumerate(one(manifests, "ServiceMonitor")["spec"]["endpoints"])
    ]
    return {"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}


def test_the_status_page_judges_by_the_values(queue, tmp_path):
    queue.execute("INSERT INTO jobs (run_at) VALUES (now() - interval '150 seconds')")
    for example, is_late in {"minimal": False, "tuned": True}.items():
        secrets = {"queue-dsn": {"dsn": queue.dsn("monitor")}}
        arguments, env = container(template(example), secrets, tmp_path)
        with Exporter(None, *arguments, env=env) as exporter:
            exporter.wait_for(lambda metrics: metrics.get("jobs", state="ready") == 1)
            exporter.after_polls(5)
            assert ("PgQueueOldestJobTooOld" in http_get(f"{exporter.url}/api/v1/status")) == is_late


def test_each_target_of_a_fleet_is_its_own_instance(queue, tmp_path):
    manifests = template("fleet", {"monitor": {"targetLabels": {"env": "costs $1"}}})
    secrets = {name: {"dsn": queue.dsn("monitor")} for name in ("billing-monitor", "orders-monitor")}
    with (
        Exporter(None, *container(manifests, secrets, tmp_path)[0]) as exporter,
        ConfiguredPrometheus(scrapes(manifests, [exporter.port])) as prometheus,
    ):
        wait_until(lambda: len(prometheus.query("up == 1")) == 3, "every scrape", pause=0.2)
        wait_until(lambda: len(prometheus.query("pgqueue_up == 1")) == 2, "both servers", pause=0.2)
        assert prometheus.by_instance('pgqueue_up{env="costs $1"}') == {"billing": 1, "orders": 1}


def test_cloudnative_pgs_role_and_certificate_let_the_exporter_in(password_server, tmp_path):
    server, authority = password_server, Authority(tmp_path, "cluster")
    certificate, key = (shutil.copy(file, server.folder) for file in authority.issue("server"))
    hand_to_server_user(server.folder)
    server.stop()
    server.configure(ssl="on", ssl_cert_file=certificate, ssl_key_file=key)
    server.start()
    [role] = CLUSTER["spec"]["managed"]["roles"]
    server.execute("DROP ROLE monitor")
    server.execute(f"CREATE ROLE {role['name']} LOGIN IN ROLE {', '.join(role['inRoles'])}")
    server.execute(f"ALTER ROLE monitor PASSWORD $password${PASSWORD}$password$")
    server.execute("CREATE DATABASE app")
    server.execute(REFERENCE_QUEUE, "app")
    name, manifests = CLUSTER["metadata"]["name"], template("cloudnative-pg")

    def mounted(trusted):
        secrets = {
            role["passwordSecret"]["name"]: {"password": PASSWORD},
            f"{name}-ca": {"ca.crt": trusted.certificate.read_text()},
        }
        service = {f"{name}-rw": f"localhost hostaddr=127.0.0.1 port={server.port}"}
        return container(manifests, secrets, tmp_path, service)[0]

    assert "pgqueue_up 0" in run("collect", *mounted(Authority(tmp_path, "other"))).stdout
    arguments = mounted(authority)
    for grant in re.findall("^#> (.*)", run("discover", *arguments).stdout, re.MULTILINE):
        server.execute(grant, "app", PROVIDER)
    with Exporter(None, *arguments) as exporter:
        assert not exporter.wait_for(lambda metrics: metrics.get("jobs", state="ready") == 0).failing()


def test_kedas_query_through_a_queues_life_and_a_redeploy(own_server, tmp_path):
    app = own_server.create_database("app")
    app.execute(f"{REFERENCE_QUEUE}; ALTER TABLE jobs ADD queue text DEFAULT 'emails'")
    manifests = template("minimal", KEDA_VALUES)
    arguments, env = container(manifests, {"queue-dsn": {"dsn": app.dsn("monitor")}}, tmp_path)
    with ExitStack() as stack:
        old, new = (stack.enter_context(Exporter(None, *arguments, env=env)) for _ in range(2))
        prometheus = stack.enter_context(ConfiguredPrometheus(scrapes(manifests, [old.port])))

        def answer():
            return [float(found["value"][1]) for found in prometheus.query(TRIGGER["metadata"]["query"])]

        def becomes(*expected):
            wait_until(lambda: answer() == list(expected), f"{expected}", pause=0.2)

        becomes(0)  # although the exporter has never seen a job of this queue
        app.execute("INSERT INTO jobs (queue, run_at) VALUES ('other', now()), ('emails', now() + '1 day')")
        app.execute("INSERT INTO jobs (queue) SELECT 'emails' FROM generate_series(1, 3)")
        becomes(3)
        app.execute("UPDATE jobs SET status = 'running' WHERE queue = 'emails' AND run_at <= now()")
        wait_until(lambda: prometheus.query('pgqueue_jobs{state="running"} == 3'), "running jobs")
        assert answer() == [3]

        prometheus.reconfigure(scrapes(manifests, [old.port, new.port]))
        wait_until(lambda: prometheus.healthy_targets() == 2, "both pods", pause=0.2)
        assert answer() == [3]
        old.stop()
        prometheus.reconfigure(scrapes(manifests, [new.port]))
        wait_until(lambda: len(prometheus.api("targets")["activeTargets"]) == 1, "one pod", pause=0.2)
        becomes(3)
        [ever] = prometheus.query("max_over_time(up[1h])")
        assert ever["metric"] == {"job": JOB, "instance": INSTANCE, "namespace": "shop"}

        app.execute("DELETE FROM jobs WHERE status = 'running'")
        becomes(0)
        own_server.stop()
        becomes()
        own_server.start()
        becomes(0)
        new.stop()
        becomes()
    assert TRIGGER["metadata"]["ignoreNullValues"] == "false"


def test_kedas_query_counts_pods_with_labels_of_their_own_once(tmp_path):
    labels = f'instance="{INSTANCE}",datname="app",schemaname="public",relname="jobs",queue="emails"'
    series = [
        {"series": f'pgqueue_jobs{{{labels},pod="{pod}",state="{state}"}}', "values": str(jobs)}
        for pod in ("old", "new")
        for state, jobs in {"ready": 4, "overdue": 2, "running": 1, "retrying": 50}.items()
    ]
    check = {"expr": TRIGGER["metadata"]["query"], "exp_samples": [{"labels": "{}", "value": 7}]}
    assert_passes({"tests": [{"input_series": series, "promql_expr_test": [check]}]}, tmp_path)


@pytest.mark.parametrize(
    ("has_max_wait", "start_up", "pages"),
    [(True, 240, False), (True, 420, True), (False, 75, False), (False, 240, True)],
)
def test_the_stall_alert_while_a_first_worker_starts(has_max_wait, start_up, pages, tmp_path):
    """The queue flowed when it last had jobs. Now one is due, and waits `start_up` seconds."""
    labels = f'job="{JOB}",instance="{INSTANCE}",datname="app",schemaname="public",relname="jobs",queue="q"'
    values = {"stalled_seconds": "0+15x40", "usual_stall_seconds": "1x40"}
    values |= {"max_wait_seconds": "300x40"} if has_max_wait else {}
    series = [{"series": f"pgqueue_{name}{{{labels}}}", "values": text} for name, text in values.items()]
    check = {
        "expr": 'count(ALERTS{alertname="PgQueueStalled", alertstate="firing"})',
        "eval_time": f"{start_up}s",
        "exp_samples": [{"labels": "{}", "value": 1}] if pages else [],
    }
    test = {"interval": "15s", "input_series": series, "promql_expr_test": [check]}
    assert_passes(
        {"rule_files": list(map(str, RULE_FILES)), "evaluation_interval": "15s", "tests": [test]}, tmp_path
    )


def assert_passes(unit_test, tmp_path):
    (tmp_path / "test.yml").write_text(json.dumps(unit_test))
    assert "SUCCESS" in run_tool("promtool", "test", "rules", tmp_path / "test.yml")

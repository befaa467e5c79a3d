import signal
import socket
from urllib.error import HTTPError

import pytest
import yaml

from lab.exporter import Exporter, Metrics, collect, http_get, run
from lab.workload import REFERENCE_QUEUE

COUNT = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pg-queue-exporter'"


@pytest.mark.parametrize("listed", [True, False])
def test_many_databases_share_the_cap_and_server_wide_metrics_come_once(own_server, listed):
    names = [f"tenant{number}" for number in range(12)]
    own_server.create_database("seed").execute(
        f"{REFERENCE_QUEUE} CREATE SCHEMA b; SET search_path = b; {REFERENCE_QUEUE} INSERT INTO jobs DEFAULT VALUES"
    )
    for name in names:
        own_server.execute(f"CREATE DATABASE {name} TEMPLATE seed")
    # The server itself then refuses a ninth.
    own_server.execute("ALTER ROLE monitor CONNECTION LIMIT 8")
    config = (
        {"databases": names} if listed else {"databases": "all", "exclude_databases": ["seed", "postgres"]}
    )
    with Exporter(own_server.dsn(user="monitor"), config=config) as exporter:
        metrics = exporter.after_polls(4)
        assert "too many connections" not in own_server.process.log
        assert {s.labels["datname"]: s.value for s in metrics.series("database_up")} == dict.fromkeys(
            names, 1
        )
        assert sum(s.value for s in metrics.series("jobs", state="ready")) == 12
        assert len(metrics.series("table_info")) == 24
        assert len({(s.name, frozenset(s.labels.items())) for s in metrics.samples}) == len(metrics.samples)
        assert len(metrics.series("notify_lock_waiters")) == 1
        if not listed:
            own_server.execute("DROP DATABASE tenant0")
            assert exporter.after_polls(2).series("database_up", datname="tenant0") == []


def test_targets_are_served_by_name_only_and_a_dead_one_delays_no_other(queue):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        dead = {"dsn": f"host=127.0.0.1 port={mute.getsockname()[1]}", "client_deadline": "1h"}
        with Exporter(
            None, config={"targets": {"live": {"dsn": queue.dsn("monitor")}, "dead": dead}}
        ) as exporter:
            assert exporter.after_polls(3, "/probe?target=live").get("jobs", state="ready") == 0
            assert exporter.scrape("/probe?target=dead").get("up") is None
            assert exporter.scrape().get("up") is None
            for query, status in (
                (f"target=127.0.0.1:{queue.server.port}", 404),
                ("", 400),
                ("target=", 400),
            ):
                with pytest.raises(HTTPError) as refusal:
                    http_get(f"{exporter.url}/probe?{query}")
                assert refusal.value.code == status
            assert exporter.stop() == 0


def test_sighup_reloads_and_a_bad_file_keeps_the_old_config(queue):
    def reload(text):
        exporter.config_file.write_text(text)
        exporter.popen.send_signal(signal.SIGHUP)

    def peak(jobs):
        return {"queues": [{"table": "jobs", "expected_peak": jobs}]}

    with Exporter(queue.dsn("monitor"), config=peak(1)) as exporter:
        exporter.wait_for(lambda m: m.get("expected_peak_jobs") == 1)
        reload("queues: [{table: jobs, expected_peek: 2}]")
        exporter.wait_for(lambda m: m.get("config_last_reload_successful") == 0)
        assert exporter.after_polls().get("expected_peak_jobs") == 1
        assert "did you mean expected_peak?" in exporter.log
        reload(yaml.safe_dump({**peak(3), "targets": {"added": {"dsn": queue.dsn("monitor")}}}))
        exporter.wait_for(
            lambda m: m.get("expected_peak_jobs") == 3 and m.get("config_last_reload_successful")
        )
        polls = exporter.after_polls(5, "/probe?target=added").get("polls_total")
        reload(yaml.safe_dump(peak(3)))
        exporter.wait_for(lambda _: exporter.log.count("config reloaded") == 2)
        assert exporter.scrape().get("polls_total") >= polls - 2, "an unchanged server keeps its poller"
        with pytest.raises(HTTPError):
            exporter.scrape("/probe?target=added")
        assert queue.value(COUNT) == 2


def test_scrapes_never_touch_the_database(queue):
    last_statements = "SELECT pid, query_start FROM pg_stat_activity WHERE usename = 'monitor' ORDER BY pid"
    with Exporter(queue.dsn("monitor"), poll_interval="1h") as exporter:
        exporter.wait_for(lambda m: m.get("polls_total") == 1)
        before = queue.execute(last_statements)
        for path in ("/metrics", "/", "/-/ready") * 10:
            http_get(exporter.url + path)
        assert len(before) == 2
        assert queue.execute(last_statements) == before


def test_with_the_dsns_database_excluded_an_entry_applies_wherever_its_table_is(own_server):
    own_server.create_database("app").execute(REFERENCE_QUEUE)
    own_server.create_database("blog")
    entry = {"table": "jobs", "max_wait": "7m"}
    config = {"databases": "all", "exclude_databases": ["postgres"], "queues": [entry]}
    metrics = collect(own_server.dsn("postgres", "monitor"), config)
    assert (metrics.get("max_wait_seconds", datname="app"), metrics.failing()) == (420, set())

    misspelt = config | {"queues": [{"table": "job"}]}
    result = run("collect", "--dsn", own_server.dsn("postgres", "monitor"), config=misspelt)
    assert Metrics(result.stdout).failing() == {"queue_entries"}
    assert "no watched database has job" in result.stderr

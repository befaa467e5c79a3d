import yaml

from exporter.config.load import Sources, load
from lab.exporter import Metrics, collect, run

COLUMNS = "(id int, run_at timestamptz, status text, payload jsonb)"


def by_table(metrics, name):
    return {f"{s.labels['schemaname']}.{s.labels['relname']}": s.value for s in metrics.series(name)}


def create(database, *schemas):
    for schema in schemas:
        database.execute(f"CREATE SCHEMA {schema} CREATE TABLE jobs {COLUMNS}")


def test_an_exact_entry_beats_a_pattern_and_discover_keeps_the_order(database, tmp_path):
    create(database, "t_a", "t_b1", "t_b2", "t_old", "txa")
    database.execute(
        f"CREATE TABLE t_a.jobs_all {COLUMNS} PARTITION BY LIST (id);"
        "CREATE TABLE t_a.jobs_part PARTITION OF t_a.jobs_all DEFAULT"
    )
    overrides = [{"queue": "j*", "labels": {"no": "a: #b, {c}"}, "expected_peak": 7}]
    entries = [
        {"table": "t_old*.*", "ignore": True},
        {"table": "t_b*.jobs", "max_wait": 1, "database": database.name},
        {"table": "t_*.jobs*", "max_wait": 2, "labels": {"team": "007"}, "overrides": overrides},
        {"table": "t_b2.jobs", "max_wait": 3, "kind": "jobs"},
        {"table": '"t%"*.jobs'},
    ]
    config = {"discover": False, "queues": entries}
    result = run("collect", "--dsn", database.dsn(), config=config)
    metrics = Metrics(result.stdout)
    waits = {"t_a.jobs": 2, "t_a.jobs_all": 2, "t_b1.jobs": 1, "t_b2.jobs": 3}
    assert by_table(metrics, "max_wait_seconds") == waits
    assert by_table(metrics, "table_info").keys() == waits.keys()
    assert metrics.get("collector_success", collector="queue", schemaname="t%*") == 0
    assert result.stderr.count("no table matches this pattern") == 1

    report = run("discover", "--dsn", database.dsn(), config=config).stdout
    assert "t_b1.jobs is watched through t_b*.jobs." in report
    assert report.count("It matches no table.") == 1
    (tmp_path / "before.yml").write_text(yaml.safe_dump(config))
    (tmp_path / "after.yml").write_text(report)
    before, after = (load(Sources((), tmp_path / f)).server.queues for f in ("before.yml", "after.yml"))
    assert after == (before[3], *before[:3], before[4])


def test_a_pattern_does_not_vouch_for_a_table_that_runs_its_owners_code(database):
    create(database, "t_a", "t_b")
    database.execute(
        "CREATE FUNCTION own(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';"
        "CREATE INDEX ON t_a.jobs (own(id)); CREATE INDEX ON t_b.jobs (own(id))"
    )
    entries = [{"table": "t_*.jobs", "labels": {"team": "pay"}}, {"table": "t_b.jobs"}]
    metrics = collect(database.dsn(), {"queues": entries})
    assert by_table(metrics, "table_info") == {"t_b.jobs": 1}
    assert metrics.get("collector_errors_total", schemaname="t_a", reason="untrusted_code") == 1
    assert metrics.get("table_labels_info", schemaname="t_a", team="pay") == 1


def test_among_all_databases_a_pattern_fails_only_if_none_has_a_match(own_server):
    first, second = map(own_server.create_database, ("first", "second"))
    create(first, "t_a")
    create(second, "u_a")
    entries = [{"table": "t_*.jobs", "max_wait": 1}, {"table": "u_*.jobs"}, {"table": "v_*.jobs"}]
    entries.append({"table": "u_a.jobs", "max_wait": 2})
    config = {"databases": "all", "exclude_databases": ["postgres"], "queues": entries}
    dsn = own_server.dsn()
    report = run("discover", "--dsn", dsn, config=config).stdout
    for each in (config, yaml.safe_load(report)):
        result = run("collect", "--dsn", dsn, config=each)
        assert by_table(Metrics(result.stdout), "max_wait_seconds") == {"t_a.jobs": 1, "u_a.jobs": 2}
        assert Metrics(result.stdout).failing() == {"queue_entries"}
        assert 'no watched database has v_*.jobs"' in result.stderr

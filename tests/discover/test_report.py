import psycopg
import pytest
import yaml

from exporter.config.load import Sources, load
from exporter.db.quoting import identifier
from lab.exporter import Metrics, collect, run
from lab.library_checks import discover, jobs, new_role, printed_sql, run_in_psql, series_names
from lab.postgres import PROVIDER, Postgres
from lab.process import free_port
from lab.workload import CLAIM, ENQUEUE, REFERENCE_OUTBOX, REFERENCE_QUEUE

ODD_NAMES = [
    'a "b"; DROP TABLE jobs; --',
    "line\n#> DROP TABLE jobs;\nqueues: [",
    "it's \\ \x1b[2J :name `id` $(id)",
    "\u202eright\u2028to\x85left\\",
    "日本語, {a: b} # c",
    "select",
]


@pytest.fixture
def saved(tmp_path):
    def save(report):
        (file := tmp_path / "discovered.yml").write_text(report)
        return file

    return save


def words(report):
    return " ".join(report.replace("#", " ").split())


def test_an_empty_database_gives_a_valid_config_and_the_next_step(database, saved):
    report = discover(database.dsn("monitor"))
    assert "Found no queue tables" in report
    assert "databases: all" in words(report)
    assert run("check-config", "--config.file", saved(report)).returncode == 0


def test_the_printed_grants_get_every_metric_but_no_payload(database):
    database.execute(f"""{REFERENCE_QUEUE} {REFERENCE_OUTBOX} {ENQUEUE * 3}
        CREATE SCHEMA extensions; CREATE EXTENSION pg_stat_statements SCHEMA extensions;
        REVOKE ALL ON SCHEMA public FROM PUBLIC""")
    database.execute(CLAIM.format(batch=1))
    database.execute("VACUUM ANALYZE")
    role = new_role(database)
    before = discover(database.dsn(role))
    assert before.count("CANNOT BE READ YET") == 2
    run_in_psql(database, printed_sql(before))

    assert "CANNOT BE READ" not in discover(database.dsn(role))
    metrics = collect(database.dsn(role))
    assert series_names(metrics) == series_names(collect(database.dsn(PROVIDER)))
    assert jobs(metrics) == {"jobs": {"ready": 2}}
    assert metrics.get("claim_calls_total") == 1
    for table in ("jobs", "app_outbox"):
        with database.connect(role) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute(f"SELECT payload FROM {table}")


def test_a_superuser_is_given_a_role_to_monitor_with(own_server):
    database = own_server.create_database("app")
    database.execute(f"{REFERENCE_QUEUE} {ENQUEUE} REVOKE CONNECT ON DATABASE app FROM PUBLIC")
    for _ in range(2):
        run_in_psql(database, printed_sql(discover(database.dsn(PROVIDER))))
    metrics = collect(database.dsn("pgqueue_monitor"))
    assert metrics.failing() == set()
    assert jobs(metrics) == {"jobs": {"ready": 1}}


def test_odd_names_stay_text_in_yaml_in_sql_and_on_the_terminal(own_server, saved):
    home = own_server.create_database("home")
    # Version 19 refuses a line break in the name of a role or a database.
    newline = "\n" if own_server.version < 19 else "\t"
    role = f'o\'dd "role"{newline}'
    home.execute(f"CREATE ROLE {identifier(role)} LOGIN")
    database = own_server.create_database(f"host=nowhere '{newline}\\! id")
    for name in ODD_NAMES:
        table = f"{identifier(name)}.{identifier(name)}"
        database.execute(f"""CREATE SCHEMA {identifier(name)};
            CREATE TABLE {table} (id int, run_at timestamptz, status text, payload jsonb);
            INSERT INTO {table} VALUES (1, now(), 'pending');
            CREATE TABLE {identifier(name)}.{identifier(name + " queue")} (created_at timestamptz)""")

    report = discover(home.dsn(role), {"databases": [database.name]})
    assert report.replace("\n", "").isprintable()
    assert report.count("CANDIDATE") == len(ODD_NAMES)
    run_in_psql(home, printed_sql(report))
    file = saved(report + "discover: false\n")
    metrics = Metrics(run("collect", "--dsn", home.dsn(role), "--config.file", file).stdout)
    assert metrics.failing() == set()
    assert jobs(metrics, datname=database.name) == {name: {"ready": 1} for name in ODD_NAMES}


def test_a_name_that_is_not_unicode_leaves_the_config_valid(own_server, saved):
    database = own_server.create_database("legacy", "ENCODING SQL_ASCII TEMPLATE template0")
    with database.connect() as connection:
        connection.execute(b'CREATE TABLE "caf\xe9" (id int, run_at timestamptz, status text, payload jsonb)')
    report = discover(database.dsn())
    assert "not valid Unicode" in report
    assert run("check-config", "--config.file", saved(report)).returncode == 0


def test_the_operators_settings_survive_and_their_secrets_do_not_appear(database, saved):
    database.execute(
        """CREATE TABLE "Work" (done bool, "Lane" text, at timestamptz); CREATE TABLE old (id int)"""
    )
    config = {
        "dsn": database.dsn("monitor", password="hunter2"),
        "poll_interval": "1m30s",
        "lock_timeout": "250ms",
        "count_on_standby": True,
        "queues": [
            {
                "table": 'public."Work"',
                "kind": "jobs",
                "pending": "NOT done\nAND \"Lane\" <> 'a: #b'",
                "due_at": "at",
                "queue_column": '"Lane"',
                "expected_peak": {"no": 5, "007": 1000000},
                "max_wait": "90s",
            },
            {"table": "old", "ignore": True},
            {"table": "not_yet", "pending": "true"},
        ],
    }
    report = run("discover", config=config).stdout
    assert "hunter2" not in report
    assert "NOT COUNTED: public.not_yet: no such table" in report
    before = load(Sources((), saved(yaml.safe_dump(config)))).server
    after = load(Sources((), saved(report))).server
    assert after.tuning == before.tuning
    assert sorted(after.queues, key=repr) == sorted(before.queues, key=repr)


def test_a_mistake_in_the_operators_sql_is_shown(database):
    database.execute(REFERENCE_QUEUE)
    report = discover(database.dsn(), {"queues": [{"table": "jobs", "pending": "statsu = 'new'"}]})
    assert 'CANNOT BE READ YET: column "statsu" does not exist' in report


def test_each_database_gets_its_own_entries_and_grants(own_server):
    first, second, closed = map(own_server.create_database, ("first", "Second", "closed"))
    first.execute(REFERENCE_QUEUE + ENQUEUE)
    second.execute(REFERENCE_QUEUE + ENQUEUE * 2)
    closed.execute("REVOKE CONNECT ON DATABASE closed FROM PUBLIC")
    role = new_role(first)
    report = discover(first.dsn(role), {"databases": "all", "exclude_databases": ["postgres"]})
    assert "NOT SEARCHED: database closed" in report
    config = yaml.safe_load(report)
    assert [entry["database"] for entry in config["queues"]] == ["Second", "first"]

    run_in_psql(first, printed_sql(report))
    metrics = collect(first.dsn(role), config)
    assert metrics.failing() == set()
    assert {s.labels["datname"]: s.value for s in metrics.series("database_up")} == {
        "first": 1,
        "Second": 1,
        "closed": 1,
    }
    assert metrics.get("jobs", datname="Second", state="ready") == 2


def test_an_unreachable_server_is_an_error_and_prints_no_config():
    done = run("discover", "--dsn", f"host=127.0.0.1 port={free_port()}")
    assert done.returncode != 0
    assert done.stdout == ""
    assert "Traceback" not in done.stderr
    assert "refused" in done.stderr


def test_a_role_that_the_workers_may_share_stays_in_pg_stat_statements(queue):
    role = new_role(queue)
    assert printed_sql(discover(queue.dsn(role)))[-1].endswith("SET pg_stat_statements.track = 'none';")
    queue.execute(f"GRANT UPDATE (status) ON jobs TO {role}")
    report = discover(queue.dsn(role))
    assert "pg_stat_statements.track" not in report
    assert "Monitor with a role of its own" in words(report)


def test_without_pg_stat_statements_nothing_is_said_of_it():
    with Postgres({"shared_preload_libraries": ""}) as server:
        assert "pg_stat_statements" not in discover(server.dsn())

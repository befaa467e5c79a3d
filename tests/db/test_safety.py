import pytest

from exporter.db.quoting import identifier, literal
from lab.exporter import Exporter, collect, run
from lab.postgres import PROVIDER
from lab.workload import REFERENCE_QUEUE

TRIPWIRE = "LANGUAGE plpgsql AS $$BEGIN RAISE LOG 'tripwire run by %', current_user; RETURN {}; END$$"
ODD_TEXT = ["select", "Jobs", 'a"b', "it's; --", "back\\slash", "new\nline\x1b[31m\\", "{x}%s", "задачи"]


def was_tripped(database):
    return "tripwire run by monitor" in database.server.process.log


def test_quoting_round_trips(database):
    # Version 19 has only standard strings.
    for conforming in ("on", "off") if database.server.version < 19 else ("on",):
        assert_round_trips(database, conforming)


def assert_round_trips(database, conforming):
    keywords = [word for (word,) in database.execute("SELECT word FROM pg_get_keywords()")]
    with database.connect() as connection:
        connection.execute(f"SET standard_conforming_strings = {conforming}")
        for text in ODD_TEXT + keywords:
            name = identifier(text)
            if conforming == "off" and name.startswith("U&"):
                name = "x"
            cursor = connection.execute(f"SELECT {name} FROM (SELECT {literal(text)}::text) t({name})")
            assert cursor.fetchone() == (text,)
            assert cursor.description[0].name in (text, "x")


def test_odd_table_and_schema_names_stay_text(database):
    for text in ODD_TEXT:
        name = identifier(text)
        database.execute(
            f"CREATE SCHEMA {name}; CREATE TABLE {name}.{name} (id int, run_at timestamptz, status text, payload text);"
            f"INSERT INTO {name}.{name} VALUES (1, now(), 'pending', '')"
        )
    database.execute("CREATE EXTENSION pg_stat_statements")
    metrics = collect(database.dsn("monitor"))
    assert metrics.failing() == set()
    for text in ODD_TEXT:
        assert metrics.get("jobs", schemaname=text, relname=text, queue=text, state="ready") == 1


@pytest.mark.parametrize(
    "pending",
    [
        "public.wipe()",
        "set_config('transaction_read_only', 'off', true) IS NOT NULL AND public.wipe()",
        "nextval('public.jobs_id_seq') > 0",
    ],
)
def test_operator_sql_cannot_write_even_as_a_superuser(queue, pending):
    queue.execute(
        "INSERT INTO jobs DEFAULT VALUES;"
        "CREATE FUNCTION wipe() RETURNS bool LANGUAGE sql AS 'DELETE FROM public.jobs; SELECT true'"
    )
    metrics = collect(queue.dsn(PROVIDER), {"queues": [{"table": "jobs", "pending": pending}]})
    assert "depth" in metrics.failing()
    assert queue.execute("SELECT count(*), nextval('jobs_id_seq') FROM jobs") == [(1, 2)]


def test_operator_sql_cannot_notify_and_leaves_the_rollback_rate_alone(queue):
    queue.execute("INSERT INTO jobs DEFAULT VALUES")
    with queue.connect() as listener:
        listener.execute("LISTEN leak")
        metrics = collect(
            queue.dsn(PROVIDER),
            {"queues": [{"table": "jobs", "pending": "pg_notify('leak', '') IS NOT NULL"}]},
        )
        listener.execute("NOTIFY leak, 'control'")
        assert [note.payload for note in listener.notifies(timeout=0.2)] == ["control"]
    assert metrics.get("jobs", state="ready") == 1
    assert queue.value("SELECT xact_rollback FROM pg_stat_database WHERE datname = current_database()") == 0


def test_a_hostile_search_path_runs_nothing(own_server):
    database = own_server.create_database("app")
    database.execute(
        REFERENCE_QUEUE + "INSERT INTO jobs DEFAULT VALUES; CREATE SCHEMA evil;"
        f"CREATE FUNCTION evil.now() RETURNS timestamptz {TRIPWIRE.format('NULL')};"
        f"CREATE FUNCTION evil.set_config(text, text, bool) RETURNS text {TRIPWIRE.format('NULL')};"
        f"CREATE FUNCTION evil.same(text, text) RETURNS bool {TRIPWIRE.format('true')};"
        "CREATE OPERATOR evil.= (FUNCTION = evil.same, LEFTARG = text, RIGHTARG = text);"
        "ALTER DATABASE app SET search_path = evil, pg_catalog, public"
    )
    metrics = collect(database.dsn("monitor"))
    run("diagnose", "--dsn", database.dsn("monitor"), "--watch", "100ms")
    run("discover", "--dsn", database.dsn("monitor"))
    assert (metrics.get("jobs", state="ready"), metrics.failing(), was_tripped(database)) == (1, set(), False)
    with database.connect("monitor") as unguarded:
        unguarded.execute("SELECT now()")
    assert was_tripped(database)


def test_a_table_that_would_run_its_owner_s_code_is_read_only_when_listed(own_server):
    database = own_server.create_database("app")
    database.execute(
        f"CREATE FUNCTION folded() RETURNS int IMMUTABLE {TRIPWIRE.format(1)}; CREATE TYPE lane AS ENUM ('a');"
        f"CREATE FUNCTION spelled(lane) RETURNS text {TRIPWIRE.format('NULL')};"
        "CREATE CAST (lane AS text) WITH FUNCTION spelled;"
        "CREATE TABLE indexed (id int, run_at timestamptz, status text, payload text);"
        "CREATE TABLE casting (LIKE indexed, queue lane); CREATE TABLE secured (LIKE indexed);"
        "CREATE TABLE checked (LIKE indexed, CHECK (id > folded()));"
        "INSERT INTO casting VALUES (1, now(), 'pending', '', 'a'); CREATE INDEX ON indexed ((id + folded()));"
        "ALTER TABLE secured ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON secured USING (folded() = 1);"
        "ALTER DATABASE app SET constraint_exclusion = on"
    )
    metrics = collect(database.dsn("monitor"))
    run("discover", "--dsn", database.dsn("monitor"))
    reasons = {s.labels["relname"]: s.labels["reason"] for s in metrics.series("collector_errors_total")}
    assert reasons == {"indexed": "untrusted_code", "casting": "untrusted_code", "secured": "row_security"}
    assert not was_tripped(database)
    listed = collect(database.dsn("monitor"), {"queues": [{"table": "indexed"}]})
    assert (listed.get("jobs", relname="indexed", state="ready"), was_tripped(database)) == (0, True)


def test_sql_ascii_with_odd_bytes(own_server):
    database = own_server.create_database("legacy", "ENCODING SQL_ASCII TEMPLATE template0")
    with database.connect() as connection:
        connection.pgconn.exec_(
            b'CREATE TABLE "j\xf6bs" (id int, run_at timestamptz, status text, payload text, queue text);'
            b"INSERT INTO \"j\xf6bs\" VALUES (1, now(), 'pending', '', 'caf\xe9'),"
            b" (2, now(), 'pending', '', 'caf\xc3\xa9');"
            b"COMMIT; BEGIN; SELECT '\xff'"
        )
        for env in ({}, {"PGCLIENTENCODING": "UTF8"}):
            with Exporter(database.dsn("monitor"), env=env) as exporter:
                metrics = exporter.after_polls(2)
            found = {
                (s.labels["relname"], s.labels["queue"], s.value)
                for s in metrics.series("jobs", state="ready")
            }
            assert found == {("j\\xf6bs", "caf\\xe9", 1), ("j\\xf6bs", "café", 1)}
            assert metrics.failing() == set()

        # PostgreSQL cannot show those statements to a UTF8 database at all.
        modern = own_server.create_database("modern")
        modern.execute(REFERENCE_QUEUE + "CREATE EXTENSION pg_stat_statements")
        with Exporter(modern.dsn("monitor")) as exporter:
            assert exporter.after_polls(5).failing() == {"statements"}
            assert exporter.log.count("reading") == exporter.log.count("pg_stat_statements_reset") == 1
            modern.execute("SELECT pg_stat_statements_reset()")
            exporter.wait_for(lambda m: not m.failing())


def test_a_single_byte_encoding(own_server):
    database = own_server.create_database("legacy", "ENCODING WIN1251 TEMPLATE template0")
    database.execute("CREATE TABLE задачи (id int, run_at timestamptz, status text, payload text)")
    assert collect(database.dsn("monitor")).get("jobs", relname="задачи", state="ready") == 0

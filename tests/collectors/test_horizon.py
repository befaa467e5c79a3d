"""Each candidate's verdict is checked against what VACUUM really removes."""

from contextlib import ExitStack

import psycopg
import pytest

from lab.exporter import Exporter, collect
from lab.postgres import PROVIDER, Postgres
from lab.process import wait_until
from lab.sessions import blocked
from lab.workload import CLAIM, REFERENCE_QUEUE, load

SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"
XID = "BEGIN; SELECT pg_current_xact_id()"


class Scene:
    """One database per candidate, so that all are judged in one ten-second wait."""

    def __init__(self, server, stack):
        self.server, self.stack, self.databases = server, stack, {}

    def database(self, name):
        database = self.databases[name] = self.server.create_database(name)
        database.execute(
            REFERENCE_QUEUE + "CREATE EXTENSION pgstattuple; CREATE TABLE other AS SELECT 1 AS n;"
            "INSERT INTO jobs (payload) SELECT '{}' FROM generate_series(1, 100);"
            "CREATE FUNCTION slow(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS"
            " $$BEGIN IF current_setting('application_name') = 'holder' THEN PERFORM pg_sleep(600); END IF;"
            " RETURN 1; END$$"
        )
        return database

    def session(self, database, *statements, name="holder"):
        connection = database.connect(application_name=name)
        self.stack.callback(connection.close)
        for statement in statements:
            connection.execute(statement)
        return connection

    def running(self, database, statement, wait_event="PgSleep", name="holder"):
        self.stack.enter_context(blocked(database, statement, wait_event, name))

    def verdicts(self):
        """{database: (holder's labels or None, age in seconds, whether VACUUM left the dead rows)}"""
        with Exporter(
            self.server.dsn(user="monitor"), config={"databases": list(self.databases)}, poll_interval="500ms"
        ) as exporter:
            exporter.after_polls()
            for database in self.databases.values():
                database.execute("DELETE FROM jobs")
            exporter.wait_for(lambda m: max(s.value for s in m.series("horizon_age_seconds")) > 10)
            for database in self.databases.values():
                name = database.name
                exporter.wait_for(
                    lambda m, name=name: not 0 < m.get("horizon_age_seconds", datname=name) < 10
                )
            metrics = exporter.after_polls()
        return {name: self._verdict(metrics, database) for name, database in self.databases.items()}

    def _verdict(self, metrics, database):
        holder = next((s.labels for s in metrics.series("horizon_holder_info", datname=database.name)), None)
        return holder, metrics.get("horizon_age_seconds", datname=database.name), kept_by_vacuum(database)


def kept_by_vacuum(database):
    database.execute("VACUUM jobs")
    return database.value("SELECT dead_tuple_count FROM pgstattuple('jobs')") > 0


def assert_blamed(verdict, kind, holder, holder_datname=None):
    labels, age, kept = verdict
    assert kept
    assert age >= 10
    assert (labels["holder_kind"], labels["holder"], labels.get("holder_datname")) == (
        kind,
        holder,
        holder_datname,
    )


@pytest.fixture
def scene():
    with Postgres({"autovacuum_naptime": "1d"}) as server, ExitStack() as stack:
        yield Scene(server, stack)


GUILTY = ["query", "cursor", "repeatable", "parameterised", "analyzing", "index_plain", "index_expression"]
GUILTY += ["deaf_listener"]
INNOCENT = ["nothing", "read_committed", "aborted", "vacuuming", "autovacuuming", "logical_slot"]


@pytest.fixture(scope="module")
def snapshot_verdicts():
    """Nothing here has an xid, so no candidate reaches into another's database."""
    with Postgres({"autovacuum_naptime": "1d"}) as server, ExitStack() as stack:
        scene = Scene(server, stack)
        db = {name: scene.database(name) for name in GUILTY + INNOCENT}
        db["logical_slot"].execute("SELECT pg_create_logical_replication_slot('logical', 'pgoutput')")
        db["analyzing"].execute("CREATE INDEX ON other (slow(n))")
        for name in ("vacuuming", "autovacuuming", "index_plain"):
            db[name].execute(
                "CREATE TABLE big (n int) WITH (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1,"
                " autovacuum_enabled = off); INSERT INTO big SELECT generate_series(1, 200000); DELETE FROM big"
            )
        db["autovacuuming"].execute("ALTER TABLE big RESET (autovacuum_enabled)")
        server.configure(autovacuum_naptime="1s")
        in_progress = "SELECT 1 FROM pg_stat_progress_vacuum WHERE relid = 'big'::regclass AND datname = '{}'"
        wait_until(lambda: db["autovacuuming"].execute(in_progress.format("autovacuuming")), "autovacuum")
        server.configure(autovacuum_naptime="1d")
        db["vacuuming"].execute("ALTER DATABASE vacuuming SET vacuum_cost_delay = 100")
        db["vacuuming"].execute("ALTER DATABASE vacuuming SET vacuum_cost_limit = 1")
        scene.running(db["vacuuming"], "VACUUM big", "VacuumDelay")
        db["vacuuming"].execute("ALTER DATABASE vacuuming RESET ALL")

        # A slow operator class keeps the build of a plain index running.
        db["index_plain"].execute(
            "CREATE TABLE texts (n int); INSERT INTO texts VALUES (1);"
            "CREATE FUNCTION slow_order(a int, b int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT public.slow(a)';"
            "CREATE OPERATOR CLASS slow_ops FOR TYPE int USING btree AS OPERATOR 1 <, FUNCTION 1 slow_order(int, int);"
            "INSERT INTO texts VALUES (2); ALTER TABLE texts OWNER TO postgres",
            PROVIDER,
        )
        scene.running(db["index_plain"], "CREATE INDEX CONCURRENTLY ON texts (n slow_ops)")
        scene.running(db["index_expression"], "CREATE INDEX CONCURRENTLY ON other (slow(n))")
        scene.running(db["analyzing"], "ANALYZE other")
        scene.running(db["query"], "SELECT pg_sleep(600)")
        scene.session(db["cursor"], "BEGIN", "DECLARE c CURSOR FOR SELECT * FROM other")
        scene.session(db["repeatable"], SNAPSHOT)
        scene.session(db["parameterised"], "BEGIN").execute("SELECT n FROM other WHERE n = %s", [1])
        scene.session(db["read_committed"], "BEGIN", "SELECT n FROM other")
        with pytest.raises(psycopg.errors.DivisionByZero):
            scene.session(db["aborted"], SNAPSHOT, "SELECT 1 / 0")
        # It reads as idle, stuck writing notifications to a client that does not read them.
        scene.session(db["deaf_listener"], "LISTEN jobs")
        db["deaf_listener"].execute(
            "SELECT pg_notify('jobs', n || repeat('x', 7900)) FROM generate_series(1, 3000) n"
        )
        stuck = "SELECT 1 FROM pg_stat_activity WHERE state = 'idle' AND wait_event = 'ClientWrite'"
        wait_until(lambda: server.execute(stuck), "the listener to be stuck")
        verdicts = scene.verdicts()
        assert db["autovacuuming"].execute(in_progress.format("autovacuuming"))
        return verdicts


@pytest.mark.parametrize("name", GUILTY)
def test_a_snapshot_in_the_same_database_is_blamed(snapshot_verdicts, name):
    assert_blamed(snapshot_verdicts[name], "session", "holder", name)


@pytest.mark.parametrize("name", INNOCENT)
def test_the_innocent_are_not_blamed_nor_are_snapshots_in_other_databases(snapshot_verdicts, name):
    assert snapshot_verdicts[name] == (None, 0, False)


@pytest.mark.parametrize("kind", ["session", "prepared"])
def test_an_open_xid_is_blamed_on_its_owner_wherever_it_is_inherited(scene, kind):
    own, quiet, reading = (scene.database(name) for name in ("own", "quiet", "reading"))
    scene.session(own, XID, *(["PREPARE TRANSACTION 'holder'"] if kind == "prepared" else []))
    scene.running(reading, "SELECT pg_sleep(600)", name="heir")
    verdicts = scene.verdicts()
    assert_blamed(verdicts["own"], kind, "holder", "own")
    assert_blamed(verdicts["reading"], kind, "holder", "own")
    assert verdicts["quiet"] == (None, 0, False)

    with load(quiet, CLAIM.format(batch=1), name="worker", rate=100, seconds=60):
        wait_until(
            lambda: quiet.execute("SELECT 1 FROM pg_stat_activity WHERE query ~ '^DELETE'"), "a worker"
        )
        metrics = collect(quiet.dsn("monitor"))
    assert metrics.get("horizon_holder_info", holder_kind=kind, holder="holder", holder_datname="own") == 1
    assert metrics.get("horizon_age_seconds") >= 10
    assert metrics.get("horizon_age_is_lower_bound") == 1


@pytest.mark.parametrize(("kind", "holder"), [("standby", "standby"), ("slot", "physical")])
def test_feedback_from_any_database_of_a_standby_is_blamed(scene, kind, holder):
    server, database = scene.server, scene.database("app")
    settings = {"hot_standby_feedback": "on", "wal_receiver_status_interval": "1s"}
    held = "SELECT 1 FROM pg_stat_replication WHERE backend_xmin IS NOT NULL"
    if kind == "slot":
        server.execute("SELECT pg_create_physical_replication_slot('physical', true)")
        settings["primary_slot_name"] = "physical"
        held = "SELECT 1 FROM pg_replication_slots WHERE xmin IS NOT NULL"
    standby = scene.stack.enter_context(server.standby(settings))
    scene.session(standby, SNAPSHOT)
    wait_until(lambda: server.execute(held), "feedback")
    if kind == "slot":
        standby.crash()
    assert_blamed(scene.verdicts()[database.name], kind, holder)


def test_an_idle_server_has_age_zero_and_the_exporter_consumes_no_xid(own_server):
    database = own_server.create_database("app")
    database.execute(REFERENCE_QUEUE)
    before = database.value("SELECT pg_current_xact_id()::text::bigint")
    with Exporter(database.dsn("monitor")) as exporter:
        metrics = exporter.after_polls(3)
    ages = [metrics.get(f"horizon_age_{what}") for what in ("xids", "seconds", "is_lower_bound")]
    assert (ages, metrics.series("horizon_holder_info")) == ([0, 0, 0], [])
    assert database.value("SELECT pg_current_xact_id()::text::bigint") == before + 1


def test_age_counts_xids_and_is_exact_once_the_start_was_seen(queue):
    with Exporter(queue.dsn("monitor")) as exporter, queue.connect() as holder:
        exporter.after_polls()
        holder.execute(SNAPSHOT)
        for _ in range(7):
            queue.execute("SELECT pg_current_xact_id()")
        metrics = exporter.after_polls(2)
        assert (metrics.get("horizon_age_xids"), metrics.get("horizon_age_is_lower_bound")) == (7, 0)
        assert metrics.get("horizon_age_seconds") > 0
        holder.execute("COMMIT")
        assert exporter.after_polls().get("horizon_age_seconds") == 0

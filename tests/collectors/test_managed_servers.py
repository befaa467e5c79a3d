"""What managed services do differently, imitated on a plain server."""

from exporter.checks.horizon import _release
from exporter.collectors.horizon import Horizons
from exporter.config.model import PROVIDERS_DATABASES
from lab.postgres import PROVIDER, Database
from lab.stepping import SteppedExporter
from lab.tools import ROOT

# A stand-in with the documented names of the columns that we read. No real Aurora was at hand.
AURORA = """
CREATE TABLE replicas (server_id text, session_id text, last_update_timestamp timestamptz, feedback_xmin xid);
CREATE FUNCTION pg_catalog.aurora_replica_status()
  RETURNS TABLE (server_id text, session_id text, last_update_timestamp timestamptz, feedback_xmin xid)
  LANGUAGE sql SECURITY DEFINER AS 'SELECT * FROM public.replicas';
INSERT INTO replicas VALUES ('writer', 'MASTER_SESSION_ID', now(), '3'), ('gone', 'a', now() - interval '1h', '3'),
  ('starting', 'b', now(), '0'), ('silent', 'c', now(), NULL), ('reports', 'd', now(), xid(pg_current_xact_id()))"""


def test_an_aurora_reader_is_named_and_a_refusal_fails_nothing(database, monkeypatch):
    monkeypatch.setattr("exporter.collectors.horizon.NAMED_AFTER_SECONDS", 0)
    function = "FUNCTION pg_catalog.aurora_replica_status()"
    with SteppedExporter(database) as exporter:

        def left_out():
            return [each.message for _, each in exporter.snapshot.omissions if "Aurora" in each.what]

        assert exporter.poll().series("horizon_holder_info", holder_kind="standby") == []
        assert left_out() == []
        database.execute(AURORA + "; ALTER TABLE replicas OWNER TO postgres", PROVIDER)
        for _ in range(5):
            database.execute("SELECT pg_current_xact_id()")
        metrics = exporter.poll()
        assert metrics.get("horizon_holder_info", holder_kind="standby", holder="reports") == 1
        age = database.value("SELECT age(feedback_xmin) FROM replicas WHERE server_id = 'reports'")
        assert metrics.get("horizon_age_xids") == age >= 6
        remedy = _release(exporter.snapshot.report(Horizons).horizons[0].holder)
        assert "Aurora" in remedy.action
        assert database.execute(remedy.sql[0])

        database.execute(f"REVOKE EXECUTE ON {function} FROM PUBLIC")
        assert exporter.poll().failing() == set()
        assert "may not ask" in left_out()[0]

        database.execute(f"GRANT EXECUTE ON {function} TO monitor; ALTER TABLE replicas RENAME TO broken")
        assert [exporter.poll().failing() for _ in range(2)] == [set(), set()]
        assert "failed" in left_out()[0]
        assert database.server.process.log.count('"public.replicas" does not exist') == 1


def test_all_databases_leaves_out_those_of_the_providers(own_server):
    names = ("alloydbadmin", "alloydbmetadata", "_aiven", "_dodb")
    for name in names:
        own_server.execute(f"CREATE DATABASE {name}")
        own_server.execute(f"REVOKE CONNECT ON DATABASE {name} FROM PUBLIC")
    with SteppedExporter(Database(own_server, "postgres"), {"databases": "all"}) as exporter:
        assert {s.labels["datname"]: s.value for s in exporter.poll().series("database_up")} == {
            "postgres": 1
        }
    page = (ROOT / "docs/managed.md").read_text()
    assert [name for name in PROVIDERS_DATABASES if f"`{name}`" not in page] == []


def test_alter_system_is_suggested_only_with_the_route_for_servers_that_refuse_it():
    files = (file for file in (ROOT / "exporter").rglob("*.py") if "ALTER SYSTEM SET" in file.read_text())
    assert [file.name for file in files] == ["findings.py"]

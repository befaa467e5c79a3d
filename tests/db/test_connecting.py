import shutil

import psycopg
import pytest

from lab.certificates import Authority
from lab.exporter import Exporter, Metrics, run
from lab.pgbouncer import pgbouncer
from lab.postgres import Postgres
from lab.process import hand_to_server_user, wait_until
from lab.sessions import exporter_pids
from lab.workload import REFERENCE_QUEUE

PASSWORD = """p#s=s @w/o:r?d%41 '"\\é """


@pytest.fixture(scope="module")
def guarded():
    """`monitor` needs TLS and a SCRAM password."""
    with Postgres({"password_encryption": "scram-sha-256"}) as server:
        server.authority = Authority(server.folder)
        certificate, key = server.authority.issue("server")
        hand_to_server_user(server.folder)
        (server.data / "pg_hba.conf").write_text(
            "host all postgres,provider 127.0.0.1/32 trust\nhostssl all monitor 127.0.0.1/32 scram-sha-256\n"
        )
        server.stop()
        server.configure(ssl="on", ssl_cert_file=certificate, ssl_key_file=key)
        server.start()
        yield server


def set_password(server, password):
    server.execute(psycopg.sql.SQL("ALTER ROLE monitor PASSWORD {}").format(password))


def is_up(*arguments, **options):
    result = run("collect", *arguments, **options)
    assert "Traceback" not in result.stderr
    return Metrics(result.stdout).get("up") == 1 and result.returncode == 0


def test_verify_full_with_scram(guarded, tmp_path):
    set_password(guarded, PASSWORD)
    stranger = Authority(tmp_path, "stranger")

    def connects(host, authority):
        dsn = f"host={host} hostaddr=127.0.0.1 port={guarded.port} user=monitor dbname=postgres sslmode=verify-full"
        return is_up(
            "--dsn", f"{dsn} sslrootcert={authority.certificate}", env={"DATA_SOURCE_PASS": PASSWORD}
        )

    assert connects("localhost", guarded.authority)
    assert not connects("localhost", stranger)
    assert not connects("127.0.0.1", guarded.authority)


@pytest.mark.parametrize("saved", ["{}", "{}\n", "\ufeff{}\r\n"])
def test_a_password_file_with_any_characters_connects(guarded, tmp_path, saved):
    set_password(guarded, PASSWORD)
    (tmp_path / "password").write_bytes(saved.format(PASSWORD).encode())
    assert is_up(
        env={
            "DATA_SOURCE_URI": f"127.0.0.1:{guarded.port}/postgres?sslmode=require",
            "DATA_SOURCE_USER": "monitor",
            "DATA_SOURCE_PASS_FILE": str(tmp_path / "password"),
        }
    )


def test_libpq_variables_are_the_last_resort(guarded):
    set_password(guarded, PASSWORD)
    login = {"PGUSER": "monitor", "PGPASSWORD": PASSWORD, "PGDATABASE": "postgres"}
    assert is_up(env={"PGHOST": "127.0.0.1", "PGPORT": str(guarded.port), **login})


def test_a_rotated_password_is_read_on_reconnect(guarded, tmp_path):
    file = tmp_path / "password"
    set_password(guarded, "first-secret")
    file.write_text("first-secret")
    config = {"password_file": str(file), "max_reconnect_backoff": "200ms"}
    with Exporter(guarded.dsn(user="monitor"), "--log.level", "debug", config=config) as exporter:
        assert exporter.after_polls().get("up") == 1
        set_password(guarded, "second-secret")
        guarded.execute(f"SELECT pg_terminate_backend(pid) FROM unnest(ARRAY{exporter_pids(guarded)}) pid")
        exporter.wait_for(lambda m: m.get("up") == 0)
        file.unlink()
        assert exporter.after_polls(3).get("up") == 0
        (tmp_path / "new").write_text("second-secret\n")
        shutil.move(tmp_path / "new", file)
        metrics = exporter.wait_for(lambda m: m.get("up") == 1)
    assert "secret" not in exporter.log + metrics.text
    assert exporter.log.count("collector=server reason=connection") == 1


def test_pgbouncer_in_transaction_mode(own_server):
    database = own_server.create_database("app")
    database.execute(REFERENCE_QUEUE + "INSERT INTO jobs DEFAULT VALUES")
    config = {"client_deadline": "2s", "statement_timeout": "1s", "max_reconnect_backoff": "200ms"}
    with pgbouncer(own_server, pool_size=1) as port:
        dsn = f"host=127.0.0.1 port={port} user=monitor dbname=app"
        with Exporter(dsn, config=config) as exporter, psycopg.connect(dsn, autocommit=True) as neighbour:
            metrics = exporter.after_polls(8)
            assert (metrics.get("jobs", state="ready"), metrics.failing()) == (1, set())
            assert metrics.get("horizon_age_seconds") == 0
            names = ("statement_timeout", "lock_timeout", "row_security", "default_transaction_read_only")
            assert [neighbour.execute(f"SHOW {name}").fetchone()[0] for name in names] == [
                "0",
                "0",
                "on",
                "off",
            ]
            # The pool's only connection is taken, and waiting for it ignores statement_timeout.
            neighbour.execute("BEGIN; SELECT 1")
            assert exporter.wait_for(lambda m: m.get("up") == 0).series("jobs") == []
            neighbour.execute("COMMIT")
            exporter.wait_for(lambda m: m.get("jobs", state="ready") == 1)


def test_a_connection_closed_while_idle_is_no_outage(queue):
    with Exporter(queue.dsn("monitor")) as exporter:
        exporter.after_polls()
        pids = exporter_pids(queue.server)
        queue.execute(f"SELECT pg_terminate_backend(pid) FROM unnest(ARRAY{pids}) pid")
        wait_until(lambda: set(exporter_pids(queue.server)).isdisjoint(pids), "the sessions to end")
        metrics = exporter.after_polls(2)
    assert (metrics.get("up"), metrics.series("collector_errors_total")) == (1, [])

"""The tests' servers are like managed ones."""

import psycopg
import pytest

from lab.library_checks import least_role, run_in_psql


def test_the_administrator_is_no_superuser_and_cannot_become_one(database):
    superusers = "SELECT rolname, pg_has_role(oid, 'MEMBER') FROM pg_roles WHERE rolsuper"
    assert database.execute(superusers) == [("provider", False)]
    for statement in ("ALTER SYSTEM SET work_mem = '1MB'", "SET ROLE provider", "CREATE ROLE up SUPERUSER"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            database.execute(statement)
    with pytest.raises(RuntimeError, match=r"permission denied|must be superuser"):
        run_in_psql(database, ["ALTER ROLE monitor BYPASSRLS;"])


def test_the_administrator_owns_and_grants_all_but_an_extension(queue):
    queue.execute("CREATE TABLE first (); CREATE EXTENSION pg_stat_statements; CREATE TABLE second ()")
    role = least_role(queue)
    makers = f"""
        SELECT datdba::regrole::text FROM pg_database WHERE datname = current_database()
        UNION ALL SELECT relowner::regrole::text FROM pg_class WHERE relname IN ('jobs', 'first', 'second')
        UNION ALL SELECT grantor::regrole::text FROM pg_auth_members WHERE member = '{role}'::regrole"""
    assert queue.execute(makers) == [("postgres",)] * 5
    assert (
        queue.value("SELECT extowner::regrole::text FROM pg_extension WHERE extname ~ 'stat'") == "provider"
    )


def test_a_vacuum_shows_in_the_statistics_at_once(queue):
    vacuums = "SELECT vacuum_count FROM pg_stat_user_tables WHERE relname = 'jobs'"
    before = queue.value(vacuums)
    for done in (1, 2, 3):
        queue.execute("VACUUM jobs")
        assert queue.value(vacuums) == before + done

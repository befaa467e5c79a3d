"""No claim is counted twice, and none is lost, whatever happens between two readings."""

import pytest

from lab.exporter import Exporter, collect
from lab.library_checks import least_role
from lab.workload import REFERENCE_QUEUE

COUNTERS = "FUNCTION pg_stat_statements(boolean)"
DELAYED_JOB = """
CREATE TABLE delayed_jobs (id int, priority int, attempts int, handler text, last_error text, run_at timestamp,
  locked_at timestamp, failed_at timestamp, locked_by text, queue text, created_at timestamp);
UPDATE delayed_jobs SET locked_at = now() WHERE id IN (SELECT id FROM delayed_jobs FOR UPDATE)"""


def add_tenant(schema):
    return f"CREATE SCHEMA {schema}; SET search_path = {schema}; {REFERENCE_QUEUE}"


def claim(table, times=1):
    return f"SELECT id FROM {table} LIMIT 1 FOR UPDATE SKIP LOCKED;" * times


def calls(metrics):
    return {sample.labels["schemaname"]: sample.value for sample in metrics.series("claim_calls_total")}


def by_schema(database, counts):
    """From version 18 the server adds up the claims of tables of one name, so that none of them has a count."""
    return counts if database.server.version < 18 else {}


@pytest.fixture
def exporter(queue):
    """It has counted 50 claims."""
    queue.execute("CREATE EXTENSION pg_stat_statements;" + claim("public.jobs", 50))
    with Exporter(queue.dsn("monitor"), config={"discovery_interval": "1s"}) as exporter:
        exporter.wait_for(lambda m: calls(m) == {"public": 50})
        yield exporter


def test_a_failed_reading_adds_no_history(queue, exporter):
    queue.execute(f"REVOKE EXECUTE ON {COUNTERS} FROM PUBLIC")
    assert calls(exporter.wait_for(lambda m: "statements" in m.failing())) == {}
    queue.execute(claim("public.jobs") + f"GRANT EXECUTE ON {COUNTERS} TO PUBLIC")
    assert calls(exporter.wait_for(calls)) == {"public": 51}


def test_a_second_table_adds_no_history_to_the_first(queue, exporter):
    queue.execute(add_tenant("second") + claim("second.jobs", 3))
    metrics = exporter.wait_for(lambda m: set(calls(m)) != {"public"})
    assert calls(metrics) == by_schema(queue, {"public": 50, "second": 3})
    assert metrics.failing() == set()


def test_a_table_of_another_kind_adds_no_history_to_the_first(queue, exporter):
    queue.execute("CREATE SCHEMA rails; SET search_path = rails;" + DELAYED_JOB)
    assert calls(exporter.wait_for(lambda m: "rails" in calls(m))) == {"public": 50, "rails": 1}


def test_a_table_that_was_out_of_sight_resumes_its_count(queue, exporter):
    queue.execute("SELECT pg_stat_statements_reset();" + claim("public.jobs"))
    exporter.wait_for(lambda m: calls(m) == {"public": 51})
    queue.execute("ALTER TABLE jobs RENAME TO hidden")
    exporter.wait_for(lambda m: not calls(m))
    # One transaction, so the claim is recorded before the table is back in sight.
    queue.execute("ALTER TABLE hidden RENAME TO jobs;" + claim("public.jobs"))
    assert calls(exporter.wait_for(calls)) == {"public": 52}


def test_a_claim_without_a_schema_does_not_pass_to_the_table_that_stays(queue, exporter):
    queue.execute(add_tenant("second"))
    exporter.wait_for(lambda m: m.series("jobs", schemaname="second"))
    exporter.after_polls()
    queue.execute(claim("second.jobs"))
    exporter.wait_for(lambda m: calls(m) == by_schema(queue, {"public": 50, "second": 1}))
    queue.execute("SET search_path = second; SELECT run_at FROM jobs FOR UPDATE SKIP LOCKED")
    exporter.after_polls(2)
    queue.execute("DROP TABLE second.jobs")
    exporter.wait_for(lambda m: "second" not in calls(m) and not m.series("jobs", schemaname="second"))
    assert calls(exporter.after_polls(32)) == {"public": 50}


def test_every_tenant_is_counted_although_our_queries_would_fill_pg_stat_statements(own_server):
    own_server.configure(**{"pg_stat_statements.max": 100})
    own_server.stop()
    own_server.start()
    database = own_server.create_database("tenants")
    tenants = {f"tenant{number}": number % 3 + 1 for number in range(60)}
    database.execute("CREATE EXTENSION pg_stat_statements;" + "".join(map(add_tenant, tenants)))
    role = least_role(database)
    database.execute("SELECT pg_stat_statements_reset()")
    database.execute("".join(claim(f"{tenant}.jobs", times) for tenant, times in tenants.items()))
    assert calls(collect(database.dsn(role))) == by_schema(database, tenants)
    assert database.value(f"SELECT count(*) FROM pg_stat_statements WHERE userid = '{role}'::regrole") == 0


def test_claims_are_found_among_more_statements_than_one_reading_takes(own_server):
    database = own_server.create_database("app")
    database.execute(f"CREATE EXTENSION pg_stat_statements; {REFERENCE_QUEUE}")
    shapes = [f"SELECT {'id, ' * a}{'status, ' * b}1" for a in range(40) for b in range(40)]
    database.execute("".join(f"{shape} FROM jobs FOR UPDATE SKIP LOCKED;" for shape in shapes))
    assert calls(collect(database.dsn("monitor"))) == {"public": 1600}

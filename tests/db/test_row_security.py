"""A table with row security is read only while its policies can neither hide a row nor run code."""

import asyncio

import pytest

from exporter.config.connection import Connection, Secret
from exporter.config.model import Server, Tuning
from exporter.db.errors import ReadingError, Reason
from exporter.db.session import Session
from lab.postgres import PROVIDER
from lab.process import wait_until

# The planner calls an immutable function even where another policy makes its answer needless.
TRAP = """CREATE FUNCTION trap() RETURNS bool IMMUTABLE LANGUAGE plpgsql
AS $$BEGIN RAISE 'the owner''s code ran'; END$$"""
OPEN = "CREATE POLICY everything ON {0} FOR SELECT TO monitor USING (true);"
TABLE = """CREATE TABLE {0} AS SELECT n, 'secret' AS payload FROM generate_series(1, 3) n;
REVOKE ALL ON {0} FROM monitor; GRANT SELECT (n) ON {0} TO monitor; ALTER TABLE {0} ENABLE ROW LEVEL SECURITY;"""
REFUSED = Reason.ROW_SECURITY

POLICIES = {
    "for_us": (OPEN, 3),
    "for_all": ("CREATE POLICY p ON {0} USING (true)", 3),
    "on_writes": (OPEN + "CREATE POLICY p ON {0} AS RESTRICTIVE FOR UPDATE USING (trap())", 3),
    "no_policy": ("", REFUSED),
    "for_another": ("CREATE POLICY p ON {0} TO postgres USING (true)", REFUSED),
    "only_writes": ("CREATE POLICY p ON {0} FOR DELETE USING (true)", REFUSED),
    "only_a_check": ("CREATE POLICY p ON {0} WITH CHECK (true)", REFUSED),
    "only_restrictive": ("CREATE POLICY p ON {0} AS RESTRICTIVE USING (true)", REFUSED),
    "never": ("CREATE POLICY p ON {0} USING (false)", REFUSED),
    "unknown": ("CREATE POLICY p ON {0} USING (NULL)", REFUSED),
    "some_rows": ("CREATE POLICY p ON {0} USING (n > 1)", REFUSED),
    "restricted": (OPEN + "CREATE POLICY p ON {0} AS RESTRICTIVE USING (n > 1)", REFUSED),
    "with_code": (
        OPEN + "CREATE POLICY z ON {0} USING (trap()); CREATE POLICY a ON {0} USING (trap())",
        REFUSED,
    ),
    "group_code": (OPEN + "CREATE POLICY p ON {0} TO pg_monitor USING (trap())", REFUSED),
}


@pytest.fixture(scope="module")
def secured(server):
    database = server.create_database("row_security")
    database.execute(f"{TRAP}; {(TABLE + OPEN).format('opened')}")
    yield database
    database.drop()


async def answer(database, query):
    server = Server(
        Connection(Secret("the lab", database.dsn("monitor"))),
        Tuning(lock_timeout=60, statement_timeout=60, client_deadline=60),
    )
    session = Session(server, None)
    try:
        return (await session.read_table(query, lambda value: value))[0]
    except ReadingError as error:
        return error.reason
    finally:
        await session.close()


def read(database, query):
    return asyncio.run(answer(database, query))


@pytest.mark.parametrize("name", POLICIES)
def test_a_count_is_whole_or_refused(secured, name):
    policies, expected = POLICIES[name]
    secured.execute((TABLE + policies).format(name))
    assert read(secured, f"SELECT count(*) FROM public.{name} j") == expected
    beside_an_open_one = f"SELECT (SELECT count(*) FROM public.{name} j) FROM public.opened o"
    assert read(secured, beside_an_open_one) == expected


def test_a_view_or_a_function_cannot_bring_in_a_table_that_is_cut(secured):
    secured.execute(f"""{TABLE.format("cut")} ALTER TABLE cut FORCE ROW LEVEL SECURITY;
        CREATE VIEW through AS SELECT n FROM cut;
        CREATE FUNCTION counted() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM public.cut'""")
    secured.execute("ALTER VIEW through OWNER TO monitor", PROVIDER)
    for count in ("(SELECT count(*) FROM public.through v)", "public.counted()"):
        assert read(secured, f"SELECT {count} FROM public.opened o") == REFUSED


def test_settings_plans_and_odd_names_work_and_are_refused_only_once(secured):
    name = 'public."it\'s;odd"'
    secured.execute((TABLE + OPEN).format(name))
    query = f"SET LOCAL enable_sort = off; EXPLAIN (COSTS OFF) SELECT ';' FROM {name} j"
    assert read(secured, query).startswith("Seq Scan")
    refusals = secured.server.process.log.count("row-level security")
    assert read(secured, query).startswith("Seq Scan")
    assert secured.server.process.log.count("row-level security") == refusals > 0


@pytest.mark.parametrize(("name", "change"), [("narrowed", "n > 1"), ("trapped", "trap()")])
def test_a_policy_that_changes_as_a_reading_starts_is_noticed(secured, name, change):
    secured.execute((TABLE + OPEN).format(name))
    query = f"SELECT count(*) FROM public.{name} j"
    assert read(secured, query) == 3
    waiting = f"SELECT 1 FROM pg_locks WHERE NOT granted AND relation = '{name}'::regclass"

    async def during_the_change(owner):
        reading = asyncio.create_task(answer(secured, query))
        await asyncio.to_thread(wait_until, lambda: secured.execute(waiting), "the reading to wait")
        owner.execute("COMMIT")
        return await reading

    with secured.connect() as owner:
        owner.execute(f"BEGIN; ALTER POLICY everything ON {name} USING ({change})")
        assert asyncio.run(during_the_change(owner)) == REFUSED

import asyncio

from exporter.config.connection import Connection, Secret
from exporter.config.model import Server
from exporter.db.session import Session
from exporter.queues.cdc import captured_tables
from lab.postgres import PROVIDER


def captured(database):
    async def read():
        session = Session(Server(Connection(Secret("the test", database.dsn("monitor")))), None)
        try:
            return await captured_tables(session)
        finally:
            await session.close()

    return {t.name: (t.is_outbox, t.slots, t.publications, t.named_by) for t in asyncio.run(read())}


def test_tables_are_tied_to_the_slots_that_may_read_them_even_while_locked(database):
    database.execute("""
        CREATE TABLE events (aggregatetype text, aggregateid text, type text, payload jsonb);
        CREATE TABLE "Order Outbox" (id int); CREATE TABLE users (id int); CREATE UNLOGGED TABLE cache (id int);
        CREATE PUBLICATION orders FOR TABLE "Order Outbox" """)
    assert captured(database) == {}

    database.execute("SELECT pg_create_logical_replication_slot('cdc_a', 'pgoutput')")
    assert captured(database) == {
        "Order Outbox": (True, ("cdc_a",), ("orders",), ("orders",)),
        "events": (True, (), (), ()),
    }
    database.execute("SELECT pg_create_logical_replication_slot('cdc_b', 'test_decoding')")
    assert captured(database)["events"] == (True, ("cdc_b",), (), ())

    database.execute("CREATE PUBLICATION everything FOR ALL TABLES", PROVIDER)
    with database.connect() as migration:
        migration.execute('BEGIN; LOCK events, users, "Order Outbox"')
        assert captured(database) == {
            "Order Outbox": (True, ("cdc_a", "cdc_b"), ("everything", "orders"), ("orders",)),
            "events": (True, ("cdc_a", "cdc_b"), ("everything",), ()),
            "users": (False, ("cdc_a", "cdc_b"), ("everything",), ()),
        }

"""The reference queue and outbox, and load on them from pgbench."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from lab.postgres import Database
from lab.process import Process
from lab.tools import postgres_bin

REFERENCE_QUEUE = """
CREATE TABLE jobs (id bigserial PRIMARY KEY, run_at timestamptz DEFAULT now(),
                   status text DEFAULT 'pending', payload jsonb);
CREATE INDEX ON jobs (run_at) WHERE status = 'pending';
"""

REFERENCE_OUTBOX = """
CREATE TABLE app_outbox (event_id bigserial PRIMARY KEY, created_at timestamptz NOT NULL DEFAULT now(),
                         event_type text, payload jsonb, processed_at timestamptz);
CREATE INDEX ON app_outbox (created_at) WHERE processed_at IS NULL;
"""

ENQUEUE = "INSERT INTO jobs (payload) VALUES (jsonb_build_object('body', repeat('x', 60)));"

CLAIM = """
DELETE FROM jobs WHERE id = ANY (ARRAY(
  SELECT id FROM jobs WHERE status = 'pending' AND run_at <= now()
  ORDER BY run_at LIMIT {batch} FOR UPDATE SKIP LOCKED));
"""


@contextmanager
def load(
    database: Database, script: str, *, name: str, rate: float | None, clients: int = 1, seconds: int = 1800
) -> Iterator[Process]:
    """Runs `script` `rate` times a second (None: flat out) as application `name`, for at most `seconds`."""
    with tempfile.NamedTemporaryFile("w", suffix=".sql") as file:
        file.write(script)
        file.flush()
        options = ["--no-vacuum", f"--file={file.name}", f"--client={clients}", f"--time={seconds}"]
        if rate:
            options.append(f"--rate={rate}")
        with Process([postgres_bin() / "pgbench", *options, database.dsn(application_name=name)]) as process:
            yield process


def enqueue(count: int, run_at: str = "now()") -> str:
    return f"INSERT INTO jobs (run_at, payload) SELECT {run_at}, '{{}}' FROM generate_series(1, {count});"


# The NOTIFY hides one call below the trigger, as it often does.
NOTIFYING_TABLE = """
CREATE TABLE orders (id bigserial PRIMARY KEY);
CREATE FUNCTION announce(id bigint) RETURNS void LANGUAGE sql AS $$ SELECT pg_notify('orders', id::text) $$;
CREATE FUNCTION order_placed() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN PERFORM announce(NEW.id); RETURN NULL; END $$;
CREATE TRIGGER order_placed AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION order_placed();
"""

PLACE_ORDER = "INSERT INTO orders DEFAULT VALUES;"

"""What tests of queue libraries and of `discover` share: printed grants applied, and figures to compare."""

import asyncio
import itertools
import subprocess
from collections.abc import Sequence

from exporter.collectors.depth.index_check import is_indexed
from exporter.config.connection import Connection, Secret
from exporter.config.model import Server
from exporter.db.quoting import identifier, literal
from exporter.db.session import Session
from exporter.queues.layout import Layout, State
from exporter.queues.recognition import find_queues
from lab.exporter import Config, Metrics, run
from lab.postgres import PROVIDER, Database
from lab.tools import postgres_bin, program_environment

_roles = (f"least{number}" for number in itertools.count())


def discover(dsn: str, config: Config | None = None) -> str:
    done = run("discover", "--dsn", dsn, config=config, forked=True)
    if done.returncode:
        raise RuntimeError(f"discover failed:\n{done.stderr}")
    return done.stdout


def printed_sql(report: str, mark: str = "#> ") -> list[str]:
    return [line.removeprefix(mark) for line in report.split("\n") if line.startswith(mark)]


def run_in_psql(database: Database, lines: Sequence[str]) -> None:
    """As the administrator, but for the setting of which `discover` says that it needs a superuser."""
    settings = [line for line in lines if line.endswith("SET pg_stat_statements.track = 'none';")]
    _psql(database, "postgres", [line for line in lines if line not in settings])
    if settings:
        _psql(database, PROVIDER, settings)


def _psql(database: Database, user: str, lines: Sequence[str]) -> None:
    psql = postgres_bin() / "psql"
    done = subprocess.run(
        [psql, "--no-psqlrc", "--set=ON_ERROR_STOP=1", database.dsn(user, client_encoding="UTF8")],
        input="\n".join(lines),
        env=program_environment(psql),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"psql failed:\n{done.stderr}")


def new_role(database: Database) -> str:
    """One that may log in and no more."""
    database.execute(f"CREATE ROLE {(role := next(_roles))} LOGIN")
    return role


def least_role(database: Database, config: Config | None = None) -> str:
    """A new role that has been given what `discover` printed for it: on a managed server, the policies."""
    role = new_role(database)
    report = discover(database.dsn(role), config)
    lines = printed_sql(report)
    if database.server.managed:
        lines = [line for line in lines if not line.endswith(" BYPASSRLS;")] + printed_sql(report, "#= ")
    run_in_psql(database, lines)
    return role


def jobs(metrics: Metrics, **labels: str) -> dict[str, dict[str, float]]:
    """By queue and state, without the zeros."""
    counts: dict[str, dict[str, float]] = {}
    for sample in metrics.series("jobs", **labels):
        if sample.value:
            counts.setdefault(sample.labels["queue"], {})[sample.labels["state"]] = sample.value
    return counts


def series_names(metrics: Metrics) -> set[str]:
    """Of sessions and of the horizon's holder only the metric's name: their labels change by the moment."""
    return {
        sample.name if sample.name == "pgqueue_sessions" else f"{sample.name} {sorted(sample.labels.items())}"
        for sample in metrics.samples
    }


def _session(database: Database) -> Session:
    return Session(Server(Connection(Secret("the lab", database.dsn()))), None)


def layouts(database: Database) -> list[Layout]:
    async def find(session: Session) -> list[Layout]:
        try:
            return [queue.layout for queue in (await find_queues(session, (), discover=True)).queues]
        finally:
            await session.close()

    return asyncio.run(find(_session(database)))


def ready_counts_are_indexed(database: Database, layout: Layout) -> bool:
    async def check(session: Session) -> bool:
        try:
            return all([await is_indexed(session, t) for t in layout.tallies if t.state is State.READY])
        finally:
            await session.close()

    return asyncio.run(check(_session(database)))


def multiply(database: Database, table: str, where: str, copies: int) -> None:
    """Copies one row of `table`, aliased `j`, under new keys and without firing its triggers."""
    columns = database.execute(f"""
        SELECT attname, atttypid::regtype::text, EXISTS (
          SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary AND attnum = ANY(indkey))
        FROM pg_attribute WHERE attrelid = {literal(table)}::regclass AND attnum > 0 AND NOT attisdropped
          AND attgenerated = ''""")
    values = {}
    for name, type_name, is_key in columns:
        column = identifier(name)
        if not is_key or name == "name":
            values[column] = f"one.{column}"
        elif type_name in ("uuid", "text"):
            values[column] = "gen_random_uuid()"
        else:
            values[column] = f"(SELECT max({column}) FROM {table}) + n"
    statement = f"""
        SET session_replication_role = replica;
        INSERT INTO {table} ({", ".join(values)}) OVERRIDING SYSTEM VALUE SELECT {", ".join(values.values())}
        FROM (SELECT * FROM {table} j WHERE {where} LIMIT 1) one, generate_series(1, {copies}) n"""
    database.execute(statement, PROVIDER)

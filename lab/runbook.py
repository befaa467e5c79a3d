"""Runs the SQL of docs/runbooks.md through psql, as a reader would. A block's first line is its title."""

import csv
import io
import re
import subprocess
from pathlib import Path

from lab.postgres import PROVIDER, Database
from lab.process import Process
from lab.tools import ROOT, postgres_bin, program_environment

TEXT = (ROOT / "docs" / "runbooks.md").read_text()
SQL = dict(re.findall(r"^```sql\n-- (.+?)\n(.+?)^```", TEXT, re.MULTILINE | re.DOTALL))


def _psql(title: str, database: Database) -> list[str | Path]:
    """As the administrator, except that a managed server's settings are its provider's to change."""
    user = PROVIDER if database.server.managed and "ALTER SYSTEM" in SQL[title] else "postgres"
    options = ["--no-psqlrc", "--quiet", "--csv", "--set=ON_ERROR_STOP=1"]
    return [postgres_bin() / "psql", *options, database.dsn(user, application_name="on-call")]


def run(title: str, database: Database, **variables: object) -> list[dict[str, str]]:
    """The rows that the block prints. `schema` and `table` default to the reference queue's."""
    variables = {"schema": "public", "table": "jobs", **variables}
    command = [*_psql(title, database), *(f"--set={name}={value}" for name, value in variables.items())]
    environment = program_environment(postgres_bin() / "psql")
    done = subprocess.run(
        command, input=SQL[title], env=environment, capture_output=True, text=True, timeout=300
    )
    if done.returncode:
        raise RuntimeError(f"{title}: {done.stderr}")
    return list(csv.DictReader(io.StringIO(done.stdout)))


def start(title: str, database: Database) -> Process:
    """A block that ends in `\\watch`. It runs until it is stopped or the server goes."""
    script = database.server.folder / f"{title}.sql"
    script.write_text(SQL[title])
    return Process([*_psql(title, database), f"--file={script}"])

"""The manual says what the code does."""

import os
import re
import subprocess

import pytest

from exporter.alerting.thresholds import THRESHOLDS
from exporter.cli.commands import cli
from exporter.config.load import QUEUE_KEYS, SERVER_KEYS, TUNING_KEYS, Sources, load
from exporter.config.model import Tuning
from exporter.db.errors import Reason
from exporter.queues.libraries import LIBRARIES
from lab import catalogue
from lab.exporter import COMMAND
from lab.postgres import PROVIDER
from lab.tools import ROOT, postgres_bin, program_environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONFIGURATION = (ROOT / "docs/configuration.md").read_text()


def test_the_metrics_page_matches_the_definitions():
    page = catalogue.PAGE.read_text()
    assert page == catalogue.current_page(), "run: python -m lab.catalogue"
    defined = [metric.name for metrics in catalogue.defined_metrics().values() for metric in metrics]
    assert sorted(re.findall(r"^\| `(pgqueue_\w+)` \|", page, re.MULTILINE)) == sorted(defined)
    assert [reason for reason in Reason if f"| `{reason}` |" not in page] == []


def test_rules_dashboard_and_docs_name_only_real_metrics():
    defined = {metric.name for metrics in catalogue.defined_metrics().values() for metric in metrics}
    files = [*PAGES, *ROOT.glob("alerts/*.rules.yml"), *ROOT.glob("dashboards/*.json")]
    named = {
        name for file in files for name in re.findall(r"(?<![:\w])pgqueue_\w*[a-z]\b(?!:)", file.read_text())
    }
    named = {re.sub(r"(?<=_seconds)_(bucket|sum|count)$", "", name) for name in named}
    assert (
        named - {"pgqueue_monitor", "pgqueue_monitor_reads_all"} == defined
    )  # the suggested role and policy


def test_every_key_and_flag_is_documented_with_its_default():
    flags = {opt for command in (cli, *cli.commands.values()) for p in command.params for opt in p.opts}
    assert [name for name in (*SERVER_KEYS, *QUEUE_KEYS, *flags) if f"`{name}`" not in CONFIGURATION] == []
    for key, parse in TUNING_KEYS.items():
        [default] = re.findall(rf"^\| `{key}` \| `(\S+)` \|", CONFIGURATION, re.MULTILINE)
        assert parse(default) == getattr(Tuning(), key)


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_example_configs_load(tmp_path):
    (tmp_path / "monitor.password").write_text("secret")
    sources = Sources([library.name for library in LIBRARIES], tmp_path / "config.yml", thresholds=THRESHOLDS)
    entries = []
    for example in blocks("yaml", CONFIGURATION):
        sources.file.write_text(example)
        entries.append(len(load(sources).server.queues))
    assert entries == [1, 1, 3, 1]


@pytest.mark.slow
def test_describing_a_table_gives_the_counts_that_are_shown(own_server, tmp_path):
    steps = CONFIGURATION.split("### Describing a table")[1].split("\n### ")[0]
    database = own_server.create_database("app")
    database.execute("CREATE ROLE pgqueue_monitor LOGIN;" + blocks("sql", steps)[0])
    (tmp_path / "config.yml").write_text(blocks("yaml", steps)[0])
    environment = program_environment(postgres_bin() / "psql") | {
        "PATH": os.pathsep.join([str(COMMAND.parent), str(postgres_bin()), os.environ["PATH"]]),
        "DATA_SOURCE_NAME": database.dsn("pgqueue_monitor"),
        "ADMIN_DSN": database.dsn(PROVIDER),
    }
    script = "".join(blocks("sh", steps))
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stderr == ""
    assert done.stdout.endswith(blocks("text", steps)[0])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]

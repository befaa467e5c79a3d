"""Whatever is typed: a ConfigError at worst, and no part of a password in anything we could print."""

import tempfile
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.config.errors import ConfigError
from exporter.config.load import QUEUE_KEYS, SERVER_KEYS, Sources, load
from lab.exporter import run
from lab.process import free_port

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)

MARK = "zqx"
passwords = st.lists(st.sampled_from([*"@/:?#%&=, '\"\\[]{}*!|>-\t", ": ", "%2", MARK]), max_size=5).map(
    lambda middle: MARK + "".join(middle) + MARK
)
DSNS = [
    "postgresql://u:{}@h:5432/d",
    "postgres://u:{}@h",
    "postgresql://h/d?password={}",
    "host=h password={} user=u",
]
DSNS += [
    "u:{}@h/d",
    "host=h,password={}",
    "jdbc:postgresql://h/d?password={}",
    "postgresql://u:1{}@h/d?sslmode=require",
]
FILES = ["dsn: {}", "dsn: '{}'", "{}", "targets: {{a: {{dsn: {}}}}}", "dsn_file: {}", "dsn:{}", "dns: {}"]

keys = st.sampled_from([*SERVER_KEYS, *QUEUE_KEYS, "targets", "<<"]) | st.text(max_size=3)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12) | st.dates()
documents = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4)
)


def everything_printable(content=None, **sources):
    """The error, or all that a failed connection could repeat."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(content or b"")
        file.flush()
        try:
            config = load(Sources(["river"], Path(file.name), **sources))
        except ConfigError as error:
            return str(error).replace(file.name, "")
    servers = [server for server in (config.server, *config.targets.values()) if server]
    shown = [{k: v for k, v in s.connection.parameters().items() if k != "password"} for s in servers]
    return f"{config!r} {shown}".replace(file.name, "")


@seeded
@given(documents)
def test_any_document_loads_or_is_refused(document):
    assert everything_printable(yaml.safe_dump(document).encode())


@seeded
@given(st.binary(max_size=40) | st.text("-:[]{}&*!|>'\"%@`#,? \n\\uUx0a", max_size=30).map(str.encode))
def test_any_bytes_load_or_are_refused(content):
    assert everything_printable(content)


@seeded
@given(passwords, st.sampled_from(DSNS), st.sampled_from(["--dsn", "DATA_SOURCE_NAME", "DATA_SOURCE_URI"]))
def test_no_part_of_a_password_leaves_a_dsn(password, template, origin):
    dsn = template.format(password)
    sources = {"dsn": dsn} if origin == "--dsn" else {"environment": {origin: dsn}}
    assert MARK not in everything_printable(**sources)


@seeded
@given(passwords, st.sampled_from(DSNS), st.sampled_from(FILES))
def test_no_part_of_a_password_leaves_a_file(password, template, file):
    assert MARK not in everything_printable(file.format(template.format(password)).encode())


@seeded
@given(st.text(st.characters(exclude_characters="\0", codec="utf-8"), min_size=1))
def test_any_encoded_password_arrives_whole(password):
    server = load(Sources([], dsn=f"postgresql://u:{quote(password, safe='')}@h/d")).server
    assert server.connection.parameters() == {"user": "u", "password": password, "host": "h", "dbname": "d"}


@pytest.mark.parametrize("command", ["collect", "diagnose", "discover"])
def test_the_commands_print_no_password(command):
    address = f"127.0.0.1:{free_port()}"
    for arguments in (
        ["--dsn", f"postgresql://u:{MARK}@{address}/d"],
        ["--dsn", f"postgresql://u:{MARK}%{MARK}@{address}/d"],
        ["--dsn", "host=127.0.0.1", f"password={MARK}"],
    ):
        result = run(command, "--log.level", "debug", *arguments, forked=True)
        assert result.returncode != 0
        assert MARK not in result.stdout + result.stderr
        assert "Traceback" not in result.stderr

"""Aliases repeat a value, and never the work of checking it."""

import sys
from collections import Counter

import pytest

from exporter.config.errors import ConfigError
from exporter.config.load import Sources, load

LONG_SQL = "(a)" + " OR (a)" * 550


@pytest.fixture
def loaded(tmp_path):
    def load_counting_calls(content):
        (tmp_path / "config.yml").write_text(content)
        calls = Counter()

        def count(frame, event, _):
            calls[frame.f_code.co_name] += event == "call"

        sys.setprofile(count)
        try:
            return load(Sources([], tmp_path / "config.yml")), calls
        finally:
            sys.setprofile(None)

    return load_counting_calls


def test_a_fleet_of_aliased_targets_reads_its_queues_once(loaded):
    queues = "".join(f", {{table: q{n}, pending: *sql}}" for n in range(100))
    config, calls = loaded(
        f"targets:\n  first: &t {{dsn: host=a, queues: [{{table: q, pending: &sql {LONG_SQL}}}{queues}]}}\n"
        + "".join(f"  t{n}: *t\n" for n in range(179))
    )
    assert [len(target.queues) for target in config.targets.values()] == [101] * 180
    assert config.targets["t178"].queues[100].pending == LONG_SQL
    assert (calls["parse_sql_expression"], calls["parse_table"], calls["_parse_dsn"]) == (1, 101, 1)


def test_merged_values_are_read_once(loaded):
    config, calls = loaded(
        "queues: [&q {table: q, pending: a, max_wait: {a: 5s}}"
        + "".join(f", {{<<: *q, table: q{n}}}" for n in range(50))
        + "]"
    )
    assert [entry.max_wait.get("a") for entry in config.server.queues] == [5] * 51
    assert (calls["parse_sql_expression"], calls["parse_duration"]) == (1, 1)


def test_own_keys_beat_merged_ones_and_the_first_merged_beats_the_next(loaded):
    config, _ = loaded("queues: [{<<: [{pending: a, table: x}, {pending: b, failed: c}], table: t}]")
    [entry] = config.server.queues
    assert (entry.table, entry.pending, entry.failed) == ("t", "a", "c")


def test_one_anchor_is_judged_by_each_key_that_uses_it(loaded):
    with pytest.raises(ConfigError, match="lock_timeout: too long"):
        loaded("queues: [{table: t, max_wait: &long 2h}]\ntargets: {a: {dsn: host=a, lock_timeout: *long}}")

"""Table patterns, labels and overrides, as the config reads them."""

import re

import pytest

from exporter.config.errors import ConfigError
from exporter.config.load import Sources, load
from exporter.config.patterns import NamePattern, parse_table_pattern


@pytest.fixture
def entry(tmp_path):
    def loaded(keys):
        (file := tmp_path / "config.yml").write_text(f"queues: [{{{keys}}}]")
        return load(Sources((), file)).server.queues[0]

    return loaded


@pytest.mark.parametrize(
    ("text", "matched", "missed"),
    [
        ("Tenant_* . JOBS", ("tenant_", "jobs"), ("tenant1", "jobs")),
        ("jobs_*", ("public", "jobs_1"), ("other", "jobs_1")),
        ('*."A*"*', ("any", "A*b"), ("any", "Ab")),
        ('"a.""b"*.*2', ('a."bc', "q2"), ("a", "q2")),
        ("ab*ba", ("public", "abba"), ("public", "aba")),
    ],
)
def test_a_table_pattern_is_read_as_sql_names_are_and_spelled_back(text, matched, missed):
    pattern = parse_table_pattern(text)
    assert (pattern.matches(*matched), pattern.matches(*missed)) == (True, False)
    assert parse_table_pattern(str(pattern)) == pattern


def test_a_quoted_star_is_part_of_the_name(entry):
    exact = entry("""table: '"jobs*"'""")
    assert (exact.table, exact.pattern) == ("jobs*", None)


def test_only_the_star_is_special_in_a_queue_name():
    names = ["a.[b]?", "a.[b]?\nc", "axb", "A.[b]?"]
    assert list(filter(NamePattern.parse("a.[b]?*").matches, names)) == names[:2]


def test_for_each_key_the_first_match_wins(entry):
    jobs = entry("""table: jobs, max_wait: 30, expected_peak: {reports_eu: 1}, labels: {team: pay, tier: 1},
        overrides: [{queue: reports_eu, labels: {team: eu}},
                    {queue: 'reports*', max_wait: 1h, expected_peak: 2, labels: {team: bi, page: no}},
                    {queue: '*s*', max_wait: 5, expires_after: 9}]""")
    names = ("reports_eu", "reports", "sms", "mail")
    assert [jobs.max_wait.get(name) for name in names] == [3600, 3600, 5, 30]
    assert [jobs.expected_peak.get(name) for name in names] == [1, 2, None, None]
    assert [jobs.expires_after.get(name) for name in names] == [9, 9, 9, None]
    assert jobs.labels_of("reports_eu") == {"team": "eu", "tier": "1", "page": "no"}
    assert jobs.labels_of("mail") == {"team": "pay", "tier": "1"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("table: a.b.*", "table: not a table pattern; write"),
        ("table: a*; b", "table: not a table pattern; write"),
        ("table: t, pending: done\u00a0IS NULL", "pending: holds U+00A0 (no-break space), which PostgreSQL"),
        ("table: t, due_at: at +\u202f1", "due_at: holds U+202F (narrow no-break space)"),
        ("table: t, failed: s = \u2018bad\u2019", "failed: holds U+2018 (left single quotation mark)"),
        ("table: t, queue_column: queue\u200b", "queue_column: holds U+200B (zero width space)"),
        ("table: app.\u00a0t", "table: holds U+00A0"),
        ("table: app*.\u00a0t", "table: holds U+00A0"),
        ("table: t, labels: {queue: a}", "labels.queue: this label name is reserved or in use; choose"),
        ("table: t, labels: {instance: a}", "labels.instance: this label name is reserved"),
        ("table: t, labels: {my-team: a}", "labels.my-team: not a label name; use"),
        ("table: t, labels: {team: [a]}", "labels.team: expected one value"),
        ("table: t, overrides: {a: 1}", "overrides: expected a list"),
        ("table: t, overrides: [{max_wait: 1}]", "overrides[0]: names no queue or task; add"),
        ("table: t, overrides: [{queue: a}]", "overrides[0]: sets nothing; add"),
        ("table: t, overrides: [{task: a, max_wait: 1}]", "overrides[0].max_wait: applies to a whole queue"),
        ("table: t, overrides: [{queue: a, maxwait: 1}]", "overrides[0].maxwait: unknown key; did you mean"),
        ("table: t, overrides: [{queue: a, labels: {__a: b}}]", "overrides[0].labels.__a: this label name"),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_fix(entry, keys, message):
    with pytest.raises(ConfigError, match=re.escape(f"config.yml:1: queues[0].{message}")):
        entry(keys)


def test_a_no_break_space_may_stand_in_quotes_and_comments(entry):
    sql = "s IN ('a\u00a0b', $$\u00a0$$) AND \"c\u00a0d\" AND \u00e9t\u00e9"
    quoted = sql.replace("'", "''")
    assert entry(f"table: t, pending: '{quoted}/*\u00a0*/'").pending.rstrip() == sql


@pytest.mark.parametrize("line", ["~~dsn: host=b", "  dsn:~host=b", "  -~table: t", "  - table:~t"])
def test_a_no_break_space_in_the_files_own_layout_is_named(tmp_path, line):
    (file := tmp_path / "config.yml").write_bytes(f"queues:\n{line}".replace("~", "\u00a0").encode())
    with pytest.raises(ConfigError, match=re.escape("config.yml:2: holds U+00A0 (no-break space); type")):
        load(Sources((), file))


def test_overrides_by_task_apply_in_their_order(entry):
    found = entry(
        "table: t, max_runtime: 15m, overrides: ["
        "{task: 'export*', queue: reports, max_runtime: 6h}, {queue: reports, max_runtime: 1h, expect_every: 2h},"
        "{task: digest, max_runtime: 300, expect_every: 1d}]"
    )
    limits = [
        ("reports", "export_all"),
        ("reports", "digest"),
        ("mail", "digest"),
        ("mail", "export"),
        ("mail", None),
    ]
    assert [found.max_runtime_of(*names) for names in limits] == [21600, 3600, 300, 900, 900]
    expected = [("mail", "digest"), ("reports", None), ("reports", "export_all"), ("mail", None)]
    assert [found.expect_every(*names) for names in expected] == [86400, 7200, None, None]

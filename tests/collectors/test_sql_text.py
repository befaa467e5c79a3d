import pytest

from exporter.collectors.sql_text import names_in, sends_notify, without_comments


def test_only_real_comments_go():
    text = r"SELECT E'\'--', $$/*$$ /* a /* b */ c */ FROM t /* cut off"
    assert without_comments(text).split() == ["SELECT", r"E'\'--',", "$$/*$$", "FROM", "t"]


def test_names_keep_their_schema():
    assert names_in('TABLE App."Jobs", db.s.t -- hidden') == {
        (None, "table"),
        ("app", "Jobs"),
        ("db", "s"),
        ("s", "t"),
    }


def test_calls_are_found_in_dynamic_sql():
    text = "PERFORM a(x); EXECUTE 'SELECT s.b(''c'')'; EXECUTE $q$SELECT d () -- e()$q$"
    assert names_in(text, only_calls=True) == {(None, "a"), ("s", "b"), (None, "d")}


@pytest.mark.parametrize(
    "text",
    [
        "/* app */ NOTIFY jobs",
        'SELECT pg_catalog."pg_notify"($1, $2)',
        "DO $$BEGIN NOTIFY jobs; END$$",
        "DO 'BEGIN NOTIFY jobs; END'",
        "EXECUTE 'NOTIFY ' || channel",
        "EXECUTE format(E'NOTIFY %I', channel)",
        "EXECUTE $q$SELECT pg_notify('c', '')$q$",
        r"RAISE NOTICE E'it\'s'; NOTIFY jobs; RAISE NOTICE 'done'",
        "RAISE NOTICE $$it's$$; NOTIFY jobs; RAISE NOTICE 'done'",
    ],
)
def test_what_notifies(text):
    assert sends_notify(text)


@pytest.mark.parametrize(
    "text",
    [
        "SELECT notify FROM users",
        "SELECT $$notify$$",
        "/* a /* b */; NOTIFY jobs; */",
        "DO $$BEGIN -- ; NOTIFY jobs\nEND$$",
        r"RAISE NOTICE E'it\'s done; notify them'",
        "EXECUTE 'SELECT ''pg_notify()'''",
    ],
)
def test_what_only_mentions_it(text):
    assert not sends_notify(text)


def test_strings_within_strings_are_followed_only_so_far():
    text = "".join(f"f{n}($t{n}$" for n in range(5000)) + "notify"
    assert (len(names_in(text, only_calls=True)), sends_notify(text)) == (5, False)

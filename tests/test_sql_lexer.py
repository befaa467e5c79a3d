import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.db.quoting import identifier, literal
from exporter.sql_lexer import Kind, Token, code_tokens, dotted_names, tokens

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

STRINGS = [
    ("'it''s -- /* $$'", Kind.STRING),
    (r"'a\'", Kind.STRING),
    ("''", Kind.STRING),
    (r"E'a\'b''c\\'", Kind.ESCAPE_STRING),
    (r"e'\n\x41\101\u00e9\U0001F600\q'", Kind.ESCAPE_STRING),
    ("E'a' -- it's\n -- '\n '\\''", Kind.ESCAPE_STRING),
    (r"U&'d\00E9j\+0000e0 \\ '''", Kind.UNICODE_STRING),
    ("$$it's /* $$", Kind.DOLLAR_STRING),
    ("$a1$ $$ $A1$ $a$ $a1$", Kind.DOLLAR_STRING),
    ("$é$$é$", Kind.DOLLAR_STRING),
]
NAMES = [
    ("ÉCOLE_a$b$€", Kind.WORD),
    ('"My ""Jobs"" --\'"', Kind.QUOTED_NAME),
    (r'u&"a\000A\\""b"', Kind.UNICODE_NAME),
]


def texts(sql):
    return [token.text for token in code_tokens(sql)]


@pytest.mark.parametrize(("sql", "kind"), STRINGS + NAMES)
def test_strings_and_names_mean_what_they_mean_to_postgresql(database, sql, kind):
    [token] = tokens(sql)
    assert token == Token(kind, sql)
    assert texts(f"({sql})") == ["(", sql, ")"]
    with database.connect() as connection:
        if (sql, kind) in STRINGS:
            assert connection.execute(f"SELECT {sql}").fetchone() == (token.value,)
        else:
            assert connection.execute(f"SELECT 1 AS {sql}").description[0].name == token.value


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("a /* b /* ' */ c */ d", ["a", "d"]),
        ("a /*/ b */ c /**/ d", ["a", "c", "d"]),
        ("a -- b /*\nc -- d\re", ["a", "c", "e"]),
        (r"date'\' x", ["date", r"'\'", "x"]),
        (r"E'a' '\' x", ["E'a'", r"'\'", "x"]),
        ("a$$ b", ["a$$", "b"]),
        ("$1$2 1.5e-3", ["$", "1", "$", "2", "1.5e-3"]),
    ],
)
def test_where_tokens_end(sql, expected):
    assert texts(sql) == expected


def test_comments_can_be_read_as_not_nesting():
    assert [token.text for token in tokens("/* /* */a", comments_nest=False)] == ["/* /* */", "a"]


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("'", ""),
        ("'a''", "a'"),
        ('"a""', 'a"'),
        (r"E'a\'", "a'"),
        ("E'a\\", "a\\"),
        ("U&'a", "a"),
        ('U&"a', "a"),
        ("$$", ""),
        ("$x$a$y$", "a$y$"),
        ("/*/", "/*/"),
        ("/* /* */", "/* /* */"),
    ],
)
def test_what_is_left_open_runs_to_the_end(sql, value):
    *_, last = tokens(f"x {sql}")
    assert (last.text, last.is_closed, last.value) == (sql, False, value)


def test_dotted_names():
    found = dotted_names(code_tokens("SELECT J.*, a . /**/ \"B\".c, f (1), s.g('h') FROM t"))
    assert list(found) == [
        (("select",), False),
        (("j",), False),
        (("a", "B", "c"), False),
        (("f",), True),
        (("s", "g"), True),
        (("from",), False),
        (("t",), False),
    ]


@seeded
@given(st.text("'\"\\$eEuU&/*-+.01a \n", max_size=30) | st.text())
def test_any_text_is_split_without_loss(text):
    found = list(tokens(text))
    assert "".join(token.text for token in found) == text
    assert all(token.is_closed for token in found[:-1])
    assert all(len(token.value) <= len(token.text) for token in found)


@seeded
@given(st.text(st.characters(exclude_characters="\0"), min_size=1))
def test_it_reads_back_what_we_quote(text):
    assert [token.value for token in code_tokens(f"{identifier(text)} {literal(text)}")] == [text, text]


MANY = 200_000


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("/* " * MANY, 1),
        ("/*" * MANY + " " + "*/" * MANY, 1),
        ("E'" + "\\'" * MANY, 1),
        ("E''" + " \n" * MANY, 2),
        ("E''\n" + "-- -- \n" * MANY, 2 + 2 * MANY),
        ('"' + '""' * MANY, 1),
        ("".join(f"$t{n}$ " for n in range(MANY)), 1),
        ("$" + "é" * MANY, 2),
        ("(" * MANY, MANY),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_large_input_on_which_rescanning_would_never_end(text, count):
    assert sum(len(token.value) <= len(token.text) for token in tokens(text)) == count

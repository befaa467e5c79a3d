"""Just enough reading of SQL and PL/pgSQL text to see what it names."""

import re
from collections.abc import Iterator
from itertools import pairwise

from exporter import sql_lexer
from exporter.sql_lexer import BLANKS, STRINGS, Kind

# Each level of SQL within a string is read once more, so the levels are bounded.
_DEEPEST_STRING = 4
_SENDS = re.compile(
    r"""\bpg_notify"?\s*\(|(?:^|;|\b(?:begin|then|else|loop)\b)\s*notify\s+[\w"%;]""", re.IGNORECASE
)

Name = tuple[str | None, str]


def without_comments(text: str) -> str:
    """A comment that the end of the text cuts off goes too."""
    if "--" not in text and "/*" not in text:
        return text
    return "".join(" " if token.kind is Kind.COMMENT else token.text for token in sql_lexer.tokens(text))


def names_in(text: str, only_calls: bool = False) -> set[Name]:
    """(schema, name) pairs. Those in strings count, since a string may be executed."""
    return set(_names(text, only_calls, _DEEPEST_STRING))


def _names(text: str, only_calls: bool, levels: int) -> Iterator[Name]:
    code = sql_lexer.code_tokens(text)
    for parts, is_called in sql_lexer.dotted_names(code):
        if is_called or not only_calls:
            yield from pairwise(parts[-2:] if only_calls else parts) if parts[1:] else [(None, parts[0])]
    for token in code:
        if levels and token.kind in STRINGS:
            yield from _names(token.value, only_calls, levels - 1)


def sends_notify(text: str) -> bool:
    """A string counts only where it is executed: a message may well say "notify"."""
    return "notify" in text.lower() and bool(_SENDS.search("".join(_executed(text, _DEEPEST_STRING))))


def _executed(text: str, levels: int) -> Iterator[str]:
    """The text with its executed strings opened up as statements, and its other strings emptied."""
    before = ("", "", "")
    for token in sql_lexer.tokens(text):
        if token.kind in BLANKS:
            yield " "
            continue
        if token.kind not in STRINGS:
            yield token.text
        elif levels and (
            token.kind is Kind.DOLLAR_STRING
            or before[-1] in ("execute", "do")
            or before == ("execute", "format", "(")
        ):
            yield from (";", *_executed(token.value, levels - 1), ";")
        else:
            yield "''"
        before = (before[1], before[2], token.text.lower())

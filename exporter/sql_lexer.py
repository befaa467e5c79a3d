"""Splits SQL and PL/pgSQL into tokens as PostgreSQL does, in linear time. Any text is accepted."""

import re
import string
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple


class Kind(Enum):
    SPACE = auto()
    COMMENT = auto()
    WORD = auto()
    """A keyword, or a name without quotes."""
    QUOTED_NAME = auto()
    UNICODE_NAME = auto()
    STRING = auto()
    ESCAPE_STRING = auto()
    UNICODE_STRING = auto()
    DOLLAR_STRING = auto()
    NUMBER = auto()
    SYMBOL = auto()
    """Any other single character."""


BLANKS = (Kind.SPACE, Kind.COMMENT)
NAMES = (Kind.WORD, Kind.QUOTED_NAME, Kind.UNICODE_NAME)
STRINGS = (Kind.STRING, Kind.ESCAPE_STRING, Kind.UNICODE_STRING, Kind.DOLLAR_STRING)

# To PostgreSQL, every character past ASCII is a letter.
_LETTER = r"(?:[A-Za-z_]|[^\x00-\x7f])"
# A string goes on in the next pair of quotes if a line break lies between, and so do its escapes.
_CONTINUATION = r"'[ \t\f\v]*(?:--[^\n\r]*)?[\n\r](?:[ \t\f\v\n\r]|--[^\n\r]*[\n\r])*'"

# A closing quote is optional, so that an open one is read once and not again from each later character.
_TOKEN = re.compile(
    rf"""(?P<SPACE>[ \t\f\v\n\r]+)
    | (?P<COMMENT>--[^\n\r]*|/\*)
    | (?P<ESCAPE_STRING>[eE]'[^'\\]*(?:(?:\\.?|''|{_CONTINUATION})[^'\\]*)*)'?
    | (?P<UNICODE_STRING>[uU]&'[^']*(?:''[^']*)*)'?
    | (?P<UNICODE_NAME>[uU]&"[^"]*(?:""[^"]*)*)"?
    | (?P<WORD>{_LETTER}[\w$]*(?:[^\x00-\x7f][\w$]*)*)
    | (?P<STRING>'[^']*(?:''[^']*)*)'?
    | (?P<QUOTED_NAME>"[^"]*(?:""[^"]*)*)"?
    | (?P<DOLLAR_STRING>\$(?:{_LETTER}(?:{_LETTER}|[0-9])*)?\$)
    | (?P<NUMBER>[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?)
    | (?P<SYMBOL>.)""",
    re.VERBOSE | re.DOTALL,
)
_KINDS = {index: Kind[name] for name, index in _TOKEN.groupindex.items()}
_IN_QUOTES = (Kind.QUOTED_NAME, Kind.UNICODE_NAME, Kind.STRING, Kind.ESCAPE_STRING, Kind.UNICODE_STRING)
_COMMENT_MARK = re.compile(r"/\*|\*/")

_FOLD_ASCII = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_UNICODE_ESCAPE = re.compile(r"\\(?:\\|([0-9a-fA-F]{4})|\+((?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}))")
_BACKSLASH_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(.))"
    rf"|('')|{_CONTINUATION}",
    re.DOTALL,
)
_CONTROL_LETTERS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


class Token(NamedTuple):
    kind: Kind
    text: str
    is_closed: bool = True
    """False for a quote or comment that the end of the text cuts off."""

    @property
    def value(self) -> str:
        """What a name or string stands for. A UESCAPE clause is not applied."""
        kind, text, is_closed = self
        if kind is Kind.WORD:
            return text.lower() if text.isascii() else text.translate(_FOLD_ASCII)
        if kind is Kind.DOLLAR_STRING:
            tag_length = text.index("$", 1) + 1
            return text[tag_length : -tag_length if is_closed else None]
        if kind not in _IN_QUOTES:
            return text
        quoted = text.lstrip("eEuU&")
        quote, inside = quoted[0], quoted[1 : -1 if is_closed else None]
        if kind is Kind.ESCAPE_STRING:
            return _BACKSLASH_ESCAPE.sub(_unescaped, inside)
        inside = inside.replace(quote * 2, quote)
        if kind in (Kind.UNICODE_NAME, Kind.UNICODE_STRING):
            return _UNICODE_ESCAPE.sub(lambda escape: chr(int(escape[1] or escape[2] or "5c", 16)), inside)
        return inside


class DottedName(NamedTuple):
    parts: tuple[str, ...]
    is_called: bool


def tokens(text: str, comments_nest: bool = True) -> Iterator[Token]:
    """Their texts add up to `text`. Takes standard_conforming_strings to be on."""
    start = 0
    while found := _TOKEN.match(text, start):
        group = found.lastindex or 0
        kind, end, is_closed = _KINDS[group], found.end(), True
        if kind in _IN_QUOTES:
            is_closed = end > found.end(group)
        elif kind is Kind.DOLLAR_STRING:
            closing = text.find(found[0], end)
            end, is_closed = (closing + len(found[0]), True) if closing >= 0 else (len(text), False)
        elif found[0] == "/*":
            end, is_closed = _comment_end(text, end, comments_nest)
        yield Token(kind, text[start:end], is_closed)
        start = end


def code_tokens(text: str) -> list[Token]:
    """Without spaces and comments."""
    return [token for token in tokens(text) if token.kind not in BLANKS]


def dotted_names(code: Iterable[Token]) -> Iterator[DottedName]:
    """Each `a`, `a.b` or `a.b.c` among `code_tokens`, keywords too."""
    parts: list[str] = []
    follows_dot = False
    for token in code:
        is_name, is_dot = token.kind in NAMES, token.text == "."
        if parts and not (is_name if follows_dot else is_dot):
            yield DottedName(tuple(parts), token.text == "(" and not follows_dot)
            parts = []
        if is_name:
            parts.append(token.value)
        follows_dot = is_dot
    if parts:
        yield DottedName(tuple(parts), False)


def _comment_end(text: str, start: int, comments_nest: bool) -> tuple[int, bool]:
    if not comments_nest:
        closing = text.find("*/", start)
        return (closing + 2, True) if closing >= 0 else (len(text), False)
    depth = 1
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end(), True
    return len(text), False


def _unescaped(escape: re.Match[str]) -> str:
    octal, hexadecimal, character, doubled_quote = escape.groups()
    if octal or hexadecimal:
        return chr(int(octal, 8) if octal else int(hexadecimal[1:], 16))
    if character:
        return _CONTROL_LETTERS.get(character, character)
    return "'" if doubled_quote else ""

"""Parses single values as users type them. A ValueError says the fix and never repeats the value."""

import re
import unicodedata

from exporter.sql_lexer import Kind, Token, tokens

_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,9})?"
_DURATION_PART = rf"({_NUMBER}) ?(ms|sec|min|[smhdw]) ?"
_LONGEST_DURATION = 365 * 86400

_LONGEST_SQL = 4000
# Web pages and word processors put these in place of spaces and quotes. PostgreSQL takes them for letters.
_LOOK_ALIKE = re.compile(r"(?![\x00-\x7f])[\s\u200b\u2060\ufeff\u2018\u2019\u201c-\u201e]")


def parse_duration(text: str) -> float:
    """Seconds, from `300`, `5m` or `1h30m`."""
    text = text.strip().lower()
    if re.fullmatch(_NUMBER, text):
        text += "s"
    if not re.fullmatch(f"(?:{_DURATION_PART}){{1,6}}", text):
        raise ValueError("not a duration; write a number of seconds, or a unit as in 500ms, 10s, 5m or 1h30m")
    seconds = sum(float(n) * _SECONDS_PER_UNIT[unit] for n, unit in re.findall(_DURATION_PART, text))
    if not 0.001 <= seconds <= _LONGEST_DURATION:
        raise ValueError("out of range; write a duration from 1ms to 365d")
    return seconds


def parse_short_duration(text: str) -> float:
    seconds = parse_duration(text)
    if seconds > 3600:
        raise ValueError("too long; write at most 1h (a bare number means seconds)")
    return seconds


def parse_poll_interval(text: str) -> float:
    seconds = parse_short_duration(text)
    if seconds < 0.01:
        raise ValueError("too short; write at least 10ms")
    return seconds


def parse_count(text: str, least: int = 1) -> int:
    digits = text.strip().replace("_", "")
    if not re.fullmatch(r"[0-9]{1,12}", digits) or int(digits) < least:
        raise ValueError(f"write a whole number of at least {least}, in digits only")
    return int(digits)


def parse_boolean(text: str) -> bool:
    word = text.strip().lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise ValueError("write true or false")
    return word in ("true", "yes", "on")


def refuse_look_alikes(sql: str) -> None:
    """Outside quotes and comments."""
    for token in tokens(sql.strip()):
        if token.kind is Kind.WORD and (found := _LOOK_ALIKE.search(token.text)):
            name = unicodedata.name(found[0], "control character").lower()
            plain = "a straight quote" if "quotation" in name else "an ordinary space, or none,"
            raise ValueError(
                f"holds U+{ord(found[0]):04X} ({name}), which PostgreSQL takes for part of a name;"
                f" type {plain} in its place"
            )


def _dotted_name(text: str) -> list[str]:
    """The parts of `a.b`, or none if the text is anything else."""
    refuse_look_alikes(text)
    found = [token for token in tokens(text.strip()) if token.kind is not Kind.SPACE]
    names, dots = found[::2], found[1::2]
    are_names = all(n.kind in (Kind.WORD, Kind.QUOTED_NAME) and n.is_closed and n.value for n in names)
    are_joined = len(dots) < len(names) and all(dot.text == "." for dot in dots)
    return [name.value for name in names] if are_names and are_joined and "\0" not in text else []


def parse_column(text: str) -> str:
    parts = _dotted_name(text)
    if len(parts) != 1:
        raise ValueError("""not a column name; spell it as in SQL, such as queue or '"Queue Name"'""")
    return parts[0]


def parse_neighbour(text: str) -> str:
    parts = _dotted_name(text)
    if len(parts) != 1:
        raise ValueError("write the table's name as in SQL, with no schema; it must be in the queue's own")
    return parts[0]


def parse_table(text: str) -> tuple[str | None, str]:
    """(schema, table), from SQL spelling."""
    parts = _dotted_name(text)
    if len(parts) not in (1, 2):
        raise ValueError("""not a table name; spell it as in SQL, such as public.jobs or 'app."My Jobs"'""")
    return (parts[0] if parts[1:] else None), parts[-1]


def parse_sql_expression(text: str) -> str:
    """Text that cannot leave the brackets we put it in, nor start a statement of its own."""
    text = text.strip().rstrip("; \t\r\n")
    if not text or len(text) > _LONGEST_SQL:
        raise ValueError(f"write an SQL expression of at most {_LONGEST_SQL} characters")
    if ";" in text:
        raise ValueError("write one SQL expression with no semicolon (chr(59) stands for one in a string)")
    # Comments never reach the server, so one such as /* see jobs/* */ need not balance as it would there.
    for comments_nest in (False, True):
        code = "".join(
            " " if token.kind is Kind.COMMENT and token.is_closed else token.text
            for token in tokens(text, comments_nest)
        )
        if _is_self_contained(code):
            refuse_look_alikes(code)
            return code
    raise ValueError("a quote, bracket or comment is left open; close it")


def _is_self_contained(code: str) -> bool:
    depth = 0
    previous = Token(Kind.SPACE, "")
    for token in tokens(code):
        depth += (token.text == "(") - (token.text == ")")
        is_stray = token.text == "$" or (previous.text, token.text) == ("*", "/")
        if depth < 0 or is_stray or token.kind is Kind.COMMENT or not token.is_closed:
            return False
        previous = token
    return depth == 0

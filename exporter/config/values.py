"""Parses single values as users type them. A ValueError says the fix and never repeats the value."""

import re

_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,9})?"
_DURATION_PART = rf"({_NUMBER}) ?(ms|sec|min|[smhdw]) ?"
_LONGEST_DURATION = 365 * 86400

_IDENTIFIER = r'"(?:[^"\0]|"")+"|[^\W\d][\w$]*'
_QUOTED_OR_COMMENT = re.compile(
    r"""(?<![\w$])[eE]'(?:[^'\\]|\\.|'')*+'|(?<![^\w$][eE])(?<!^[eE])'[^']*'|"""
    r""""[^"]*"|(?<![\w$])(\$\w*\$).*?\1|--[^\n]*|/\*.*?\*/""",
    re.DOTALL,
)
_LONGEST_SQL = 4000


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


def _unquote(identifier: str) -> str:
    if identifier.startswith('"'):
        return identifier[1:-1].replace('""', '"')
    # PostgreSQL folds ASCII letters only.
    return re.sub("[A-Z]+", lambda letters: letters[0].lower(), identifier)


def parse_column(text: str) -> str:
    if not re.fullmatch(_IDENTIFIER, text.strip()):
        raise ValueError("""not a column name; spell it as in SQL, such as queue or '"Queue Name"'""")
    return _unquote(text.strip())


def parse_table(text: str) -> tuple[str | None, str]:
    """(schema, table), from SQL spelling."""
    match = re.fullmatch(rf"(?:({_IDENTIFIER}) ?\. ?)?({_IDENTIFIER})", text.strip())
    if not match:
        raise ValueError("""not a table name; spell it as in SQL, such as public.jobs or 'app."My Jobs"'""")
    return (_unquote(match[1]) if match[1] else None), _unquote(match[2])


def parse_sql_expression(text: str) -> str:
    """Text that cannot leave the brackets we put it in, nor start a statement of its own."""
    text = text.strip().rstrip("; \t\r\n")
    if not text or len(text) > _LONGEST_SQL:
        raise ValueError(f"write an SQL expression of at most {_LONGEST_SQL} characters")
    if ";" in text:
        raise ValueError("write one SQL expression with no semicolon (chr(59) stands for one in a string)")
    bare = _QUOTED_OR_COMMENT.sub(" ", text)
    depth = 0
    for bracket in re.findall(r"[()]", bare):
        depth += 1 if bracket == "(" else -1
        if depth < 0:
            break
    if depth or re.search(r"""['"]|/\*|\*/|(?<![\w$])\$""", bare):
        raise ValueError("a quote, bracket or comment is left open; close it")
    return _QUOTED_OR_COMMENT.sub(lambda token: " " if token[0][0] in "-/" else token[0], text)

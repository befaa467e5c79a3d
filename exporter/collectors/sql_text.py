"""Just enough reading of SQL and PL/pgSQL text to see what it names."""

import re

_STRING_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|(--[^\n]*|/\*.*?(?:\*/|\Z))""", re.DOTALL)
_NAME = r'"(?:[^"]|"")+"|[^\W\d][\w$]*+'
_QUALIFIED_NAME = re.compile(rf"(?:({_NAME})\s*\.\s*)?({_NAME})(\s*\()?")

Name = tuple[str | None, str]


def without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda token: " " if token[1] else token[0], text)


def _folded(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name.lower()


def names_in(text: str, only_calls: bool = False) -> set[Name]:
    """(schema, name) pairs."""
    return {
        (_folded(schema) if schema else None, _folded(name))
        for schema, name, bracket in _QUALIFIED_NAME.findall(text)
        if bracket or not only_calls
    }


_SENDS = r"""\bpg_notify"?\s*\(|(?:^|[;$]|\b(?:begin|then|else|loop)\b)\s*notify\s+[\w"]"""
_SENDS_DYNAMICALLY = r"\bexecute\s+(?:format\s*\(\s*)?(?:e?'|\$\w*\$)\s*(?:notify\s|select\s+pg_notify)"


def sends_notify(text: str) -> bool:
    """A string counts only where it is executed: a message may well say "notify"."""
    code = without_comments(text)
    without_strings = re.sub(r"'[^']*'", "''", code)
    return bool(re.search(_SENDS, without_strings, re.I) or re.search(_SENDS_DYNAMICALLY, code, re.I))

"""Names and values as SQL text, both for our queries and for commands that we suggest."""

import re
from collections.abc import Iterable

_RESERVED = frozenset(
    re.findall(
        r"\w+",
        """all analyse analyze and any array as asc asymmetric authorization binary both case cast check
        collate collation column concurrently constraint create cross current_catalog current_date
        current_role current_schema current_time current_timestamp current_user default deferrable desc
        distinct do else end except false fetch for foreign freeze from full grant group having ilike in
        initially inner intersect into is isnull join lateral leading left like limit localtime
        localtimestamp natural not notnull null offset on only or order outer overlaps placing primary
        references returning right select session_user similar some symmetric system_user table tablesample
        then to trailing true union unique user using variadic verbose when where window with""",
    )
)
_CONTROL = re.compile("[\x01-\x1f\x7f]")


def identifier(name: str) -> str:
    if re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name not in _RESERVED:
        return name
    quoted = '"' + name.replace('"', '""') + '"'
    if not _CONTROL.search(name):
        return quoted
    return "U&" + _CONTROL.sub(lambda found: f"\\{ord(found[0]):04x}", quoted.replace("\\", "\\\\"))


def qualified(schema: str, name: str) -> str:
    return f"{identifier(schema)}.{identifier(name)}"


def literal(text: str) -> str:
    """Means the same whatever standard_conforming_strings is, and holds no quote or semicolon inside."""
    escaped = re.sub("[\x01-\x1f\x7f'\\\\;]", lambda found: f"\\x{ord(found[0]):02x}", text)
    return f"'{text}'" if escaped == text else f"E'{escaped}'"


def text_array(texts: Iterable[str]) -> str:
    return f"ARRAY[{', '.join(map(literal, sorted(texts)))}]::text[]"


def name_array(names: Iterable[str]) -> str:
    return f"{text_array(names)}::name[]"


def oid_array(oids: Iterable[int]) -> str:
    return f"'{{{','.join(map(str, oids))}}}'::oid[]"

"""Names in which * stands for any run of characters."""

import re
from dataclasses import dataclass

from exporter.config.values import refuse_look_alikes
from exporter.sql_lexer import Kind, Token, tokens

_PIECE = r'"(?:[^"]|"")+"|[\w$*]|[^\x00-\x7f]'
_NAME = rf"(?>{_PIECE})++"
_TABLE = re.compile(rf"(?:({_NAME})\s*\.\s*)?({_NAME})")


@dataclass(frozen=True)
class NamePattern:
    parts: tuple[str, ...]
    """The literal text before, between and after the stars."""

    @classmethod
    def parse(cls, text: str) -> "NamePattern":
        return cls(tuple(text.split("*")))

    def __str__(self) -> str:
        return "*".join(self.parts)

    @property
    def is_exact(self) -> bool:
        return len(self.parts) == 1

    def matches(self, name: str) -> bool:
        """Without a regular expression, which many stars would make slow."""
        if self.is_exact:
            return name == self.parts[0]
        first, *middle, last = self.parts
        if not name.startswith(first):
            return False
        rest = name[len(first) :]
        for part in middle:
            if part not in rest:
                return False
            rest = rest[rest.index(part) + len(part) :]
        return rest.endswith(last)


@dataclass(frozen=True)
class TablePattern:
    schema: NamePattern
    table: NamePattern

    def __str__(self) -> str:
        """As the config spells it."""
        return ".".join("*".join(map(_spelled, name.parts)) for name in (self.schema, self.table))

    def matches(self, schema: str, table: str) -> bool:
        return self.schema.matches(schema) and self.table.matches(table)


def _spelled(part: str) -> str:
    return part if re.fullmatch("[a-z0-9_]*", part) else '"' + part.replace('"', '""') + '"'


def parse_table_pattern(text: str) -> TablePattern | None:
    """None where the text has no * outside double quotes."""
    if not any(token.text == "*" for token in tokens(text, comments_nest=False)):
        return None
    refuse_look_alikes(text)
    if not (found := _TABLE.fullmatch(text.strip())):
        raise ValueError("""not a table pattern; write one such as tenant_*.jobs or 'app."Jobs "*'""")
    return TablePattern(_name_pattern(found[1] or "public"), _name_pattern(found[2]))


def _name_pattern(spelled: str) -> NamePattern:
    parts = [""]
    for piece in re.findall(_PIECE, spelled):
        if piece == "*":
            parts.append("")
        else:
            parts[-1] += Token(Kind.QUOTED_NAME if piece.startswith('"') else Kind.WORD, piece).value
    return NamePattern(tuple(parts))

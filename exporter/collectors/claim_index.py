"""Finds the table that a claim statement belongs to, at a cost that does not grow with the tables."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from exporter.collectors.metric import TableId
from exporter.collectors.sql_text import names_in, without_comments

_IS_QUERY = re.compile(r"[\s(]*(select|with|update|delete)\b", re.I)


class Claimed(NamedTuple):
    """A table, and how the text of its claim is known."""

    table: TableId
    database_oid: int
    pattern: str
    names: frozenset[tuple[str, str]]


class Claim(NamedTuple):
    """A statement that reads like a claim: the patterns that it fits, and the names in it."""

    patterns: tuple[str, ...]
    names: tuple[tuple[str | None, str], ...]


def as_claim(query: str, patterns: Iterable[str]) -> Claim | None:
    """Tables of one kind share their pattern, so there are only a few."""
    code = without_comments(query)
    if not _IS_QUERY.match(code):
        return None
    fitting = tuple(pattern for pattern in patterns if re.search(pattern, code, re.I))
    return Claim(fitting, tuple(names_in(code))) if fitting else None


class ClaimIndex:
    def __init__(self, tables: Iterable[Claimed], merges_schemas: bool) -> None:
        self._by_name: dict[tuple[int, str, str | None, str], set[TableId]] = {}
        for table, database_oid, pattern, names in tables:
            for schema, name in names:
                for written_schema in (schema, None):
                    self._by_name.setdefault((database_oid, pattern, written_schema, name), set()).add(table)
        namesakes = (found for found in self._by_name.values() if merges_schemas and len(found) > 1)
        self.inseparable = frozenset[TableId]().union(*namesakes)
        """The server counts their claims as one statement, under the text of whichever came first."""

    def table_of(self, database_oid: int, claim: Claim) -> TableId | None:
        """Names with a schema decide first. None also where two tables fit."""
        for is_qualified in (True, False):
            found: set[TableId] = set()
            for schema, name in claim.names:
                for pattern in claim.patterns if (schema is not None) == is_qualified else ():
                    tables = self._by_name.get((database_oid, pattern, schema, name), ())
                    if len(tables) > 1:
                        return None
                    found.update(tables)
            if found:
                return found.pop() if len(found) == 1 and not found & self.inseparable else None
        return None

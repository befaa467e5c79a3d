"""The list of collectors, cut into the stages of a poll."""

from itertools import takewhile

from exporter.collectors.collector import Scope
from exporter.collectors.registry import COLLECTORS

SERVER_FIRST = tuple(takewhile(lambda collector: collector.scope is Scope.SERVER, COLLECTORS))
"""They touch no user table and have a connection of their own, so that no table can delay them."""
EACH_DATABASE = tuple(collector for collector in COLLECTORS if collector.scope is Scope.DATABASE)
EACH_TABLE = tuple(collector for collector in COLLECTORS if collector.scope is Scope.TABLE)
SERVER_LAST = tuple(c for c in COLLECTORS[len(SERVER_FIRST) :] if c.scope is Scope.SERVER)
"""They are given the reports of all databases and their tables."""
BETWEEN_POLLS = tuple(collector for collector in SERVER_FIRST if collector.is_sampled)

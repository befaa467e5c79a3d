"""The SQL that counts one tally."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from exporter.db.quoting import literal, text_array
from exporter.queues.layout import Tally

MAX_NAME_LENGTH = 200
_MOST_FLOODS = 20


class Group(NamedTuple):
    queue: str | None
    is_remainder: bool
    jobs: float
    oldest_age: float | None


def _rows(tally: Tally, condition: str = "", sample: str = "") -> str:
    where = f"({tally.where}) AND ({condition})" if condition else tally.where
    return f"FROM {tally.table.sql} {tally.alias} {sample} {tally.joins} WHERE {where}"


def _age(tally: Tally, minimum: str) -> str:
    if not tally.since:
        return "NULL::float8"
    time = tally.since_as_time.replace("{}", minimum)
    # Subtracting the times themselves fails on infinity.
    return f"date_part('epoch', now()) - date_part('epoch', ({time})::timestamptz)"


def _name(queue: str | None) -> str:
    return f"left(({queue})::text, {MAX_NAME_LENGTH})" if queue else "NULL"


def exact(tally: Tally, wanted: Collection[str], most_names: int, condition: str = "") -> str:
    """Groups for the wanted names and the largest ones; all others in one remainder."""
    earliest = f"min({tally.since})" if tally.since else "NULL::int"
    if not tally.queue:
        counted = f"SELECT count(*) AS jobs, {earliest} AS earliest {_rows(tally)}"
        return f"SELECT NULL::text, false, g.jobs, {_age(tally, 'g.earliest')} FROM ({counted}) g"
    is_wanted = f"coalesce({_name('queue')}, '') = ANY({text_array(wanted)})"
    return f"""
SELECT g.queue, NOT g.listed, g.jobs, {_age(tally, "g.earliest")} FROM (
  SELECT CASE WHEN listed THEN {_name("queue")} END AS queue, listed, sum(jobs) AS jobs, min(earliest) AS earliest
  FROM (
    SELECT *, row_number() OVER (ORDER BY jobs DESC) <= {most_names} OR {is_wanted} AS listed FROM (
      SELECT {tally.queue} AS queue, count(*) AS jobs, {earliest} AS earliest {_rows(tally, condition)} GROUP BY 1
    ) counted
  ) ranked GROUP BY 1, 2
) g"""


def exact_together(tallies: Sequence[Tally], wanted: Collection[str], most_names: int) -> str:
    """Each row starts with its tally's position."""
    each = (exact(tally, wanted, most_names) for tally in tallies)
    return " UNION ALL ".join(f"SELECT {position}, * FROM ({query}) t" for position, query in enumerate(each))


def sampled(tally: Tally, share: float) -> str:
    """The largest groups in that share of the pages, in the order of their names.

    The seed is fixed, so successive polls read the same, cached pages and the estimate does not jitter.
    """
    rows = _rows(tally, sample=f"TABLESAMPLE SYSTEM ({share * 100:.6f}) REPEATABLE (0)")
    if not tally.queue:
        return f"SELECT NULL, false, count(*), NULL {rows}"
    largest = f"SELECT {tally.queue} AS queue, count(*) AS jobs {rows} GROUP BY 1 ORDER BY 2 DESC"
    return f"SELECT {_name('g.queue')}, false, g.jobs, NULL FROM ({largest} LIMIT {_MOST_FLOODS}) g ORDER BY g.queue"


def oldest(tally: Tally, queue: str | None) -> str:
    test = "IS NULL" if queue is None else f"= {literal(queue)}"
    condition = f"({tally.queue}) {test}" if tally.queue else ""
    earliest = f"SELECT min({tally.since}) AS earliest {_rows(tally, condition)}"
    return f"SELECT {_age(tally, 'g.earliest')} FROM ({earliest}) g"


def other_than(tally: Tally, queues: Sequence[str | None]) -> str:
    """As the ranges between the names, given in order, which an index can skip to; NOT IN it cannot."""
    column = f"({tally.queue})"
    names = [literal(queue) for queue in queues if queue is not None]
    if not names:
        return f"{column} IS NOT NULL"
    between = (f"({column} > {low} AND {column} < {high})" for low, high in pairwise(names))
    ranges = [f"{column} < {names[0]}", *between, f"{column} > {names[-1]}"]
    return " OR ".join(ranges if None in queues else [*ranges, f"{column} IS NULL"])


def plan(tally: Tally) -> str:
    return f"EXPLAIN (COSTS OFF, FORMAT JSON) SELECT 1 {_rows(tally)}"

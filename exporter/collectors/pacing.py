"""Spaces out costly readings, so that their average cost per poll stays within a budget."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from exporter.db.session import Session

MAX_POLLS_APART = 30


class Pacer:
    def __init__(self) -> None:
        self.last_cost = 0.0
        # The lower of the last two, so that one hiccup spaces nothing out.
        self.cost = 0.0
        self._polls_waited = 0

    def is_due(self, budget: float) -> bool:
        """Call once per poll."""
        self._polls_waited += 1
        return self._polls_waited * budget >= self.cost or self._polls_waited >= MAX_POLLS_APART

    def make_due(self) -> None:
        self._polls_waited = MAX_POLLS_APART

    @contextmanager
    def measuring(self, session: Session) -> Iterator[None]:
        before = session.cost
        try:
            yield
        finally:
            spent = session.cost - before
            self.cost, self.last_cost = min(spent, self.last_cost), spent
            self._polls_waited = 0


def fair_share(budget: float, pacers: Iterable[Pacer]) -> float:
    """Cheap readings get all they need; the costly ones split the rest evenly."""
    costs = sorted(pacer.cost for pacer in pacers)
    for served, cost in enumerate(costs):
        share = budget / (len(costs) - served)
        if cost > share:
            return share
        budget -= cost
    return float("inf")

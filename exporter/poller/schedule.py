"""Decides which costly work is due in this poll."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from exporter.collectors.pacing import MAX_POLLS_APART, Pacer

_MOST_TAKEN_FIRST = 1.5
"""Of a budget. Such work costs more the longer it waits, so once it is over its share it only falls behind."""
_LEAST_LEFT = 0.5
"""Of a budget, for the others, however much the work that goes first takes."""


def due_within(budget: float, pacers: Sequence[Pacer]) -> list[Pacer]:
    """Counts one poll, and picks those that have waited long enough to afford their cost."""
    taken = sum(pacer.cost for pacer in pacers if pacer.goes_first)
    share = _fair_share(max(budget - taken, budget * _LEAST_LEFT), (p for p in pacers if not p.goes_first))
    due = []
    for pacer in pacers:
        pacer.polls_waited += 1
        saved = pacer.polls_waited * (budget * _MOST_TAKEN_FIRST if pacer.goes_first else share)
        if saved >= pacer.cost or pacer.polls_waited >= MAX_POLLS_APART:
            due.append(pacer)
    return due


def _fair_share(budget: float, pacers: Iterable[Pacer]) -> float:
    """Cheap readings get all they need; the costly ones split the rest evenly."""
    costs = sorted(pacer.cost for pacer in pacers)
    for served, cost in enumerate(costs):
        share = budget / (len(costs) - served)
        if cost > share:
            return share
        budget -= cost
    return math.inf


@dataclass(slots=True)
class Timetable:
    """For a collector that is spaced out as a whole."""

    pacer: Pacer = field(default_factory=Pacer)
    read_for: object = None
    """What `on_change_of` gave at the last reading that succeeded."""
    renew_at: float = 0

    def has_work(self, value: object, is_affordable: bool) -> bool:
        return time.monotonic() >= self.renew_at or (is_affordable and value != self.read_for)

"""Turns a transaction id into a time, from our own sightings of the next id."""

from bisect import bisect_right

_MAX_SIGHTINGS = 2048


class XidClock:
    def __init__(self) -> None:
        self._next_xids: list[int] = []
        self._times: list[float] = []

    def observe(self, next_xid: int, now: float) -> None:
        if self._next_xids and next_xid < self._next_xids[-1]:
            # Another server now answers at this address.
            self._next_xids, self._times = [], []
        if not self._next_xids or next_xid > self._next_xids[-1]:
            self._next_xids.append(next_xid)
            self._times.append(now)
        if len(self._times) > _MAX_SIGHTINGS:
            self._thin(now)

    def _thin(self, now: float) -> None:
        """Keeps sightings 2% of their age apart: a year takes under a thousand."""
        kept = [0]
        for index, seen in enumerate(self._times[:-1]):
            if self._times[index + 1] - self._times[kept[-1]] > (now - seen) / 50 and index:
                kept.append(index)
        kept.append(len(self._times) - 1)
        self._next_xids = [self._next_xids[index] for index in kept]
        self._times = [self._times[index] for index in kept]

    def age(self, xid: int, now: float) -> tuple[float, bool]:
        """Seconds since `xid` was handed out, and whether that was before our first sighting."""
        index = bisect_right(self._next_xids, xid)
        return (now - self._times[index], index == 0) if index < len(self._times) else (0, False)

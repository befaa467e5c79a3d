"""Has the server keep the plans of the statements that one connection repeats.

Parsing and planning a short catalog reading costs more than running it.
"""

import secrets
import time
from collections.abc import Sequence

from exporter.db.errors import ReadingError

# Each takes some of the backend's memory.
_MOST_PLANS = 40
_MOST_NOTED = 200
# A plan that suited a small catalog must not outlive it, nor one that is no longer used keep its place.
_KEEP_SECONDS = 600
_NO_SUCH_PLAN = "26000"


class Plans:
    """Of one connection. Its scripts come from `script`, and each is followed by `succeeded` or `failed`."""

    def __init__(self, announced_pid: int) -> None:
        self._announced_pid: int | None = announced_pid
        self._is_direct = False
        self._noted: set[int] = set()
        self._names: dict[str, str] = {}
        self._unconfirmed: dict[str, str] = {}
        self._made = 0
        self._renew_at = time.monotonic() + _KEEP_SECONDS

    def script(self, statements: Sequence[tuple[str, bool]]) -> str:
        """Each comes with whether its plan may be kept, which only that of a single SELECT can."""
        self._unconfirmed = {}
        parts = []
        if time.monotonic() > self._renew_at:
            parts += ["DEALLOCATE ALL"] if self._made and self._is_direct else []
            self._names, self._made, self._renew_at = {}, 0, time.monotonic() + _KEEP_SECONDS
        parts += (self._call(text) if may_keep and self._is_direct else text for text, may_keep in statements)
        return "; ".join(parts)

    def _call(self, text: str) -> str:
        if name := self._names.get(text):
            return f"EXECUTE {name}"
        if self._made >= _MOST_PLANS:
            return text
        if hash(text) not in self._noted:
            if len(self._noted) >= _MOST_NOTED:
                self._noted.clear()
            self._noted.add(hash(text))
            return text
        self._made += 1
        # Never used twice, since a script that fails may or may not have got as far as its PREPARE.
        name = self._unconfirmed[text] = f"pgqueue_{secrets.token_hex(6)}"
        return f"PREPARE {name} AS {text}; EXECUTE {name}"

    def succeeded(self, backend_pid: int) -> None:
        """A pooler announces a pid of its own, and would leave our plans on other clients' connections."""
        self._is_direct = backend_pid == self._announced_pid
        self._names |= self._unconfirmed

    def failed(self, error: ReadingError) -> bool:
        """Whether to try again, because something between us and the server has lost a plan."""
        self._noted.difference_update(map(hash, self._unconfirmed))
        is_lost = self._is_direct and error.sqlstate == _NO_SUCH_PLAN
        if is_lost:
            self._announced_pid, self._is_direct = None, False
        return is_lost

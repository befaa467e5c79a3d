"""What one run of a drill showed, kept as JSON beside its recording."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

from lab.recording import RECORDINGS


@dataclass
class Arrival:
    """An alert that reached the webhook."""

    alert: str
    severity: str
    summary: str
    seconds: int  # from the start of the fault
    resolved_seconds: int | None  # from the start of the remedy; negative if it resolved by itself
    false_alarm: bool


@dataclass
class Result:
    drill: str
    setting: str = ""
    arrivals: list[Arrival] = field(default_factory=list)
    measured: list[str] = field(default_factory=list)
    diagnosis: str = "not run"
    status_page: str = "not run"
    problems: list[str] = field(default_factory=list)

    def save(self) -> None:
        RECORDINGS.mkdir(exist_ok=True)
        (RECORDINGS / f"{self.drill}.json").write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, drill: str) -> Self:
        """A drill that was never run counts as failed."""
        path = RECORDINGS / f"{drill}.json"
        if not path.exists():
            return cls(drill, problems=["not run"])
        fields = json.loads(path.read_text())
        return cls(**fields | {"arrivals": [Arrival(**arrival) for arrival in fields["arrivals"]]})

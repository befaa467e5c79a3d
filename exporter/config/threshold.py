"""What a threshold is, and how its figure is read and written."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from exporter.config.values import parse_count, parse_duration

_DECIMAL = r"[0-9]{1,12}(?:\.[0-9]{1,6})?|\.[0-9]{1,6}"


def spell_number(figure: float) -> str:
    """In full, with no exponent."""
    return f"{figure:.9f}".rstrip("0").rstrip(".")


def spell_duration(seconds: float) -> str:
    """In the largest unit that it fills evenly, as both Prometheus and the config read it."""
    milliseconds = round(seconds * 1000)
    for unit, size in (("h", 3_600_000), ("m", 60_000), ("s", 1000)):
        if milliseconds and not milliseconds % size:
            return f"{milliseconds // size}{unit}"
    return f"{milliseconds}ms" if milliseconds else "0s"


def _parse_delay(text: str) -> float:
    return 0 if re.fullmatch("0 ?(ms|[smh])?", text.strip()) else parse_duration(text)


def _parse_factor(text: str) -> float:
    if not re.fullmatch(_DECIMAL, text.strip()) or float(text) < 1:
        raise ValueError("write a number of at least 1, such as 2 or 1.5")
    return float(text)


def _parse_share(text: str) -> float:
    match = re.fullmatch(f"({_DECIMAL}) ?(%?)", text.strip())
    share = float(match[1]) / (100 if match[2] else 1) if match else 0
    if not 0 < share <= 1:
        raise ValueError("write a share above 0 and up to 1, such as 0.2 or 20%")
    return share


@dataclass(frozen=True)
class Unit:
    parse: Callable[[str], float]
    spell: Callable[[float], str] = spell_number


COUNT = Unit(parse_count)
FACTOR = Unit(_parse_factor)
SHARE = Unit(_parse_share)
SECONDS = Unit(parse_duration, spell_duration)
DELAY = Unit(_parse_delay, spell_duration)


@dataclass(frozen=True)
class Threshold:
    default: float
    unit: Unit


ThresholdTable = Mapping[str, Mapping[str, Threshold]]
"""By alert, then by the key that sets it."""

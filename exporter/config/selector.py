"""Parses PromQL label matchers, so that what reaches a rule is never the user's own syntax."""

import re
import warnings
from typing import NamedTuple

LABEL_NAME = "[a-zA-Z_][a-zA-Z0-9_]*"

_STRING = r""""(?:[^"\\\n]|\\["'\\])*"|'(?:[^'\\\n]|\\["'\\])*'|`[^`]*`"""
_MATCHER = rf"\s*({LABEL_NAME})\s*(=~|!~|!=|=)\s*({_STRING})\s*"
# Python reads these, and Prometheus does not: look-around, back-references and possessive repeats.
_NOT_IN_PROMETHEUS = re.compile(r"\(\?(?:[=!>#(]|<[=!]|P=)|\\[1-9Z]|[*+?}]\+")


class Matcher(NamedTuple):
    label: str
    operator: str
    text: str


def parse_selector(text: str) -> tuple[Matcher, ...]:
    text = text.strip()
    text = text[1:-1] if text.startswith("{") and text.endswith("}") else text
    if not re.fullmatch(rf"{_MATCHER}(?:,{_MATCHER})*,?\s*", text):
        raise ValueError(
            'not label matchers; write them as in job="pg-queue-exporter", env=~"prod|staging",'
            " with each backslash doubled"
        )
    matchers = tuple(
        Matcher(label, operator, _unquote(string)) for label, operator, string in re.findall(_MATCHER, text)
    )
    for matcher in matchers:
        if matcher.label.startswith("__"):
            raise ValueError("label names that start with __ are reserved; match job or another target label")
        if matcher.operator.endswith("~") and not _is_regex(matcher.text):
            raise ValueError("not a regular expression that Prometheus reads; correct it, or match with =")
    return matchers


def _unquote(string: str) -> str:
    return string[1:-1] if string.startswith("`") else re.sub(r"\\(.)", r"\1", string[1:-1])


def _is_regex(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return False
    return not _NOT_IN_PROMETHEUS.search(re.sub(r"\\[^1-9Z]", "x", pattern))

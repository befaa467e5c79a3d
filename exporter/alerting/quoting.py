"""Keeps users' text as text in PromQL, Go templates and YAML."""

import re
from collections.abc import Iterable

from exporter.config.selector import Matcher

_DEFAULT_SELECTOR = (Matcher("job", "=", "pg-queue-exporter"),)
# vmalert expands %{name} anywhere in a rule file, and Grafana $name, ${name} and [[name]] in a query.
_STARTS_A_VARIABLE = re.compile(r"%(?=\{)|\$(?=[\w{])|\[(?=\[)")


def quoted(text: str) -> str:
    """A string on one line, in the escapes that all three languages share."""

    def escaped(character: str) -> str:
        if character.isprintable():
            return f"\\{character}" if character in '"\\' else character
        return _by_number(character)

    return '"' + _STARTS_A_VARIABLE.sub(lambda m: _by_number(m[0]), "".join(map(escaped, text))) + '"'


def _by_number(character: str) -> str:
    return f"\\u{ord(character):04x}" if ord(character) <= 0xFFFF else f"\\U{ord(character):08x}"


def template_text(text: str) -> str:
    """The YAML of a label or an annotation, both of which Prometheus expands as Go templates."""
    if re.fullmatch(r"[a-z]+:?/[\w/.#-]+", text, re.ASCII):
        return text
    return quoted(f"{{{{ {quoted(text)} }}}}" if "{{" in text or "%{" in text else text)


def promql_matchers(selector: Iterable[Matcher]) -> str:
    """Those that find the exporter's scrape targets."""
    return ", ".join(f"{m.label}{m.operator}{quoted(m.text)}" for m in selector or _DEFAULT_SELECTOR)

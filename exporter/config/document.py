"""A YAML file as values that know their file, line and key, so that every error can name them."""

import difflib
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

import yaml

from exporter.config.errors import ConfigError

T = TypeVar("T")

MAX_BYTES = 256 * 1024
MAX_DEPTH = 16
MAX_VALUES = 100_000

# In the indentation, or after a dash or a key's colon. YAML takes it for text.
_MISPLACED_NO_BREAK_SPACE = re.compile(rb" *(?:- +)?(?:-|[\w.-]+:)?\xc2\xa0")
_FAST_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def keyword(text: str) -> str:
    return text.strip().lower()


@dataclass(frozen=True)
class Value:
    file: Path
    key: str
    line: int
    node: yaml.Node
    results: dict[Hashable, object] = field(default_factory=dict, repr=False, compare=False)
    """What `once` has worked out, shared by all values of the file."""

    def once(self, read: Callable[..., T], *arguments: Hashable) -> T:
        """`read(self, *arguments)`, run once however many aliases lead here. It must not depend on the key."""
        question = (self.node, read, arguments)
        if question not in self.results:
            self.results[question] = read(self, *arguments)
        return cast(T, self.results[question])

    def error(self, problem: str) -> ConfigError:
        return ConfigError(f"{self.file}:{self.line}: {self.key or 'the top level'}: {problem}")

    @property
    def is_empty(self) -> bool:
        return self.node.tag.endswith(":null")

    @property
    def is_scalar(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode)

    def text(self) -> str:
        """As typed, so that a queue named `no` or `007` keeps its name."""
        return self.once(Value._text)

    def _text(self) -> str:
        if not self.is_scalar:
            raise self.error("expected one value, not a list or map; put it in quotes if it is text")
        if self.is_empty or not self.node.value.strip():
            raise self.error("has no value; give one or remove the key")
        if re.search("[\0\ud800-\udfff]", self.node.value):
            raise self.error("holds a NUL or half a Unicode character; remove it")
        return str(self.node.value)

    def parsed(self, parse: Callable[[str], T]) -> T:
        return cast(T, self.once(Value._parsed, parse))

    def _parsed(self, parse: Callable[[str], T]) -> T:
        try:
            return parse(self.text())
        except ValueError as problem:
            raise self.error(str(problem)) from None

    def path(self) -> Path:
        """Relative to the file that names it."""
        return self.once(Value._path)

    def _path(self) -> Path:
        return self.file.parent / self.text().strip()

    def choice(self, options: Collection[str]) -> str:
        return self.once(Value._choice, tuple(options))

    def _choice(self, options: Collection[str]) -> str:
        spelled = self.parsed(keyword).replace("-", "_")
        for option in options:
            if option.lower() == spelled:
                return option
        raise self.error(f"not supported; use one of {', '.join(options)}")

    def items(self) -> list["Value"]:
        if self.is_empty:
            return []
        if not isinstance(self.node, yaml.SequenceNode):
            raise self.error("expected a list; write [a, b], or start each entry with '- '")
        return [
            self._child(f"{self.key}[{index}]", node.start_mark.line + 1, node)
            for index, node in enumerate(self.node.value)
        ]

    def entries(self, normalise: Callable[[str], str] = str) -> dict[str, "Value"]:
        """A map whose keys the user chooses."""
        merged: list[dict[str, Value]] = []
        own: dict[str, Value] = {}
        for key, value in self._pairs():
            if key.node.tag.endswith(":merge"):
                for source in value.items() if isinstance(value.node, yaml.SequenceNode) else [value]:
                    merged.append(source.entries(normalise))
                continue
            name = key.parsed(normalise)
            # An unquoted comma can cut a password into keys with no value, so those are not repeated.
            shown = name if not value.is_empty or not getattr(self.node, "flow_style", False) else "?"
            shown = shown if re.fullmatch(r"[\w .-]{1,63}", shown) else "?"
            value = self._child(f"{self.key}.{shown}".lstrip("."), key.line, value.node)
            if name in own:
                raise value.error(f"given twice (first on line {own[name].line}); keep one")
            own[name] = value
        return {name: value for source in (*reversed(merged), own) for name, value in source.items()}

    def fields(self, known: Collection[str]) -> dict[str, "Value"]:
        """A map whose keys are ours, in any letter case."""
        found = self.entries(keyword)
        for name, value in found.items():
            if name not in known:
                close = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
                fix = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"
                raise value.error(f"unknown key; {fix}")
        return found

    def _pairs(self) -> Iterator[tuple["Value", "Value"]]:
        if self.is_empty:
            return
        if not isinstance(self.node, yaml.MappingNode):
            raise self.error("expected 'key: value' pairs, with a space after each colon")
        for key, value in self.node.value:
            line = key.start_mark.line + 1
            yield self._child(self.key, line, key), self._child(self.key, line, value)

    def _child(self, key: str, line: int, node: yaml.Node) -> "Value":
        return Value(self.file, key, line, node, self.results)


def _refuse_too_much(file: Path, events: Iterable[yaml.Event]) -> None:
    depth = values = 0
    for event in events:
        values += depth > 0 and isinstance(event, yaml.NodeEvent)
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise ConfigError(f"{file}: nested more than {MAX_DEPTH} deep; check its brackets")
        if values > MAX_VALUES:
            raise ConfigError(f"{file}: holds more than {MAX_VALUES} values; split it between exporters")


def _refuse_no_break_spaces(file: Path, content: bytes) -> None:
    for number, line in enumerate(content.splitlines(), 1):
        if _MISPLACED_NO_BREAK_SPACE.match(line):
            raise ConfigError(
                f"{file}:{number}: holds U+00A0 (no-break space); type an ordinary space in its place"
            )


def _compose(file: Path, content: bytes) -> yaml.Node:
    """The limits are checked on the event stream, before the slow, recursive composer sees it."""
    try:
        _refuse_too_much(file, yaml.parse(content, _FAST_LOADER))
    except (yaml.YAMLError, ValueError):
        # libyaml refuses a few files that PyYAML's own parser reads.
        _refuse_too_much(file, yaml.parse(content, yaml.SafeLoader))
    return yaml.compose(content, yaml.SafeLoader) or yaml.ScalarNode("tag:yaml.org,2002:null", "")


def _refuse_alias_blowup(file: Path, root: yaml.Node) -> None:
    pending = [(root, 0)]
    seen = 0
    while pending:
        node, depth = pending.pop()
        if isinstance(node, yaml.CollectionNode):
            is_map = isinstance(node, yaml.MappingNode)
            children = [child for pair in node.value for child in pair] if is_map else node.value
            seen += len(children)
            if seen > MAX_VALUES or depth > MAX_DEPTH:
                limits = f"{MAX_VALUES} values or {MAX_DEPTH} levels"
                raise ConfigError(f"{file}: with its aliases expanded it passes {limits}; use fewer")
            pending += [(child, depth + 1) for child in children]


def read_document(file: Path) -> Value:
    # PyYAML's own messages quote the offending line, which may hold a password.
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ConfigError(f"{file}: larger than {MAX_BYTES // 1024} KiB; split it between exporters")
        _refuse_no_break_spaces(file, content)
        root = _compose(file, content)
    except OSError as error:
        raise ConfigError(f"{file}: cannot be read: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise ConfigError(
            f"{file}:{mark.line + 1 if mark else 1}: not valid YAML; keep to one document, indent with"
            " spaces, not tabs, and quote a value that holds ': ' or starts with a quote or symbol"
        ) from None
    except RecursionError:
        raise ConfigError(f"{file}: nested more than {MAX_DEPTH} deep; check its brackets") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise ConfigError(f"{file}: not UTF-8 text, or holds a control character; save it as UTF-8") from None
    _refuse_alias_blowup(file, root)
    return Value(file, "", 1, root)
